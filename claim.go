package gatepool

import "example.com/gatepool/internal/prim"

// A claim decides who gets a ticket's task: the worker that draws the ticket, a
// waiter, a cancel function or Abort. The zero value is open.
type claim struct {
	state   prim.Uint32
	account account // that the task is booked to; written before the claim first opens
}

const (
	claimOpen      = iota
	claimReopened  // open again, for a task in a deque, whatever account says
	claimTaken     // the task is running, or will never run
	claimEnded     // its outcome may be read
	claimAbandoned // the same, but its function was never called
)

func (c *claim) open() bool      { return c.state.Load() < claimTaken }
func (c *claim) ended() bool     { return c.state.Load() >= claimEnded }
func (c *claim) abandoned() bool { return c.state.Load() == claimAbandoned }
func (c *claim) reopen()         { c.state.Store(claimReopened) }

func (c *claim) take() (a account, ok bool) {
	state := c.state.Load()
	if state >= claimTaken || !c.state.CompareAndSwap(state, claimTaken) {
		return unbooked, false
	}
	if state == claimReopened {
		return unbooked, true
	}
	return c.account, true
}

// start claims the task for w, which must run it and then call w.tally.finish.
func (c *claim) start(w *worker) bool {
	a, ok := c.take()
	if ok {
		w.beginClaimed(a)
	}
	return ok
}

func (w *worker) beginClaimed(a account) {
	w.tally.begin()
	w.endSearch()
	if a != unbooked {
		w.pool.room.release(a, w.stripe)
		w.pool.wakeAll(&w.pool.roomWaiters)
	}
}

// startEarly is start for a waiter, which leaves the ticket in its queue.
func (c *claim) startEarly(w *worker) bool {
	a, ok := c.take()
	if !ok {
		return false
	}
	w.beginClaimed(a)
	if a == unbooked {
		w.deque.noteLitter()
		w.sweepLitter()
	} else {
		w.pool.lock()
		w.pool.global.noteLitter()
		w.pool.unlock()
	}
	return true
}

func (c *claim) discard() bool { return !c.open() }

// seize claims the task so that it never runs. The caller holds p.mu, and counts
// the task.
func (c *claim) seize(p *Pool) bool {
	a, ok := c.take()
	if ok {
		p.vacate(a, 1)
	}
	return ok
}

// skip ends a task that would do nothing, unless it has started, and counts it
// as completed.
func (c *claim) skip(p *Pool) bool {
	if !c.open() {
		return false
	}
	p.lock()
	defer p.unlock()
	if !c.seize(p) {
		return false
	}
	p.totals.chained++
	p.global.noteLitter()
	return true
}
