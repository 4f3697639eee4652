package main

import (
	"sync"
	"time"

	"go.uber.org/atomic"
)

// A trial is one load on one pool. It counts tasks the same way for all.
type trial struct {
	pool pool

	wg                       sync.WaitGroup // tasks and producers
	running, peak, completed atomic.Int64
	over                     atomic.Bool // tasks that start now do nothing
	err                      atomic.Error
}

// submit runs body on the pool.
func (t *trial) submit(body func()) { t.submitThen(body, func() {}) }

// submitThen calls then after the task, even one that is skipped or refused.
func (t *trial) submitThen(body, then func()) {
	t.wg.Add(1)
	end := func() {
		then()
		t.wg.Done()
	}
	err := t.pool.submit(func() {
		defer end()
		if !t.over.Load() {
			t.count(body)
		}
	})
	if !t.check(err) {
		end()
	}
}

func (t *trial) count(body func()) {
	n := t.running.Inc()
	for peak := t.peak.Load(); n > peak && !t.peak.CompareAndSwap(peak, n); {
		peak = t.peak.Load()
	}
	body()
	t.running.Dec()
	t.completed.Inc()
}

// check reports whether err is nil, and otherwise fails the trial.
func (t *trial) check(err error) bool {
	if err != nil {
		t.err.Store(err)
	}
	return err == nil
}

// finish skips the tasks that have not started and waits for the others.
func (t *trial) finish() {
	t.over.Store(true)
	t.wg.Wait()
}

// timeAll submits n tasks at once and returns the time until all have ended.
func (t *trial) timeAll(n int, body func()) time.Duration {
	start := time.Now()
	for range n {
		t.submit(body)
	}
	t.wg.Wait()
	return time.Since(start)
}

// window is the number of unfinished tasks in an endless stream. Bare
// goroutines need some bound, and this one is far above every best size.
const window = 2048

// stream keeps the pool supplied until the trial is over.
func (t *trial) stream(body func()) {
	room := make(chan struct{}, window)
	t.wg.Go(func() {
		for room <- struct{}{}; !t.over.Load(); room <- struct{}{} {
			t.submitThen(body, func() { <-room })
		}
	})
}

// rateAfter returns the tasks completed each second during span, from warmUp on.
func (t *trial) rateAfter(warmUp, span time.Duration) float64 {
	time.Sleep(warmUp)
	start, before := time.Now(), t.completed.Load()
	time.Sleep(span)
	return float64(t.completed.Load()-before) / time.Since(start).Seconds()
}

// arrive submits n tasks at an even rate a second, and passes each the time
// when it was due, so that a pool that holds up its producer gains nothing.
func (t *trial) arrive(n, rate int, body func(due time.Time)) {
	start := time.Now()
	for i := range n {
		due := start.Add(time.Duration(i) * time.Second / time.Duration(rate))
		time.Sleep(time.Until(due))
		t.submit(func() { body(due) })
	}
	t.wg.Wait()
}

// await returns the time until done reports true, or limit.
func await(limit time.Duration, done func() bool) time.Duration {
	start := time.Now()
	for !done() && time.Since(start) < limit {
		time.Sleep(2 * time.Millisecond)
	}
	return time.Since(start)
}
