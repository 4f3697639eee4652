package gatepool

import "time"

// An alarm is a timer whose function runs with the pool's lock held, and that
// Shutdown waits for. It holds no goroutine until it fires. The function may run
// when it is no longer wanted, so it must go by the clock.
type alarm struct {
	timer *time.Timer
	armed bool
}

// setAlarm sets a, which always has the same fn, to fire after d. p.mu is held.
func (p *Pool) setAlarm(a *alarm, d time.Duration, fn func(*Pool)) {
	a.armed = true
	switch {
	case a.timer == nil:
		a.timer = time.AfterFunc(d, func() {
			p.lock()
			a.armed = false
			fn(p)
			p.goroutines--
			p.unlock()
		})
	case a.timer.Reset(d):
		return // moved a firing that is already counted
	}
	p.goroutines++
}

func (p *Pool) stopAlarm(a *alarm) {
	a.armed = false
	if a.timer != nil && a.timer.Stop() {
		p.goroutines--
	}
}
