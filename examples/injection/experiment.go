package main

import (
	"context"
	"fmt"
	"time"

	"example.com/gatepool"
)

const (
	items        = 10_000
	samplePeriod = 5 * time.Millisecond
)

// An experiment is one growth policy meeting one kind of wait.
type experiment struct {
	name      string
	growth    gatepool.Growth
	signalled bool
}

var experiments = []experiment{
	{"Adaptive, signalled", gatepool.Adaptive, true},
	{"Adaptive, unsignalled", gatepool.Adaptive, false},
	{"OneByOne, signalled", gatepool.OneByOne, true},
	{"OneByOne, unsignalled", gatepool.OneByOne, false},
}

// measure fills a fresh pool with items that block, and watches it for span.
func (e experiment) measure(span time.Duration) (curve, error) {
	pool, err := gatepool.New(gatepool.WithGrowth(e.growth))
	if err != nil {
		return curve{}, err
	}
	defer pool.Close()
	elsewhere, err := gatepool.New()
	if err != nil {
		return curve{}, err
	}
	defer elsewhere.Close()

	// The awaited task runs on another pool. Were it queued on this one, the
	// first item to wait for it would run it.
	release := make(chan struct{})
	defer close(release)
	awaited := gatepool.Run(context.Background(), elsewhere, func(context.Context) (struct{}, error) {
		return <-release, nil
	})

	item := func() { <-awaited.Done() } // The pool is not told of a receive.
	if e.signalled {
		item = func() { _, _ = awaited.Result() }
	}
	start := time.Now()
	for range items {
		if err := pool.Submit(item); err != nil {
			return curve{}, err
		}
	}

	c := curve{experiment: e}
	c.minimum, _ = pool.WorkerLimits()
	tick := time.Tick(samplePeriod)
	for at := time.Since(start); at < span; at = time.Since(start) {
		if workers := pool.Stats().Workers; workers != c.workersAt(at) {
			c.changes = append(c.changes, sample{at, workers})
		}
		<-tick
	}
	return c, nil
}

// A curve is the number of workers over time in one experiment.
type curve struct {
	experiment
	minimum int      // the workers that start without the gate
	changes []sample // in order of time
}

type sample struct {
	at      time.Duration
	workers int
}

func (c curve) workersAt(t time.Duration) (workers int) {
	for _, s := range c.changes {
		if s.at <= t {
			workers = s.workers
		}
	}
	return workers
}

// pace is the number of workers that the gate added each second, on average.
func (c curve) pace(span time.Duration) float64 {
	return float64(c.workersAt(span)-c.minimum) / span.Seconds()
}

// summary says when the last item got a worker or, failing that, how fast the
// pool grew.
func (c curve) summary(span time.Duration) string {
	for _, s := range c.changes {
		if s.workers >= items {
			return fmt.Sprintf("all %d items running after %.2f s", items, s.at.Seconds())
		}
	}
	return fmt.Sprintf("%d workers after %v, %.1f more a second", c.workersAt(span), span, c.pace(span))
}
