package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime/metrics"
	"slices"
	"time"

	"example.com/gatepool/internal/workload"
)

const (
	heatFraction = 8   // a heat is this many times smaller than a round
	clearlySlow  = 1.6 // times the best figure in the heats; more than their noise
	finalists    = 3   // for each goal

	// Without -rounds, a row takes as many rounds as fit its budget.
	minRounds, maxRounds = 3, 21
	budget               = 1500 * time.Millisecond

	// A trial has deadlocked when idleLooks in a row find nothing else running.
	lookInterval = 20 * time.Millisecond
	idleLooks    = 3
	// A trial that is still busy after patience cannot be stopped, and would
	// spoil every later figure, so it ends the run.
	patience = time.Minute
)

var errHangs = errors.New("hangs")

// A contender is an entry of a row, with its measurements.
type contender struct {
	workload.Entry[workload.Trial]
	mayHang, hangs  bool
	heats           []float64
	figures, allocs []float64 // one for each round
}

// figure is the median of the rounds or, if c ran none, its best heat.
func (c *contender) figure() float64 {
	if len(c.figures) == 0 {
		return slices.Min(c.heats)
	}
	return median(c.figures)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// A result is a measured row.
type result struct {
	workload.Row
	own    *contender
	rivals []*contender
}

// ranked returns the rivals that goal is about, fastest first.
func ranked(rivals []*contender, goal workload.Goal) []*contender {
	rivals = slices.DeleteFunc(slices.Clone(rivals), func(c *contender) bool {
		if goal.Against != "" {
			return c.hangs || c.Name != goal.Against
		}
		return c.hangs || c.Aside
	})
	slices.SortFunc(rivals, func(a, b *contender) int { return cmp.Compare(a.figure(), b.figure()) })
	return rivals
}

// measure runs a row: small heats to drop the slow rivals, then rounds in which
// gatepool and the others take turns.
func measure(row workload.Row, peers *regexp.Regexp, rounds int) (result, error) {
	r := result{Row: row, own: &contender{Entry: row.Field[0]}}
	for _, e := range row.Field[1:] {
		if peers.MatchString(e.String()) {
			r.rivals = append(r.rivals, &contender{Entry: e, mayHang: row.Nested})
		}
	}
	final, err := r.runHeats()
	if err != nil {
		return r, err
	}
	final = append(final, r.own)
	if row.Once {
		rounds = 1
	}
	began := time.Now()
	for round := 0; another(round, rounds, time.Since(began)); round++ {
		for i := range final {
			c := final[(round+i)%len(final)] // nobody always goes first
			m, err := c.try(row.Size)
			if err != nil {
				return r, err
			}
			c.figures, c.allocs = append(c.figures, m.Figure), append(c.allocs, m.Allocs)
		}
	}
	return r, nil
}

func another(done, rounds int, spent time.Duration) bool {
	if rounds > 0 {
		return done < rounds
	}
	return done < minRounds || done < maxRounds && spent < budget
}

// runHeats returns the rivals that are worth full rounds. The first heat is
// lenient, so that one unlucky trial does not drop the best.
func (r result) runHeats() ([]*contender, error) {
	left := slices.Clone(r.rivals)
	for _, leniency := range []int{2, 1} {
		if len(left) <= 1 {
			break
		}
		for _, c := range left {
			m, err := c.try(cmp.Or(r.Heat, r.Size/heatFraction))
			if err != nil {
				return nil, err
			}
			c.heats = append(c.heats, m.Figure)
		}
		keep := map[*contender]bool{}
		for _, goal := range r.Goals {
			best := ranked(left, goal)
			for _, c := range best[:min(len(best), leniency*finalists)] {
				keep[c] = keep[c] || c.figure() <= float64(leniency)*clearlySlow*best[0].figure()
			}
		}
		left = slices.DeleteFunc(left, func(c *contender) bool { return !keep[c] && !c.Aside })
	}
	return left, nil
}

// try runs one trial, unless c is known to hang.
func (c *contender) try(n int) (workload.Meter, error) {
	if c.hangs {
		return workload.Meter{}, nil
	}
	m, err := watch(c.Use, n, c.mayHang)
	if c.hangs = errors.Is(err, errHangs); err != nil && !c.hangs {
		return m, fmt.Errorf("%v: %w", c, err)
	}
	return m, nil
}

// watch runs a trial. If it may hang and does, watch returns errHangs and
// leaves its goroutines behind, blocked.
func watch(trial workload.Trial, n int, mayHang bool) (workload.Meter, error) {
	var m workload.Meter
	done := make(chan error, 1)
	go func() { done <- trial(&m, n) }()

	var look <-chan time.Time
	if mayHang {
		look = time.Tick(lookInterval)
	}
	timeout := time.After(patience)
	for idle := 0; idle < idleLooks; {
		select {
		case err := <-done:
			return m, err
		case <-timeout:
			return workload.Meter{}, fmt.Errorf("no end after %v", patience)
		case <-look:
			if idle++; othersActive() {
				idle = 0
			}
		}
	}
	return workload.Meter{}, errHangs
}

// othersActive reports whether any goroutine but the caller is using a
// processor or waiting for one.
func othersActive() bool {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64()+samples[1].Value.Uint64() > 1
}
