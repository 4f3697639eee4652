package explore

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"testing/synctest"

	"github.com/petermattis/goid"
)

// maxSteps is far more than a scenario that is small enough to explore can take.
const maxSteps = 100_000

// active is the run in progress. It changes only outside the bubble.
var active *Run

var errStopped = errors.New("explore: FailNow")

// A Run is one execution of a scenario. It can stand in for a testing.T in
// testify's assertions, on any goroutine.
//
// The scenario's own goroutine is the controller. It passes steps freely, and
// others pass theirs only while it is in Race or Settle, so it must not wait for
// them in any other way.
type Run struct {
	controller int64
	bound      int
	trace      *trace // nil unless a failure is being replayed

	// These belong to the current goroutine, and to the controller once all rest.
	current     int64
	racing      bool
	steps       int
	ahead       []detour // the part of the schedule that is still to come
	preemptions int
	branches    []detour // each extends the schedule

	// A goroutine that has just been started or woken runs beside the current one
	// as far as its first step.
	mu       sync.Mutex
	waiting  []*waiter
	failures []string
}

// A waiter is a goroutine that has stopped at a step.
type waiter struct {
	id      int64
	blocked *bool
	resume  chan struct{}
}

func goroutineID() int64 { return goid.Get() }

// Step is a point at which the caller may be preempted.
func Step() { StepUnless(&never) }

var never bool

// StepUnless is a step that the caller cannot pass while *blocked is true.
func StepUnless(blocked *bool) {
	r, id := active, goroutineID()
	switch {
	case r == nil:
		panic("explore: a step outside Search; under this build tag, run only the tests that explore")
	case id == r.controller:
		if *blocked {
			r.Errorf("the scenario wants a lock that a goroutine at rest holds")
			r.FailNow()
		}
		return
	case id == r.current && !*blocked && r.foregone():
		r.steps++
	default:
		w := &waiter{id, blocked, make(chan struct{})}
		r.mu.Lock()
		r.waiting = append(r.waiting, w)
		r.mu.Unlock()
		<-w.resume
	}
	if r.trace != nil && r.racing {
		r.trace.add(id)
	}
}

// foregone reports whether the current goroutine has the next step, with no
// branch to note there. Nearly all steps are such, and so cost no switch.
func (r *Run) foregone() bool {
	if len(r.ahead) > 0 {
		return r.steps < r.ahead[0].step
	}
	return r.steps < maxSteps && (!r.racing || r.preemptions >= r.bound)
}

// Race calls each of fns on a goroutine of its own, and returns when no goroutine
// can run. The search covers the interleavings of all goroutines meanwhile. The
// clock stands still, and it is a failure if any of fns has not returned.
func (r *Run) Race(fns ...func()) {
	r.racing = true
	r.Settle(fns...)
	r.racing = false
}

// Settle is Race under one fixed schedule, for setting up and tearing down.
func (r *Run) Settle(fns ...func()) {
	returned := make([]bool, len(fns))
	for i, fn := range fns {
		go func() {
			defer r.catch()
			Step()
			fn()
			returned[i] = true
		}()
	}
	for w := r.next(); w != nil; w = r.next() {
		r.current = w.id
		r.steps++
		close(w.resume)
	}
	r.current = 0
	if i := slices.Index(returned, false); i >= 0 && len(r.failures) == 0 {
		r.Errorf("deadlock: function %d of %d has not returned, and no goroutine can run", i+1, len(fns))
	}
	if len(r.failures) > 0 {
		r.FailNow()
	}
}

// next waits for all to rest, and returns who has the next step, or nil.
func (r *Run) next() *waiter {
	synctest.Wait()
	slices.SortFunc(r.waiting, func(a, b *waiter) int { return cmp.Compare(a.id, b.id) })
	able := slices.DeleteFunc(slices.Clone(r.waiting), func(w *waiter) bool { return *w.blocked })
	if len(able) == 0 {
		return nil
	}
	if r.steps >= maxSteps {
		r.Errorf("livelock: no rest after %d steps", maxSteps)
		return nil
	}
	w := able[r.choose(able)]
	r.waiting = slices.DeleteFunc(r.waiting, func(other *waiter) bool { return other == w })
	return w
}

// choose follows the schedule, and past its end notes the other choices.
func (r *Run) choose(able []*waiter) int {
	usual, preemptions := 0, r.preemptions
	if i := slices.IndexFunc(able, func(w *waiter) bool { return w.id == r.current }); i >= 0 {
		usual, preemptions = i, preemptions+1
	}
	switch {
	case len(r.ahead) > 0 && r.ahead[0].step == r.steps:
		d := r.ahead[0]
		if d.of != len(able) || d.preemptions != preemptions {
			r.diverged()
		}
		r.ahead, r.preemptions = r.ahead[1:], preemptions
		return d.pick
	case len(r.ahead) == 0 && r.racing && preemptions <= r.bound:
		for i := range able {
			if i != usual {
				r.branches = append(r.branches, detour{r.steps, i, len(able), preemptions})
			}
		}
	}
	return usual
}

func (r *Run) diverged() {
	r.Errorf("the scenario is not deterministic: step %d differs from an earlier run's", r.ahead[0].step)
	r.FailNow()
}

// Errorf records a failure, which ends the search.
func (r *Run) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

// FailNow stops the caller, after Errorf.
func (r *Run) FailNow() { panic(errStopped) }

// catch, when deferred, turns a panic into a failure.
func (r *Run) catch() {
	if value := recover(); value != nil && value != any(errStopped) {
		r.Errorf("panic: %v\n%s", value, debug.Stack())
	}
}
