package gatepool

import (
	"context"
	"fmt"
)

// A worker stops offering halves, and runs both in place, while nobody wants the
// ones that it has on offer. That takes a fork from several atomic operations to
// none. It resumes as soon as a thief takes one.
const (
	// amplyOffered is how many nested halves must be waiting, untaken. They are the
	// outermost, which are the largest.
	amplyOffered = 4

	// settledJoins is how many joins in a row must have ended with no half stolen.
	// Halves that block are stolen, so they never get this far.
	settledJoins = 64
)

// joinState is a worker's part in joins. Owner only.
type joinState struct {
	offered  int // joins on its stack that offered a half
	unstolen int // joins in a row whose half it took back
	forks    forkCache
}

// Join runs a and b, side by side if a worker is free, and returns when both have
// ended. They may also run one after the other, so they must not need each other.
// Joins nest to any depth, on any number of workers.
//
// Join cannot fail. In a task, the caller runs a, and then b unless another worker
// has taken it. An outsider's halves run on workers, or on the caller if the pool
// is closed. If a half panics, the other still runs, and Join then panics with the
// [*PanicError]. It also panics if a half is nil.
func (p *Pool) Join(a, b func()) {
	if a == nil || b == nil {
		panic(fmt.Errorf("%w: Join needs two functions", ErrNilTask))
	}
	ForkJoin(p, callHalf, a, b)
}

func callHalf(half func()) struct{} {
	half()
	return struct{}{}
}

// ForkJoin is [Pool.Join] of fn(a) and fn(b), and returns their results. It needs
// no closures, and allocates nothing.
func ForkJoin[A, R any](p *Pool, fn func(A) R, a, b A) (R, R) {
	if fn == nil {
		panic(fmt.Errorf("%w: ForkJoin needs a function", ErrNilTask))
	}
	var (
		ra, rb  R
		failure *PanicError
	)
	switch w := currentWorker(); {
	case !p.owns(w):
		ra, rb, failure = joinFromOutside(p, w, fn, a, b)
	case w.joins.offered >= amplyOffered && w.joins.unstolen >= settledJoins &&
		w.slot == nil && w.deque.len() >= amplyOffered:
		ra, rb, failure = runHalves(p, nil, fn, a, b)
	default:
		ra, rb, failure = offerAndJoin(w, fn, a, b)
	}
	if failure != nil {
		// Only here, off the failed half's stack: a panic from a deferred call would
		// unwind nothing, and make the failure of a deep join take quadratic time.
		rethrow(failure)
	}
	return ra, rb
}

// runHalves calls fn(a), and then fn(b), unless that was on offer as f and is stolen.
// However the first half ends, the second is seen to. It returns the first failure.
func runHalves[A, R any](p *Pool, f *fork[A, R], fn func(A) R, a, b A) (ra, rb R, failure *PanicError) {
	ended := 0
	defer func() {
		if ended < 2 {
			failure = recoverHalves(p, recover(), ended == 0, f, fn, b)
		}
	}()
	ra = fn(a)
	ended++
	if f == nil || f.takeBack() {
		rb = fn(b)
	} else {
		rb, failure = f.awaitThief()
	}
	ended++
	return ra, rb, failure
}

// recoverHalves reports the failure of a half, and runs the second if it is still
// to come.
func recoverHalves[A, R any](p *Pool, value any, first bool, f *fork[A, R], fn func(A) R, b A) (failure *PanicError) {
	p.fail(value, func(e *PanicError) {
		failure = e
		p.countIfFailed(e)
		if !first {
			return
		}
		u := currentUnwinding()
		defer u.restore(u.suspend())
		if f == nil || f.takeBack() {
			p.attempt(func() { fn(b) }, p.countIfFailed)
		} else {
			_, _ = f.awaitThief()
		}
	})
	return failure
}

// countIfFailed counts a half that was not a task, since Completed includes Panicked.
func (p *Pool) countIfFailed(e *PanicError) {
	if e != nil {
		p.lock()
		p.totals.submitted++
		p.totals.chained++
		p.unlock()
	}
}

func offerAndJoin[A, R any](w *worker, fn func(A) R, a, b A) (R, R, *PanicError) {
	if w.holdsSlot() {
		defer w.resumeSlot(w.suspendSlot())
	}
	f := reuseFork[A, R](&w.joins.forks, w)
	f.labels, f.fn, f.b = w.labels.worn, fn, b
	if w.joins.offered++; w.joins.offered == 1 {
		w.joins.unstolen = 0 // the last recursion says nothing about this one
	}
	f.reopen()
	w.push(task{job: f}) // past the ceiling or Abort too, since a join cannot fail
	return runHalves(w.pool, f, fn, a, b)
}

func joinFromOutside[A, R any](p *Pool, w *worker, fn func(A) R, a, b A) (ra, rb R, failure *PanicError) {
	var f *fork[A, R]
	err := p.submitTicket(context.Background(), w, patient, func(account account) ticket {
		f = reuseFork[A, R](&p.forks, nil)
		f.labels, f.fn, f.a, f.b = p.labels, fn, a, b
		f.account = account
		f.state.Store(claimOpen)
		return f
	})
	if err == nil {
		_ = p.await(context.Background(), w, &f.waiters, f)
		p.lock()
		ran := !f.refused
		ra, rb, failure = f.recycle(&p.forks)
		p.unlock()
		if ran {
			return ra, rb, failure
		}
	}
	if currentUnwinding() == nil {
		guests.Set(new(unwinding))
		defer guests.Clear()
	}
	return runHalves(p, nil, fn, a, b)
}
