package chaos

import (
	"errors"
	"runtime"

	"example.com/gatepool"
)

func (a *actor) yield(s *step) {
	if s.variant%2 == 0 {
		runtime.Gosched()
	} else {
		gatepool.Block(runtime.Gosched)
	}
}

func (a *actor) stats(*step) {
	first, second := a.pool.Stats(), a.pool.Stats()
	a.checkStats(second)
	a.check(first.Submitted <= second.Submitted && first.Completed <= second.Completed && first.Dropped <= second.Dropped &&
		first.Panicked <= second.Panicked && first.Stolen <= second.Stolen, "a count fell from %+v to %+v", first, second)
}

func (a *actor) cancel(s *step) {
	kind := doomed
	if s.variant%2 == 1 {
		kind = doomedToken
	}
	a.cancels[kind](errCancelled)
}

func (a *actor) resize(s *step) {
	maximum := []int{1, 2, 4, 8}[s.variant%4]
	minimum := min(1+s.variant%3, maximum)
	a.allowWorkers(maximum)
	err := a.pool.SetWorkerLimits(minimum, maximum)
	a.check(err == nil, "SetWorkerLimits returned %v", err)
}

func (a *actor) limitLane(s *step) {
	sh, limit := &a.shared[s.level], 1+s.variant%3
	sh.inLane.allow(limit)
	err := sh.lane.SetLimit(limit)
	a.check(err == nil, "SetLimit returned %v", err)
}

func (a *actor) waitIdle(s *step) {
	a.checkPoolWait("WaitIdle", s, a.pool.WaitIdle(a.contexts[s.context]))
}

func (a *actor) shutdown(s *step) {
	a.closing.Store(true)
	err := a.pool.Shutdown(a.contexts[s.context])
	a.closed.Store(true)
	a.checkPoolWait("Shutdown", s, err)
	if err == nil {
		a.drained.Store(true)
		a.check(a.workers.now.Load() == 0, "Shutdown returned while a task was running")
	}
}

func (a *actor) checkPoolWait(name string, s *step, err error) {
	ok := errors.Is(err, gatepool.ErrOwnTask)
	if a.client {
		ok = err == nil || gaveUp(a.contexts[s.context], err)
	}
	a.check(ok, "%s returned %v to %v", name, err, a.self)
}

func (a *actor) abort(*step) {
	a.closing.Store(true)
	a.aborting.Store(true)
	a.aborts.Inc()
	a.dropped.Add(int32(a.pool.Abort()))
	a.aborted.Store(true)
	a.check(a.pool.Context().Err() != nil, "the pool's context outlived Abort")
}
