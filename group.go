package gatepool

import (
	"context"
	"errors"

	"example.com/gatepool/internal/prim"
)

// A Group is a set of functions that run on a pool and are waited for together.
// It has the methods and the behaviour of errgroup.Group: the first error cancels
// the group's context, and every accepted function runs all the same. It differs
// in these ways:
//
//   - It comes only from [Pool.NewGroup].
//   - A panic becomes the group's error, as a [*PanicError]. So does a refusal:
//     [ErrClosed], [ErrFull], [ErrNilTask], or the cause of the context given to
//     NewGroup if that ends while Go waits for room in the pool.
//   - At the pool's maximum its functions may run one after another, so there they
//     must not need each other.
//   - Its functions may call Go at its limit without deadlock.
type Group struct {
	accepted prim.Uint32 // wraps, as ended does

	// The pool's lock, if it is needed too, is taken first.
	mu      prim.Mutex
	members []*member // the unstarted ones among others, oldest first
	fresh   []member  // allocated ahead
	errs    []error

	_       prim.Pad // between those who add functions and those who end them
	ended   prim.Uint32
	wakeAt  prim.Uint32 // accepted, as a waiter last saw it
	awaited milestone   // only its waiters are used

	// Fixed by NewGroup.
	pool   *Pool
	parent context.Context
	cancel context.CancelCauseFunc
	labels *labelSet
	plain  bool // an outsider made it, so outsiders may add plain functions

	limit *groupLimit // nil if there is none; changed only while no function is active
}

// NewGroup returns an empty group, and a context derived from ctx that is
// cancelled when a function first fails, with that error as its cause, or when
// Wait returns. The functions run with the pprof labels of ctx. NewGroup panics
// if ctx is nil.
func (p *Pool) NewGroup(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext)
	}
	g := &Group{pool: p, parent: ctx, labels: p.labelsOf(ctx, p.labels), plain: !p.owns(currentWorker())}
	ctx, g.cancel = context.WithCancelCause(ctx)
	return g, ctx
}

// Go submits fn to the pool, as [Pool.Submit] does.
//
// At the group's limit it waits, signalled, until a function ends. But a task of
// the pool queues fn and returns where that wait might never end: when every
// function that holds a slot is itself in one of this package's waits, or cannot
// get a worker. While any are queued so, the group's own functions queue too. Go
// panics if the limit is 0.
func (g *Group) Go(fn func() error) {
	if err := g.submit(fn, patient); err != nil {
		g.refuse(err)
	}
}

// TryGo is like [Group.Go], but never waits, and reports whether fn was accepted.
// It is not at the group's limit, or when the pool is full or closed, none of
// which is an error of the group.
func (g *Group) TryGo(fn func() error) bool {
	if fn == nil {
		g.refuse(ErrNilTask)
	}
	return g.submit(fn, hasty) == nil
}

// Wait waits until every function has ended, and returns the first error. In a
// task of the same pool it runs the group's unstarted functions itself, and no
// other task.
func (g *Group) Wait() error {
	if errs := g.wait(); len(errs) > 0 {
		return errs[0]
	}
	return nil
}

// WaitAll is like [Group.Wait], but returns all the errors, joined in the order
// in which they occurred. Consecutive refusals for one reason appear once.
func (g *Group) WaitAll() error { return errors.Join(g.wait()...) }

func (g *Group) wait() []error {
	w := currentWorker()
	if g.plain && g.pool.owns(w) { // under a limit too, which may be gone before the wait is
		g.pool.listMembers()
	}
	_ = g.pool.await(context.Background(), w, &g.awaited.waiters, g)
	g.mu.Lock()
	errs := g.errs
	if g.active() == 0 { // a function is counted before it is listed
		g.members = nil
	}
	g.mu.Unlock()
	if len(errs) == 0 {
		g.cancel(nil)
	}
	return errs
}

func (g *Group) submit(fn func() error, m mode) error {
	switch {
	case fn == nil:
		return ErrNilTask
	case g.limit != nil:
		return g.limit.submit(fn, m)
	}
	w, caller := currentWorkers.Lookup()
	if g.plain && !g.pool.owns(w) && !g.pool.hinted(hintListing) {
		return g.submitPlain(w, caller, fn, m)
	}
	err := g.pool.submitTicket(g.parent, w, m, func(a account) ticket {
		g.accepted.Inc()
		return g.enrol(fn, a)
	})
	g.pool.wakeHelpers(&g.awaited.waiters)
	return err
}

func (g *Group) help(w *worker) bool {
	if g.limit != nil {
		return g.limit.set.help(w)
	}
	return g.helpMembers(w)
}

func (g *Group) startable() bool {
	if g.limit != nil {
		return g.limit.set.startable()
	}
	return g.newestOpen() != nil
}

// over sets wakeAt before it reads ended, and end does the reverse, so one of
// them sees the last function end.
func (g *Group) over() bool {
	if g.awaited.waiters.occupied() {
		g.wakeAt.Store(g.accepted.Load())
	}
	return g.active() == 0
}

// active returns the number of functions accepted and not ended, or if they are
// coming and going perhaps more. Under a limit it says only whether there are any.
func (g *Group) active() int {
	ended := g.ended.Load()
	return int(g.accepted.Load() - ended)
}

// call runs one of the group's functions and then, however that ends, ended.
func (g *Group) call(w *worker, fn func() error, ended func()) {
	var err error
	labels := w.wear(g.labels)
	g.pool.attempt(func() { err = fn() }, func(e *PanicError) {
		if e != nil {
			err = e
		}
		if err != nil {
			g.fail(err)
		}
		w.wear(labels)
		ended()
	})
}

// end counts the end of n functions.
func (g *Group) end(n uint32) {
	if int32(g.ended.Add(n)-g.wakeAt.Load()) >= 0 {
		g.pool.wakeAll(&g.awaited.waiters)
	}
}

// drop ends a function that Abort has dropped.
func (g *Group) drop() {
	g.refuse(ErrClosed)
	g.end(1)
}

// refuse records a function that will not run. A run of refusals for one reason is
// one error, or a loop of Go on a closed pool would fill memory with them.
func (g *Group) refuse(reason error) {
	g.mu.Lock()
	repeated := len(g.errs) > 0 && errors.Is(reason, g.errs[len(g.errs)-1])
	g.mu.Unlock()
	if !repeated {
		g.fail(reason)
	}
}

func (g *Group) fail(err error) {
	g.mu.Lock()
	g.errs = append(g.errs, err)
	first := g.errs[0]
	g.mu.Unlock()
	g.cancel(first)
}
