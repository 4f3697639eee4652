package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A row is a load, and what is hoped of a pool with default options under it.
type row struct {
	name, about string
	target      target
	sizes       []int // to try for the fixed pools, the likeliest first
	load        load
}

// A load drives a pool and scores it.
type load func(*trial) result

// A result holds either a rate or a time.
type result struct {
	rate    float64 // tasks a second
	time    time.Duration
	workers int // at the peak
	note    string
}

// compare orders results from worse to better.
func (r result) compare(other result) int {
	return cmp.Or(cmp.Compare(r.rate, other.rate), cmp.Compare(other.time, r.time))
}

func (r result) String() string {
	var score string
	switch {
	case r.rate > 0:
		score = fmt.Sprintf("%.0f/s", r.rate)
	case r.time < 100*time.Millisecond:
		score = fmt.Sprintf("%.1f ms", r.time.Seconds()*1000)
	default:
		score = fmt.Sprintf("%.2f s", r.time.Seconds())
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%d) %s", score, r.workers, r.note))
}

// measure runs the row's load on each contender in turn, for some rounds, and
// returns the medians. ants and pond get the size that was best for the fixed pool.
func (r row) measure(contenders []string, rounds int, log io.Writer) (map[string]result, error) {
	type entry struct {
		contender string
		size      int
	}
	runs := map[entry][]result{}
	median := func(contender string, size int) result {
		all := runs[entry{contender, size}]
		slices.SortFunc(all, result.compare)
		return all[len(all)/2]
	}
	take := func(entries ...entry) error {
		for _, e := range entries {
			if !slices.Contains(contenders, e.contender) {
				continue
			}
			got, err := r.runOn(e.contender, e.size, log)
			if err != nil {
				return fmt.Errorf("%s: %w", e.contender, err)
			}
			fmt.Fprintf(log, "%s, %s: %v\n", r.name, e.contender, got)
			runs[e] = append(runs[e], got)
		}
		return nil
	}

	own := []entry{{adaptive, 0}}
	for _, size := range r.sizes {
		own = append(own, entry{fixed, size})
	}
	if err := take(slices.Repeat(own, rounds)...); err != nil {
		return nil, err
	}
	best := r.sizes[0]
	if slices.Contains(contenders, fixed) {
		best = slices.MaxFunc(r.sizes, func(a, b int) int { return median(fixed, a).compare(median(fixed, b)) })
	}
	if err := take(slices.Repeat([]entry{{antsPool, best}, {pondPool, best}, {goroutines, 0}}, rounds)...); err != nil {
		return nil, err
	}

	results := map[string]result{}
	for e := range runs {
		if e.size == 0 || e.size == best {
			results[e.contender] = median(e.contender, e.size)
		}
	}
	return results, nil
}

func (r row) runOn(contender string, size int, log io.Writer) (result, error) {
	runtime.GC() // the last contender's garbage is not this one's cost
	p, err := newPool(contender, size, log)
	if err != nil {
		return result{}, err
	}
	defer p.close()
	t := &trial{pool: p}
	got := r.load(t)
	t.finish()
	got.workers = int(t.peak.Load())
	if p.own != nil {
		// Idle workers count too, and no load outlasts their timeout.
		got.workers = max(got.workers, p.own.Stats().Workers)
	}
	return got, t.err.Load()
}

// A target is a set of bounds on gatepool's result. Zero fields set none.
type target struct {
	time    time.Duration
	share   float64 // of the fixed pool's speed
	workers int
}

// describe states the target and, if the results allow, whether it was met.
func (g target) describe(results map[string]result) string {
	got, known := results[adaptive]
	var parts []string
	met := true
	if g.time > 0 {
		parts = append(parts, g.time.String())
		met = got.time <= g.time
	}
	if g.share > 0 {
		parts = append(parts, fmt.Sprintf("%.0f%% of fixed", 100*g.share))
		best, ran := results[fixed]
		known = known && ran
		met = met && got.rate >= g.share*best.rate
	}
	if g.workers > 0 {
		parts = append(parts, fmt.Sprintf("%d workers", g.workers))
		met = met && got.workers <= g.workers
	}
	text := strings.Join(parts, ", ")
	switch {
	case text == "" || !known:
		return text
	case met:
		return text + ": met"
	}
	return text + ": **missed**"
}
