package policy

import (
	"math"
	"time"
)

const (
	// clearRise is the most that added workers must raise the rate by. Fewer
	// than half as many again need only half their proportional share.
	clearRise = 0.25

	// sigmas is how far a difference must stand above the noise of counting
	// random arrivals: chance gets there once in 160 tries.
	sigmas = 2.5

	// enoughTasks is the count at which a rise of a quarter clears that noise
	// four times in five.
	enoughTasks = 400

	// A verdict against added workers takes at least shortestTrial, and waits
	// for enoughTasks no longer than longestTrial.
	shortestTrial = 500 * time.Millisecond
	longestTrial  = 8 * time.Second
)

// A tally is a measure of throughput. The zero value is a rate of zero.
type tally struct {
	span     time.Duration
	finished uint64
}

func (a *tally) add(b tally) {
	a.span += b.span
	a.finished += b.finished
}

// rate is in tasks a second.
func (a tally) rate() float64 {
	if a.span <= 0 {
		return 0
	}
	return float64(a.finished) / a.span.Seconds()
}

// exceeds reports whether a's rate is above b's by the given share of b's,
// and by more than chance would explain if tasks finished at random times.
func (a tally) exceeds(b tally, share float64) bool {
	rise := a.rate() - b.rate()
	if rise <= share*b.rate() {
		return false
	}
	if b.span <= 0 {
		return float64(a.finished) > sigmas*sigmas
	}
	both := tally{a.span + b.span, a.finished + b.finished}
	return rise > sigmas*math.Sqrt(both.rate()/a.span.Seconds()+both.rate()/b.span.Seconds())
}

// differs reports whether either rate exceeds the other by the given share.
func (a tally) differs(b tally, share float64) bool {
	return a.exceeds(b, share) || b.exceeds(a, share)
}

// A trial measures the throughput of a changed number of workers.
type trial struct {
	warmUp tally
	all    tally // since the warm-up; it shows a large gain soonest

	// A worker adds to the rate only once its first task ends, so a small gain,
	// or none, shows only after as many tasks as there are workers.
	late     tally
	complete bool // late is long enough for a verdict
}

func (m *trial) add(interval tally, warmUp time.Duration, workers int) {
	if m.warmUp.span < warmUp {
		m.warmUp.add(interval)
		return
	}
	if m.all.finished >= uint64(workers) || m.all.span >= longestTrial/2 {
		m.late.add(interval)
	}
	m.all.add(interval)
	// Equal tasks finish in waves. Like its start, the end of late falls on one.
	enough := m.late.span >= shortestTrial && m.late.finished >= uint64(max(workers, enoughTasks))
	m.complete = m.complete || enough && interval.finished > 0 || m.all.span >= longestTrial
}

// modest is the throughput so far, as a bar for the next step. One wave more
// or less matters in a short trial, and a bar set too high would stop growth.
func (m *trial) modest() tally {
	whole := m.warmUp
	if whole.add(m.all); whole.rate() < m.all.rate() {
		return whole
	}
	return m.all
}

// A baseline is the throughput that a number of workers had.
type baseline struct {
	tally
	workers int
}

// beatenBy reports whether the given workers did enough better to be worth
// their number.
func (b baseline) beatenBy(a tally, workers int) bool {
	growth := float64(workers-b.workers) / float64(max(b.workers, 1))
	return growth > 0 && a.exceeds(b.tally, min(growth/2, clearRise))
}

// A backoff spaces out experiments that keep failing, until the load changes.
type backoff struct {
	periods int // the wait, in gate periods
	from    time.Duration
	load    tally // the throughput at the last failure
}

// maxPeriods caps a backoff, unless its failures do lasting harm.
const maxPeriods = 16

// fail multiplies the wait by factor, up to limit.
func (b *backoff) fail(now time.Duration, load tally, factor, limit int) {
	*b = backoff{periods: min(max(b.periods, 1)*factor, limit), from: now, load: load}
}

// over reports whether another experiment is due, given the recent throughput.
// A rate that has doubled or halved is another load, which starts with a clean
// record.
func (b *backoff) over(now, period time.Duration, recent tally) bool {
	if recent.differs(b.load, 1) {
		b.periods = 0
	}
	return (now-b.from)/period >= time.Duration(b.periods)
}
