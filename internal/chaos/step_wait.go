package chaos

import (
	"context"
	"errors"
	"slices"

	"example.com/gatepool"
)

// handOver makes a submission that gives no verdict.
func (a *actor) handOver(t *task, s *step, submit func()) {
	mustRefuse := a.mustBeRefused()
	submit()
	switch {
	case mustRefuse:
		t.fate = refused
	case a.mayBeRefused() || s.context.mayEnd():
		t.fate = uncertain
	default:
		t.fate = accepted
	}
}

// borrowedFutures is how many of others' futures a step waits for.
const borrowedFutures = 2

// futures runs its tasks, and waits for them and for the latest of their level.
func (a *actor) futures(s *step) {
	sh, ctx := &a.shared[s.level], a.contexts[s.context]
	for _, t := range s.tasks {
		t.set, t.skips = t, s.context.mayEnd()
		a.handOver(t, s, func() {
			t.future = gatepool.Run(ctx, a.pool, func(context.Context) (int, error) { return t.id, a.execute(t) })
		})
	}
	sh.mu.Lock()
	sh.futures = append(sh.futures, s.tasks...)
	awaited := slices.Clone(sh.futures[max(0, len(sh.futures)-len(s.tasks)-borrowedFutures):])
	sh.mu.Unlock()
	if !s.waits {
		return
	}
	if s.variant%2 == 1 {
		slices.Reverse(awaited)
	}
	for _, t := range awaited {
		a.awaitFuture(ctx, t)
	}
}

func (a *actor) awaitFuture(ctx context.Context, t *task) {
	defer a.await(t)()
	if id, err := t.future.Wait(ctx); !gaveUp(ctx, err) {
		a.checkFuture(t, id, err)
	}
}

func (r *round) checkFuture(t *task, id int, err error) {
	r.checkEnded(t)
	if t.ran() {
		r.check(t.gave(err) && (t.crashed || id == t.id), "the future of %v has %d and %v", t, id, err)
		return
	}
	r.check(errors.Is(err, gatepool.ErrClosed) && r.closing.Load() || errors.Is(err, errCancelled) && t.skips,
		"%v never ran, and its future has %v", t, err)
}

// sharedGroup adds to a group that others add to and wait for, its own functions
// and their descendants among them.
func (a *actor) sharedGroup(s *step) {
	sh := &a.shared[s.level]
	a.fillGroup(sh.group, &sh.inGroup, s)
	if s.waits {
		defer a.await(sh.group)()
		a.checkAllErrors(s.tasks, sh.group.WaitAll())
	}
}

func (a *actor) group(s *step) {
	parent := a.contexts[s.context]
	g, ctx := a.pool.NewGroup(parent)
	g.SetLimit(s.limit)
	a.fillGroup(g, newGauge(s.limit), s)
	defer a.await(g)()
	err := g.Wait()
	a.checkAllErrors(s.tasks, g.WaitAll())
	a.checkFirstError(parent, s.tasks, err)
	cause := context.Cause(ctx)
	a.check(cause != nil && (err == nil || errors.Is(cause, err) || parent.Err() != nil),
		"a group's error is %v, and its cause %v", err, cause)
}

func (a *actor) fillGroup(g *gatepool.Group, limit *gauge, s *step) {
	for _, t := range s.tasks {
		t.set, t.gauge = g, limit
		fn := func() error { return a.execute(t) }
		if s.variant%4 > 0 {
			a.handOver(t, s, func() { g.Go(fn) })
			continue
		}
		mustRefuse := a.mustBeRefused()
		if t.fate = accepted; !g.TryGo(fn) {
			t.fate = refused
			a.perhapsFull.Inc()
		}
		a.check(t.fate == refused || !mustRefuse, "%v was accepted after the pool had closed", t)
	}
}

// checkFirstError checks the error of a wait that reports one of the tasks' failures.
func (a *actor) checkFirstError(ctx context.Context, tasks []*task, err error) {
	if err == nil {
		a.check(!slices.ContainsFunc(tasks, (*task).failed), "a wait for %v hid an error", tasks)
		return
	}
	a.check(a.interrupted(ctx, err) || slices.ContainsFunc(tasks, func(t *task) bool { return t.failed() && t.gave(err) }),
		"a wait for %v returned %v", tasks, err)
}

// checkAllErrors checks a wait that reports all of the tasks' failures.
func (a *actor) checkAllErrors(tasks []*task, err error) {
	a.checkEnded(tasks...)
	for _, t := range tasks {
		a.check(!t.failed() || errors.Is(err, t.result), "the error of %v is not in %v", t, err)
		a.check(t.ran() || t.fate == refused || err != nil, "%v never ran, and a wait for it returned nil", t)
	}
}

func (a *actor) join(s *step) {
	left, right := s.tasks[0], s.tasks[1]
	for _, t := range s.tasks {
		t.set, t.isHalf = s, true
	}
	defer a.await(s)()
	returned := false
	defer func() {
		value := recover()
		a.check(left.ended && right.ended, "a join ended before %v and %v", left, right)
		if value == nil {
			a.check(returned != (left.crashed || right.crashed), "a join hid the failure of %v or %v", left, right)
			return
		}
		e, _ := value.(*gatepool.PanicError)
		if !a.check(e != nil && (left.gave(e) || right.gave(e)), "a join of %v and %v panicked with %v", left, right, value) {
			return
		}
		if s.variant%3 == 0 && a.self.id >= 0 { // a task may let it pass, with no second report
			a.self.result = e.Unwrap()
			panic(e)
		}
	}()
	if s.variant%2 == 0 {
		a.pool.Join(a.plain(left), a.plain(right))
	} else {
		l, r := gatepool.ForkJoin(a.pool, a.execute, left, right)
		a.check(left.gave(l) && right.gave(r), "a join of %v and %v returned %v and %v", left, right, l, r)
	}
	returned = true
}

// prepareLoop readies the bodies of a loop or a stream, and returns its options.
func prepareLoop(s *step) (opts []gatepool.LoopOption) {
	limit := newGauge(s.limit)
	for _, t := range s.tasks {
		t.set, t.gauge = s, limit
	}
	if s.limit != noLimit {
		opts = append(opts, gatepool.Limit(s.limit))
	}
	if s.grain > 0 {
		opts = append(opts, gatepool.Grain(s.grain))
	}
	return opts
}

func (a *actor) body(_ context.Context, t *task) (*task, error) { return t, a.execute(t) }

func (a *actor) loop(s *step) {
	ctx, opts, tasks := a.contexts[s.context], prepareLoop(s), s.tasks
	keepGoing := s.variant%2 == 1
	if keepGoing {
		opts = append(opts, gatepool.KeepGoing())
	}
	a.loops.Inc()
	defer a.await(s)()
	defer a.checkEnded(tasks...) // after a Goexit too

	var err error
	runsAll := keepGoing
	switch s.variant % 3 {
	case 0:
		err = a.pool.For(ctx, len(tasks), func(_ context.Context, i int) error { return a.execute(tasks[i]) }, opts...)
	case 1:
		runsAll = false
		err = a.pool.ForRange(ctx, len(tasks), func(_ context.Context, lo, hi int) error {
			a.check(s.grain == 0 || lo%s.grain == 0 && hi == min(lo+s.grain, len(tasks)), "[%d, %d) is no chunk of %d", lo, hi, s.grain)
			return a.executeInTurn(tasks[lo:hi])
		}, opts...)
	case 2:
		var out []*task
		out, err = gatepool.Map(ctx, a.pool, tasks, a.body, opts...)
		a.checkMap(tasks, out, err == nil || keepGoing)
	}

	if keepGoing && err != nil {
		a.checkAllErrors(tasks, err)
		a.check(a.interrupted(ctx, err) || slices.ContainsFunc(tasks, (*task).failed), "a loop over %v returned %v", tasks, err)
	} else {
		a.checkFirstError(ctx, tasks, err)
	}
	if err == nil || runsAll && !a.interrupted(ctx, err) {
		for _, t := range tasks {
			a.check(t.ran(), "a loop skipped %v and returned %v", t, err)
		}
	}
}

func (r *round) executeInTurn(tasks []*task) error {
	for _, t := range tasks {
		if err := r.execute(t); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) checkMap(in, out []*task, hasResults bool) {
	var want []*task
	for i := 0; hasResults && i < len(in); i++ {
		t := in[i]
		if !t.ran() || t.failed() {
			t = nil
		}
		want = append(want, t)
	}
	a.check(slices.Equal(out, want), "Map returned %v, not %v", out, want)
}

func (a *actor) stream(s *step) {
	ctx, opts, left := a.contexts[s.context], prepareLoop(s), s.tasks
	for _, t := range s.tasks {
		t.fate = uncertain
	}
	defer a.await(s)()
	defer a.checkEnded(s.tasks...) // after a Goexit too

	interrupted := false
	for got, err := range gatepool.Stream(ctx, a.pool, slices.Values(s.tasks), a.body, opts...) {
		a.check(!interrupted, "a stream went on after its last error")
		if a.interrupted(ctx, err) {
			interrupted = true
			continue
		}
		if !a.check(len(left) > 0, "a stream yielded an extra %v and %v", got, err) {
			return
		}
		t := left[0]
		a.check(t.ended && t.gave(err) && (t.crashed || got == t), "a stream yielded %v and %v for %v", got, err, t)
		if left = left[1:]; len(left) == s.variant%8 {
			return
		}
	}
	a.check(interrupted || len(left) == 0, "a stream ended in silence before %v", left)
}
