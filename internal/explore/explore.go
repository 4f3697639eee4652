// Package explore runs a concurrent scenario under every schedule that has at
// most a given number of preemptions. Most faults need only one or two.
//
// The code under test calls [Step] around its atomic operations and [StepUnless]
// to take a lock, and one goroutine at a time is let past a step. Its channels,
// timers and go statements stay as they are: each schedule runs in a
// [testing/synctest] bubble, which tells when every goroutine has come to rest.
//
// Unless told otherwise, a goroutine runs until it blocks, and then the oldest
// that can run does. A schedule is a list of detours from that rule, and the
// search is depth first: each run notes the detours that could follow its last.
// Passing over a goroutine that could go on is a preemption; the choice of who
// follows one that has blocked is free.
//
// Memory is sequentially consistent here, as it is for Go's atomics. Data races
// are the race detector's to find.
package explore

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// A detour gives one step to another goroutine than the usual one.
type detour struct {
	step        int
	pick        int // which of those that can run, by age
	of          int // how many those are, which a replay must find again
	preemptions int // in the schedule so far, this detour included
}

// Search calls scenario once for each schedule with at most the given number of
// preemptions, and returns how many there were. It stops at the first failure,
// which has as few preemptions as any, and describes it and its schedule.
//
// The scenario must do the same whenever its schedule is the same, and leave no
// goroutine behind. Only one search may run at a time.
func Search(t *testing.T, preemptions int, scenario func(*Run)) (schedules int, err error) {
	// On one processor goroutine ids follow the order of the go statements, and a
	// switch wakes no thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := search{t: t, scenario: scenario}
	for ; s.bound <= preemptions && err == nil; s.bound++ {
		s.schedules = 0
		err = s.visit(nil)
	}
	return s.schedules, err
}

type search struct {
	t         *testing.T
	scenario  func(*Run)
	bound     int
	schedules int
}

// visit runs a schedule, and then all those that begin with it.
func (s *search) visit(schedule []detour) error {
	s.schedules++
	r := &Run{ahead: schedule, bound: s.bound}
	if s.run(r); len(r.failures) > 0 {
		replay := &Run{ahead: schedule, trace: new(trace)}
		s.run(replay)
		return fmt.Errorf("schedule with %d preemptions failed: %s\n%s",
			r.preemptions, strings.Join(r.failures, "\n"), replay.trace)
	}
	for _, next := range r.branches {
		if err := s.visit(append(slices.Clip(schedule), next)); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) run(r *Run) {
	active = r
	defer func() {
		active = nil
		// The bubble panics if goroutines remain, as they do after most failures.
		if leak := recover(); leak != nil && len(r.failures) == 0 {
			r.Errorf("%v", leak)
		}
	}()
	synctest.Test(s.t, func(*testing.T) {
		defer r.catch()
		r.controller = goroutineID()
		s.scenario(r)
		r.Settle()
		if len(r.ahead) > 0 {
			r.diverged()
		}
	})
}
