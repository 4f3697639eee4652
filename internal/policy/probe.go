package policy

import (
	"math"
	"time"
)

// Probing a busy host. When other goroutines fill the CPUs, waiting workers
// look just like working ones. Adding a few tells them apart: working ones
// lengthen the run queue by their number, and waiting ones do not.

const (
	// probeLooks is the least number of looks from which to judge the run queue.
	probeLooks = 6

	// With fewTasks finished, chance can hide a threefold rise in the rate.
	fewTasks = 50

	// A probe lasts half a dozen time slices, or longer while its evidence is lost
	// in the host's noise.
	shortestProbe = 125 * time.Millisecond
	longestProbe  = time.Second
)

// A survey is the throughput and the run queue over a stretch of backlog.
type survey struct {
	tally
	looks         int
	running       int     // workers, at the first look
	busy, squares float64 // summed over the looks
	sawWaiting    bool    // more workers ran than goroutines were busy
}

func (s *survey) add(interval tally, o *Observation) {
	if s.looks == 0 {
		s.running = o.Running
	}
	busy := float64(o.busy())
	s.tally.add(interval)
	s.looks++
	s.busy += busy
	s.squares += busy * busy
	s.sawWaiting = s.sawWaiting || o.Running > o.busy()
}

func (s *survey) meanBusy() float64 { return s.busy / float64(s.looks) }

func (s *survey) busyVariance() float64 {
	return max(s.squares/float64(s.looks)-s.meanBusy()*s.meanBusy(), 0)
}

// doubt is the variance of meanBusy.
func (s *survey) doubt() float64 { return s.busyVariance() / float64(s.looks) }

type probe struct {
	now, before survey
	added       int // by the probe under way; 0 if there is none
	running     int // workers, before it
	extra       int // Extra, before it

	// A failed probe's workers may be in long tasks, and the next must not pile
	// on top of them. While they are, busy goroutines stay above this mark.
	lingering float64
	backoff   backoff
}

// abandon ends a probe with no verdict. Shrinking takes back its workers, if
// they do not wait.
func (p *probe) abandon() { p.now, p.added = survey{}, 0 }

// probeSize triples a pool at its minimum. That is plain to see, and leaves
// CPU-bound work under four times the minimum.
func (t *turn) probeSize() int { return 2 * t.o.Min }

// probeHost looks for hidden waits when a backlog shows no other sign of them.
func (t *turn) probeHost() {
	p := &t.probe
	if !t.o.Backlog || t.pressed() || p.added == 0 && !t.steady() {
		p.abandon()
		return
	}
	if t.interval.span > 0 {
		p.now.add(t.interval, &t.o)
	}
	switch {
	case p.now.looks < probeLooks:
	case p.added > 0:
		t.judgeProbe()
	case p.now.span >= t.c.Period:
		if t.probeIsDue() {
			t.startProbe()
		}
		p.now = survey{}
	}
}

// steady reports whether the pool could grow, and is not changing by itself.
func (t *turn) steady() bool {
	s := &t.probe.now
	drift := max(t.o.Running-s.running, s.running-t.o.Running)
	return !t.full() && t.d.Extra <= t.o.Extra && (s.looks == 0 || drift <= t.o.cpus())
}

func (t *turn) probeIsDue() bool {
	p := &t.probe
	if p.lingering > 0 && t.o.Running > p.running && p.now.meanBusy() > p.lingering {
		return false
	}
	return !t.brisk(p.now.tally) && p.backoff.over(t.o.Now, t.c.Period, p.now.tally)
}

func (t *turn) startProbe() {
	p, o := &t.probe, &t.o
	p.before, p.running, p.extra, p.lingering = p.now, o.Running, t.d.Extra, 0
	p.added = min(t.probeSize(), o.Max-o.active())
	t.d.Extra = t.extraWithin(o.active() + p.added)
	t.d.Allowance = max(t.d.Allowance, p.added-o.Idle)
	t.d.Reason = Probe
}

// judgeProbe keeps the added workers if they wait and raise the rate. Raising
// it is not enough: CPU-bound ones do that too, at the host's expense.
func (t *turn) judgeProbe() {
	p := &t.probe
	if p.now.span < min(shortestProbe, t.c.Period) {
		return
	}
	mark := p.before.meanBusy() + float64(p.added)/2
	margin := mark - p.now.meanBusy()
	plain := math.Abs(margin) >= sigmas*math.Sqrt(p.before.doubt()+p.now.doubt())
	timeUp := p.now.span >= longestProbe
	unmeasurable := p.now.finished <= uint64(p.running) || timeUp && p.now.finished < fewTasks
	growth := float64(p.added) / float64(max(p.running, 1))
	gain := unmeasurable || p.now.rate() > (1+max(growth/2, clearRise))*p.before.rate()
	switch {
	case (plain || timeUp) && margin > 0 && gain:
		// With the host's share known, inference can see past it.
		usual := p.before.meanBusy() + math.Sqrt(p.before.busyVariance())
		t.cpu.host = host{busy: int(math.Round(usual)), probed: true}
		t.restraint = restraint{}
		*p = probe{}
	case plain && margin <= 0, !gain && p.now.finished >= enoughTasks, timeUp:
		p.lingering = mark
		t.undoProbe()
	}
}

func (t *turn) undoProbe() {
	p := &t.probe
	t.cpu.host.probed = false
	if !p.now.sawWaiting {
		t.cpu.host.busy /= 2 // it may have been counting workers
	}
	t.d.Extra, t.d.Reason = min(t.d.Extra, p.extra), Restraint
	p.backoff.fail(t.o.Now, p.before.tally, 2, maxPeriods)
	p.abandon()
}
