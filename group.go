package gatepool

import (
	"context"
	"errors"
	"slices"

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
	// Fixed by NewGroup.
	pool   *Pool
	parent context.Context
	cancel context.CancelCauseFunc
	labels *labelSet

	limit *groupLimit // nil if there is none; changed only while no function is active

	// The pool's lock, if it is needed too, is taken first.
	mu       prim.Mutex
	accepted uint32    // wraps, as ended does
	members  []*member // the unstarted ones among others, oldest first
	fresh    []member  // allocated ahead
	errs     []error

	_       prim.Pad // between those who add functions and those who end them
	ended   prim.Uint32
	wakeAt  prim.Uint32 // accepted, as a waiter last saw it
	awaited milestone   // only its waiters are used
}

// NewGroup returns an empty group, and a context derived from ctx that is
// cancelled when a function first fails, with that error as its cause, or when
// Wait returns. The functions run with the pprof labels of ctx. NewGroup panics
// if ctx is nil.
func (p *Pool) NewGroup(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext)
	}
	g := &Group{pool: p, parent: ctx, labels: p.labelsOf(ctx, p.labels)}
	ctx, g.cancel = context.WithCancelCause(ctx)
	return g, ctx
}

// Go submits fn to the pool, as [Pool.Submit] does.
//
// At the group's limit it waits, signalled, until a function ends. But a task of
// the pool queues fn and returns where that wait might never end: when every
// function that holds a slot is itself in one of this package's waits, or cannot
// get a worker. Go panics if the limit is 0.
func (g *Group) Go(fn func() error) {
	if err := g.submit(fn, patient); err != nil {
		g.fail(err)
	}
}

// TryGo is like [Group.Go], but never waits, and reports whether fn was accepted.
// It is not at the group's limit, or when the pool is full or closed, none of
// which is an error of the group.
func (g *Group) TryGo(fn func() error) bool {
	if fn == nil {
		g.fail(ErrNilTask)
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
// in which they occurred.
func (g *Group) WaitAll() error { return errors.Join(g.wait()...) }

func (g *Group) wait() []error {
	_ = g.pool.await(context.Background(), currentWorker(), &g.awaited.waiters, g)
	g.mu.Lock()
	errs := g.errs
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
	err := g.pool.submitTicket(g.parent, currentWorker(), m, func(a account) ticket {
		return g.enrol(fn, a)
	})
	g.pool.wakeHelpers(&g.awaited.waiters)
	return err
}

// maxFresh bounds the members that are allocated at once: 1.5 KB of them.
const maxFresh = 64

// enrol adds an accepted function to the members, where a waiter can find it.
func (g *Group) enrol(fn func() error, a account) *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.fresh) == 0 {
		g.fresh = make([]member, min(max(g.accepted, 2), maxFresh))
	}
	m := &g.fresh[0]
	g.fresh = g.fresh[1:]
	m.group, m.fn = g, fn
	m.openOn(a)
	if len(g.members) == cap(g.members) {
		// Forget the started ones, or a long-lived group would grow for ever.
		g.members = slices.DeleteFunc(g.members, (*member).discard)
		g.members = slices.Grow(g.members, len(g.members)+2)
	}
	g.members = append(g.members, m)
	g.accepted++
	return m
}

// newestOpen returns the newest member that has not started, or nil.
func (g *Group) newestOpen() *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.members) > 0 {
		if m := g.members[len(g.members)-1]; m.open() {
			return m
		}
		popLast(&g.members)
	}
	return nil
}

func (g *Group) help(w *worker) (helped bool) {
	if g.limit != nil {
		return g.limit.set.help(w)
	}
	for m := g.newestOpen(); m != nil; m = g.newestOpen() {
		if m.startEarly(w) {
			m.execute(w)
			helped = true
		}
	}
	return helped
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
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.awaited.waiters.occupied() {
		g.wakeAt.Store(g.accepted)
	}
	return g.ended.Load() == g.accepted
}

// call runs one of the group's functions, and calls before just before it ends.
func (g *Group) call(w *worker, fn func() error, before func()) {
	var err error
	labels := w.wear(g.labels)
	g.pool.attempt(func() { err = fn() }, func(e *PanicError) {
		if e != nil {
			err = e
		}
		w.wear(labels)
		before()
		g.end(err)
	})
}

func (g *Group) end(err error) {
	if err != nil {
		g.fail(err)
	}
	limit := g.limit // SetLimit may change it once this function has ended
	if g.ended.Inc() == g.wakeAt.Load() {
		g.pool.wakeAll(&g.awaited.waiters)
	}
	if limit != nil {
		limit.slotFreed()
	}
}

func (g *Group) fail(err error) {
	g.mu.Lock()
	g.errs = append(g.errs, err)
	first := g.errs[0]
	g.mu.Unlock()
	g.cancel(first)
}

// A member is the ticket of a function of a group with no limit.
type member struct {
	claim
	group *Group
	fn    func() error // the winner of the claim clears it
}

func (m *member) run(w *worker, _ any) {
	if m.start(w) {
		m.execute(w)
	}
}

func (m *member) execute(w *worker) {
	fn := m.fn
	m.fn = nil
	m.group.call(w, fn, w.tally.finish)
}

func (m *member) dropped(any) {
	m.fn = nil
	m.group.end(ErrClosed)
}
