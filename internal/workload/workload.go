// Package workload holds the loads that gatepool is timed on. Each is written
// once, against a small interface, so that gatepool and its peers run the same
// task bodies and detect completion in the same way.
package workload

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"
)

// A Trial runs a load of about n tasks once. It starts and stops m around the
// part that counts, and returns an error if the result is wrong.
type Trial func(m *Meter, n int) error

// A Meter takes one measurement. A nil Meter measures nothing.
type Meter struct {
	Figure float64 // nanoseconds per task, unless the row has another unit
	Allocs float64 // per task, in the whole process

	began   time.Time
	mallocs uint64
}

// Start collects the garbage of earlier trials and starts the clock.
func (m *Meter) Start() {
	if m == nil {
		return
	}
	runtime.GC()
	m.mallocs = memStats().Mallocs
	m.began = time.Now()
}

// Stop stops the clock and spreads the cost over the given number of tasks.
func (m *Meter) Stop(tasks int) {
	if m == nil {
		return
	}
	m.Figure = float64(time.Since(m.began)) / float64(tasks)
	m.Allocs = float64(memStats().Mallocs-m.mallocs) / float64(tasks)
}

func memStats() *runtime.MemStats {
	var s runtime.MemStats
	runtime.ReadMemStats(&s)
	return &s
}

// An Entry is one library, in one configuration, in the form T that a load needs.
type Entry[T any] struct {
	Name   string
	Config string
	Use    T

	// Aside marks what does a different job, such as serial code, and so is
	// never the fastest peer.
	Aside bool
}

func (e Entry[T]) String() string {
	if e.Config == "" {
		return e.Name
	}
	return e.Name + " (" + e.Config + ")"
}

// field enters gatepool, and then each rival, for a load.
func field[T any](load func(T) Trial, own T, rivals ...Entry[T]) []Entry[Trial] {
	entries := []Entry[Trial]{{Name: "gatepool", Use: load(own)}}
	for _, r := range rivals {
		entries = append(entries, Entry[Trial]{r.Name, r.Config, load(r.Use), r.Aside})
	}
	return entries
}

// versus enters gatepool and one rival, each with a trial of its own.
func versus(own Trial, name string, rival Trial) []Entry[Trial] {
	return []Entry[Trial]{{Name: "gatepool", Use: own}, {Name: name, Use: rival}}
}

// Must panics on an error that only a mistake in a benchmark can cause.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}

func empty() {}

// busy returns a task that computes for about d and touches no memory.
func busy(d time.Duration) func() {
	steps := int(float64(d) / stepCost())
	return func() { churn(steps) }
}

// stepCost is the nanoseconds that a step of churn takes: the least of several
// tries, since interruptions only add.
var stepCost = sync.OnceValue(func() float64 {
	const steps = 1 << 18
	best := math.Inf(1)
	for range 50 {
		began := time.Now()
		churn(steps)
		best = min(best, float64(time.Since(began))/steps)
	}
	return max(best, 0.1) // a coarse clock reads 0
})

//go:noinline
func churn(steps int) {
	x := uint64(1)
	for range steps {
		x = x*6364136223846793005 ^ x>>29
	}
	runtime.KeepAlive(x)
}

func deepStack() { useStack(1) }

//go:noinline
func useStack(i int) byte {
	var frame [32 << 10]byte
	frame[i] = 1
	return frame[i/2]
}
