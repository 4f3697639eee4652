package gatepool

import (
	"context"
	"slices"
)

// A fork is the ticket of a join: of a worker's second half, or of both an
// outsider's. Forks are reused while old tickets may still point at them, which is
// harmless: such a ticket is either spent or one more way to the new half.
type fork[A, R any] struct {
	claim
	waiters waitList

	owner *worker // the joiner, whose cache it belongs to; nil for an outsider

	// Written by the joiner before the claim opens.
	labels *labelSet
	fn     func(A) R
	a, b   A

	// Written by the winner of the claim before it ends.
	ra, rb  R
	failure *PanicError
	refused bool // Abort has left both halves to the outsider
}

func (*fork[A, R]) reused() {}

// takeBack withdraws the half, for its owner to run, unless it was stolen.
func (f *fork[A, R]) takeBack() bool {
	w := f.owner
	w.joins.offered--
	if _, ok := f.take(); !ok {
		w.joins.unstolen = 0
		return false
	}
	w.joins.unstolen++
	w.deque.noteLitter()
	w.sweepLitter()
	_, _, _ = f.recycle(&w.joins.forks)
	return true
}

// awaitThief waits for a stolen half.
func (f *fork[A, R]) awaitThief() (R, *PanicError) {
	w := f.owner
	_ = w.pool.await(context.Background(), w, &f.waiters, f)
	_, rb, failure := f.recycle(&w.joins.forks)
	return rb, failure
}

// A fork is awaited only by an outsider, or once it has started, so there is never
// anything to help with.
func (f *fork[A, R]) over() bool        { return f.ended() }
func (f *fork[A, R]) help(*worker) bool { return false }
func (f *fork[A, R]) startable() bool   { return false }

func (f *fork[A, R]) run(w *worker, _ any) {
	a, ok := f.take()
	if !ok {
		return
	}
	if f.owner != nil {
		w.tally.submitted.Inc() // a half becomes a task only by being stolen
	}
	w.beginClaimed(a)
	labels := w.wear(f.labels)
	w.pool.attempt(func() {
		if f.owner == nil {
			f.ra, f.rb = ForkJoin(w.pool, f.fn, f.a, f.b)
		} else {
			f.rb = f.fn(f.b)
		}
	}, func(e *PanicError) {
		f.failure = e
		w.wear(labels)
		w.tally.finish()
		f.state.Store(claimEnded) // f is the joiner's again
		w.pool.wakeAll(&f.waiters)
	})
}

// seize drops nothing. A worker's half stays open for its owner, and an outsider
// gets both of its own back.
func (f *fork[A, R]) seize(p *Pool) bool {
	if f.owner == nil && f.claim.seize(p) {
		p.totals.chained++
		f.refused = true
		f.state.Store(claimEnded)
		f.waiters.wakeAll()
	}
	return false
}

// recycle returns the outcome, and puts f in the cache with nothing of the user's.
func (f *fork[A, R]) recycle(cache *forkCache) (ra, rb R, failure *PanicError) {
	var none A
	f.fn, f.a, f.b, f.labels, f.refused = nil, none, none, nil, false
	ra, f.ra = f.ra, ra
	rb, f.rb = f.rb, rb
	failure, f.failure = f.failure, nil
	cache.put(f)
	return ra, rb, failure
}

// keptForks covers a recursion as deep as any that halves its input.
const keptForks = 64

// A forkCache holds ended forks, of any types, the most recent last.
type forkCache []ticket

func (c *forkCache) put(f ticket) {
	if len(*c) == keptForks {
		*c = slices.Delete(*c, 0, 1)
	}
	*c = append(*c, f)
}

// reuseFork returns a fork from owner's cache c, or a new one.
func reuseFork[A, R any](c *forkCache, owner *worker) *fork[A, R] {
	last := len(*c) - 1
	for i := last; i >= 0; i-- {
		if f, ok := (*c)[i].(*fork[A, R]); ok {
			(*c)[i], (*c)[last] = (*c)[last], nil
			*c = (*c)[:last]
			return f
		}
	}
	return &fork[A, R]{owner: owner}
}
