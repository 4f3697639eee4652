// Package census counts the goroutines of the whole process, by state.
package census

import (
	"runtime/metrics"
	"sync"
	"time"

	"example.com/gatepool/internal/policy"
	"example.com/gatepool/internal/prim"
)

// A Taker takes counts, for one goroutine at a time. The zero value is ready.
type Taker struct {
	samples []metrics.Sample
	marker  chan struct{} // closed when the last marker has run; see yield
	helpers sync.WaitGroup
}

// Now returns the counts at this instant.
func (t *Taker) Now() policy.Sched {
	if t.samples == nil {
		t.samples = []metrics.Sample{
			{Name: "/sched/goroutines/running:goroutines"},
			{Name: "/sched/goroutines/runnable:goroutines"},
			{Name: "/sched/goroutines/not-in-go:goroutines"},
			{Name: "/gc/cycles/total:gc-cycles"},
		}
	}
	metrics.Read(t.samples)
	count := func(i int) int { return int(t.samples[i].Value.Uint64()) }
	return policy.Sched{Running: count(0), Runnable: count(1), InSyscall: count(2), Collections: t.samples[3].Value.Uint64()}
}

const (
	// yieldTimeout is ample for a batch of goroutines that only go back to sleep.
	yieldTimeout = 4 * time.Millisecond

	// The counts have settled when steadyCounts in a row, spinsBetweenCounts apart
	// (about 10 µs), are no lower. mostCounts bounds the cost.
	steadyCounts       = 3
	spinsBetweenCounts = 30_000
	mostCounts         = 30
)

// Settled returns the counts once goroutines that need only a moment of CPU
// have had it. It is for a caller that a timer has woken.
//
// The runtime fires timers and polls the network in batches: each millisecond
// when idle, and at the end of a time slice when busy. So the caller wakes
// beside everything else that was due, and a process that is 99% idle can show
// a long run queue at every look.
func (t *Taker) Settled() policy.Sched {
	least := t.Now()
	if least.Runnable > 0 && !t.yield() {
		return least
	}
	// Other Ps may be working through batches of their own, or looking for work.
	for n, steady := 0, 0; n < mostCounts && steady < steadyCounts && others(least) > 0; n++ {
		prim.Spin(spinsBetweenCounts)
		now := t.Now()
		if steady++; others(now) < others(least) {
			least, steady = now, 0
		}
	}
	return least
}

// others is the number of goroutines, the caller aside, that have or want a CPU.
func others(s policy.Sched) int { return s.Running - 1 + s.Runnable }

// yield lets the goroutines queued on the caller's P run, and reports whether
// they did so in time.
//
// runtime.Gosched would queue the caller behind every preempted goroutine of the
// process, for 10 ms each, just when the gate should be parking them. So a marker
// queues in its place. A new goroutine runs next, unless a newer one pushes it
// to the back of the P's queue. If a runtime orders them otherwise, the counts
// are merely less settled.
func (t *Taker) yield() bool {
	if t.marker != nil {
		select {
		case <-t.marker:
		default:
			return false
		}
	}
	marker := make(chan struct{})
	t.marker = marker
	t.helpers.Go(func() { close(marker) })
	t.helpers.Go(func() {})
	select {
	case <-marker:
		return true
	case <-time.After(yieldTimeout):
		return false
	}
}

// Close waits for the goroutines that Settled has started.
func (t *Taker) Close() { t.helpers.Wait() }
