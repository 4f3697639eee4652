package gatepool

import (
	"context"

	"example.com/gatepool/internal/prim"
)

// A Future is the outcome of a task started by [Run]. Its methods are safe for
// concurrent use.
type Future[T any] struct {
	claim
	pool  *Pool
	annex prim.Pointer[annex] // nil until it is needed

	// The winner of the claim clears ctx and fn, and sets value.
	ctx   context.Context
	fn    func(context.Context) (T, error)
	value T
}

// An annex is the half of a future that is not needed if it succeeds before anyone
// blocks on it. A recursion's futures mostly do, and the garbage that they leave is
// much of their cost.
type annex struct {
	waiters waitList
	done    chan struct{} // made by the first Done; under the pool's lock
	err     error         // set by the winner of the claim
}

// A wholeFuture is both in one allocation, for a caller who will probably block.
type wholeFuture[T any] struct {
	Future[T]
	own annex
}

func (f *wholeFuture[T]) init(p *Pool) *Future[T] {
	f.pool = p
	f.annex.Store(&f.own)
	return &f.Future
}

func (f *Future[T]) needAnnex() *annex {
	if f.annex.Load() == nil {
		f.annex.CompareAndSwap(nil, new(annex))
	}
	return f.annex.Load()
}

// Run submits fn as [Pool.SubmitContext] does, and returns its future. If the
// task is refused, or dropped by [Pool.Abort], the future has that error. If ctx
// ends before the task starts, fn is skipped and the error is the cause. If fn
// panics, it is a [*PanicError].
func Run[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *Future[T] {
	var f *Future[T]
	w := currentWorker()
	if p.owns(w) {
		f = &Future[T]{pool: p}
	} else {
		f = new(wholeFuture[T]).init(p)
	}
	f.submit(ctx, w, fn, f)
	return f
}

// submit queues t, which is f or embeds it, or else ends f with the refusal.
func (f *Future[T]) submit(ctx context.Context, w *worker, fn func(context.Context) (T, error), t ticket) {
	f.ctx, f.fn = ctx, fn
	err := checkSubmission(ctx, fn == nil)
	if err == nil {
		err = f.pool.submitTicket(ctx, w, patient, func(a account) ticket {
			f.account = a
			return t
		})
	}
	if err != nil {
		f.abandon(err)
	}
}

// Result waits for the task to end, and returns what it returned. In a task of
// the same pool, Result runs the awaited task itself if that has not started, and
// otherwise signals the wait as [Block] does. It never runs any other task.
func (f *Future[T]) Result() (T, error) { return f.Wait(context.Background()) }

// Wait is like [Future.Result], but if ctx ends first it returns the cause, and
// the task goes on. So it runs the task itself only if ctx cannot end, or if no
// other worker can be had, and may then return after ctx has ended.
func (f *Future[T]) Wait(ctx context.Context) (value T, err error) {
	if ctx == nil {
		return value, errNilContext
	}
	switch w := currentWorker(); {
	case f.ended():
	case f.pool.owns(w) && ctx.Done() == nil && !w.holdsSlot() && !w.isUnwinding() && f.startEarly(w):
		f.execute(w) // as await would, whose frames would be most of a recursion's stack
	default:
		if err := f.pool.await(ctx, w, &f.needAnnex().waiters, f); err != nil {
			return value, err
		}
	}
	if a := f.annex.Load(); a != nil {
		err = a.err
	}
	return f.value, err
}

// Done returns a channel that is closed when the outcome is ready. The pool
// cannot see a wait on a channel, so within a task prefer [Future.Wait].
func (f *Future[T]) Done() <-chan struct{} {
	a := f.needAnnex()
	f.pool.lock()
	defer f.pool.unlock()
	if a.done == nil {
		a.done = make(chan struct{})
		a.waiters.addChannel(a.done)
	}
	if f.ended() {
		a.waiters.wakeAll()
	}
	return a.done
}

func (f *Future[T]) run(w *worker, _ any) {
	if f.start(w) {
		f.execute(w)
	}
}

func (f *Future[T]) help(w *worker) bool {
	if !f.startEarly(w) {
		return false
	}
	f.execute(w)
	return true
}

func (f *Future[T]) over() bool      { return f.ended() }
func (f *Future[T]) startable() bool { return f.open() }
func (f *Future[T]) dropped(any)     { f.abandon(ErrClosed) }

func (f *Future[T]) execute(w *worker) {
	ctx := f.ctx
	if ctx.Err() != nil {
		w.tally.finish()
		f.abandon(context.Cause(ctx))
		return
	}
	var err error
	labels := w.wear(w.labelsOf(ctx))
	w.pool.attempt(func() { f.value, err = f.fn(ctx) }, func(e *PanicError) {
		if e != nil {
			err = e
		}
		w.wear(labels)
		w.tally.finish()
		f.end(claimEnded, err)
	})
}

// abandon ends a future whose function is never called.
func (f *Future[T]) abandon(err error) { f.end(claimAbandoned, err) }

func (f *Future[T]) end(state uint32, err error) {
	if err != nil {
		f.needAnnex().err = err
	}
	f.ctx, f.fn = nil, nil
	f.state.Store(state)
	if a := f.annex.Load(); a != nil {
		f.pool.wakeAll(&a.waiters)
	}
}
