package chaos

import (
	"context"
	"errors"
	"time"

	"example.com/gatepool"
)

// A submitter has the forms of submission that pools, lanes and keys share.
type submitter interface {
	Submit(func()) error
	TrySubmit(func()) error
	SubmitContext(context.Context, func(context.Context)) error
}

type keyLane struct {
	keyed *gatepool.Keyed[int]
	key   int
}

func (k keyLane) Submit(fn func()) error    { return k.keyed.Submit(k.key, fn) }
func (k keyLane) TrySubmit(fn func()) error { return k.keyed.TrySubmit(k.key, fn) }
func (k keyLane) SubmitContext(ctx context.Context, fn func(context.Context)) error {
	return k.keyed.SubmitContext(ctx, k.key, fn)
}

func (r *round) plain(t *task) func() { return func() { _ = r.execute(t) } }

// offer makes a submission that gives a verdict, and checks it.
func (a *actor) offer(ctx context.Context, t *task, hasty bool, submit func() error) {
	mustRefuse := a.mustBeRefused() || ctx.Err() != nil
	err := submit()
	t.fate = refused
	switch {
	case err == nil:
		t.fate = accepted
		a.check(!mustRefuse, "%v was accepted after the pool or its context had ended", t)
		a.check(!t.queued || a.waiting.enter(), "%v was accepted above the queue limit", t)
	case hasty && errors.Is(err, gatepool.ErrFull):
		a.full.Inc()
	default:
		a.check(a.interrupted(ctx, err), "%v was refused with %v", t, err)
	}
}

// offerTo submits t in one of the forms that every submitter has.
func (a *actor) offerTo(to submitter, t *task, s *step) {
	t.queued = a.client
	switch s.variant % 3 {
	case 0:
		a.offer(context.Background(), t, false, func() error { return to.Submit(a.plain(t)) })
	case 1:
		a.offer(context.Background(), t, true, func() error { return to.TrySubmit(a.plain(t)) })
	case 2:
		ctx := a.contexts[s.context]
		a.offer(ctx, t, false, func() error {
			return to.SubmitContext(ctx, func(got context.Context) {
				a.check(got == ctx, "%v got another context", t)
				_ = a.execute(t)
			})
		})
	}
}

// keepOrder makes t follow the actor's last task in a queue that g limits. The
// order is checked only if that limit has never been above 1.
func (a *actor) keepOrder(g *gauge, t *task) {
	t.follows, t.serial, a.last[g] = a.last[g], g, t
}

func (a *actor) submit(s *step) {
	for _, t := range s.tasks {
		form := s.variant / 3 % 4
		if a.client && form != 3 {
			a.keepOrder(&a.workers, t)
		}
		switch form {
		case 2:
			a.offer(context.Background(), t, false, func() error {
				return gatepool.QueueUserWorkItem(a.pool, func(t *task) { _ = a.execute(t) }, t)
			})
		case 3:
			a.offer(context.Background(), t, false, func() error { return a.pool.SubmitUrgent(a.plain(t)) })
		default:
			a.offerTo(a.pool, t, s)
		}
	}
}

func (a *actor) delay(s *step) {
	d := time.Duration(s.variant%3) * 20 * time.Microsecond
	for _, t := range s.tasks {
		var cancel func() bool
		a.offer(context.Background(), t, false, func() (err error) {
			cancel, err = a.pool.SubmitAfter(d, a.plain(t))
			return err
		})
		if s.variant%2 == 1 && cancel() {
			a.check(t.fate == accepted && !cancel(), "%v was cancelled once too often", t)
			t.fate = refused
			a.cancelled.Inc()
		}
	}
}

func (a *actor) lane(s *step) {
	sh := &a.shared[s.level]
	a.useLane(s, sh.lane, &sh.inLane, sh.lane)
}

func (a *actor) keyed(s *step) {
	sh, key := &a.shared[s.level], s.variant%keys
	a.useLane(s, keyLane{sh.keyed, key}, &sh.inKey[key], sh.keyed)
}

func (a *actor) useLane(s *step, to submitter, g *gauge, set interface{ WaitIdle(context.Context) error }) {
	for _, t := range s.tasks {
		t.set, t.gauge = set, g
		a.keepOrder(g, t)
		a.offerTo(to, t, s)
	}
	if !s.waits {
		return
	}
	defer a.await(set)()
	ctx := a.contexts[s.context]
	if err := set.WaitIdle(ctx); err != nil {
		a.check(gaveUp(ctx, err), "a lane's WaitIdle returned %v", err)
	} else {
		a.checkEnded(s.tasks...)
	}
}

// floodPerRoom bounds a client's flood, for each place in the queue: at the limit
// a task costs a hundred times more.
const floodPerRoom = 32

// flood submits trivial tasks, which are only counted.
func (a *actor) flood(s *step) {
	n := s.size
	if a.client {
		n = min(n, floodPerRoom*a.QueueLimit)
	}
	ran := &a.floodRan
	fn := func() { ran.Inc() }
	for i := range n {
		if err := a.pool.Submit(fn); err != nil {
			a.check(a.interrupted(context.Background(), err), "a flood was refused with %v", err)
			n = i
			break
		}
	}
	a.floodAccepted.Add(int32(n))
}

// hog submits a task, and then one that resubmits itself until the first has
// started. A pool that lets it starve hangs.
func (a *actor) hog(s *step) {
	victim, submit := s.tasks[0], a.pool.Submit
	if s.variant%2 == 1 {
		submit = a.pool.SubmitUrgent
	}
	a.offer(context.Background(), victim, false, func() error { return a.pool.Submit(a.plain(victim)) })
	if victim.fate != accepted {
		return
	}
	var again func()
	again = func() {
		if victim.ran() {
			return
		}
		if submit(func() { a.floodRan.Inc(); again() }) == nil {
			a.floodAccepted.Inc()
		}
	}
	again()
}
