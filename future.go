package gatepool

import "context"

// A Future is the outcome of a task started by [Run]. Its methods are safe for
// concurrent use.
type Future[T any] struct {
	claim
	pool    *Pool
	waiters waitList
	done    chan struct{} // made by the first Done; under the pool's lock

	// The winner of the claim clears ctx and fn, and sets the others.
	ctx   context.Context
	fn    func(context.Context) (T, error)
	value T
	err   error
}

// Run submits fn as [Pool.SubmitContext] does, and returns its future. If the
// task is refused, or dropped by [Pool.Abort], the future has that error. If ctx
// ends before the task starts, fn is skipped and the error is the cause. If fn
// panics, it is a [*PanicError].
func Run[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *Future[T] {
	f := &Future[T]{pool: p, ctx: ctx, fn: fn}
	f.submit(f)
	return f
}

// submit queues t, which is f or embeds it, or else ends f with the refusal.
func (f *Future[T]) submit(t ticket) {
	err := checkSubmission(f.ctx, f.fn == nil)
	if err == nil {
		err = f.pool.submitTicket(f.ctx, currentWorker(), patient, func(a account) ticket {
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
func (f *Future[T]) Result() (T, error) {
	// The first round of await, spelt out for a task that has nothing to suspend. In a
	// recursion its frames would be most of the stack.
	if w := currentWorker(); f.pool.owns(w) && !w.holdsSlot() && !w.isUnwinding() && f.startEarly(w) {
		f.execute(w)
		return f.value, f.err
	}
	return f.Wait(context.Background())
}

// Wait is like [Future.Result], but if ctx ends first it returns the cause, and
// the task goes on. So it runs the task itself only if ctx cannot end, or if no
// other worker can be had, and may then return after ctx has ended.
func (f *Future[T]) Wait(ctx context.Context) (value T, err error) {
	if ctx == nil {
		return value, errNilContext
	}
	if !f.ended() {
		if err := f.pool.await(ctx, currentWorker(), &f.waiters, f); err != nil {
			return value, err
		}
	}
	return f.value, f.err
}

// Done returns a channel that is closed when the outcome is ready. The pool
// cannot see a wait on a channel, so within a task prefer [Future.Wait].
func (f *Future[T]) Done() <-chan struct{} {
	f.pool.lock()
	defer f.pool.unlock()
	if f.done == nil {
		f.done = make(chan struct{})
		f.waiters.addChannel(f.done)
	}
	if f.ended() {
		f.waiters.wakeAll()
	}
	return f.done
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
	labels := w.wear(w.labelsOf(ctx))
	w.pool.attempt(func() { f.value, f.err = f.fn(ctx) }, func(e *PanicError) {
		if e != nil {
			f.err = e
		}
		w.wear(labels)
		w.tally.finish()
		f.end(claimEnded)
	})
}

// abandon ends a future whose function is never called.
func (f *Future[T]) abandon(err error) {
	f.err = err
	f.end(claimAbandoned)
}

func (f *Future[T]) end(state uint32) {
	f.ctx, f.fn = nil, nil
	f.state.Store(state)
	f.pool.wakeAll(&f.waiters)
}
