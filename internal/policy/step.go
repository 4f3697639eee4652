package policy

import "time"

// Steps: allowances of new workers, for waits signalled or inferred. Under
// Adaptive each step is an experiment, and the next depends on its result.

const (
	// firstStep is Adaptive's first allowance: about 400 KB of goroutines, and
	// enough for most bursts.
	firstStep = 128

	// Each step is a multiple of the last. Doubling overshoots a saturated
	// downstream by little. When nothing finishes there is no rate to protect.
	stepFactor      = 2
	stuckStepFactor = 4

	// silence is how long no task must finish for the pool to count as stuck.
	silence = 500 * time.Millisecond

	// pressure is how long a want of workers is taken to last. Single looks
	// miss it, and just when tasks finish, which would bias the rate.
	pressure = 100 * time.Millisecond

	// longestWarmUp caps the time that a measurement leaves out; see warmUp.
	longestWarmUp = 60 * time.Millisecond
)

// steps is the memory of the current run of steps.
type steps struct {
	size    int  // of the last; 0 if the next is a first
	taken   bool // at is set
	at      time.Duration
	unspent int // the allowance left when the gate went to rest

	wanting  bool // wantedAt is set
	wantedAt time.Duration

	before   baseline      // throughput before the last step
	basedAt  time.Duration // when the pool last had that throughput for certain
	doubtful bool          // before is no ground for restraint
	after    trial         // throughput since, while workers were wanted
	usedAt   time.Duration // when half of before.workers were last active
}

// warmUp is the time left out of a measurement. New workers race through the
// quick tasks of a mixed load until each meets a slow one, and that looks like
// a gain.
func (t *turn) warmUp() time.Duration { return min(t.c.BlockingDelay/4, longestWarmUp) }

// pressed reports whether the pool has lately wanted a worker and had none.
func (t *turn) pressed() bool { return t.steps.wanting && t.since(t.steps.wantedAt) <= pressure }

// untilStep is the time left of the blocking delay.
func (t *turn) untilStep() time.Duration {
	if !t.steps.taken {
		return 0
	}
	return t.c.BlockingDelay - t.since(t.steps.at)
}

// want is the reason that the pool needs a step, if it does.
func (t *turn) want() Reason {
	o := &t.o
	switch {
	case !o.Backlog || t.full():
		return None
	case o.Blocked > 0 && o.Running < o.Min+o.Extra && o.Idle+t.d.Allowance == 0 && t.c.BlockingDelay > 0:
		return Blocking
	case t.starved:
		return Inferred
	}
	return None
}

// step takes a step if one is wanted, due and justified.
func (t *turn) step() {
	reason := t.want()
	t.measure(reason != None)
	if reason == None || t.untilStep() > 0 {
		return
	}
	s := &t.steps
	switch {
	case !t.c.Adaptive:
		t.allow(1, reason)
	case t.stuck():
		t.rebase(tally{})
		t.grow(stuckStepFactor, reason)
	case t.restraint.ceiling > 0:
		t.retry(reason)
	case s.size == 0 && t.o.active() < firstStep:
		t.rebase(t.contendedRate())
		t.grow(stepFactor, reason)
	case t.o.active() < s.before.workers+s.before.workers/retryShare:
		// Too few have been added for their effect to show.
		t.grow(stepFactor, reason)
	case s.after.all.span >= 2*t.warmUp():
		t.judgeStep(reason)
	}
}

// judgeStep takes another step if the last one raised the rate.
func (t *turn) judgeStep(reason Reason) {
	s, active := &t.steps, t.o.active()
	switch {
	case t.since(s.basedAt)-s.after.all.span > silence && s.before.exceeds(s.after.all, 2*clearRise):
		// The pool did well for a while, so the downstream has slowed by itself.
		// The rate may still be falling, and would be too high a bar.
		t.rebase(s.after.all)
		s.doubtful = true
	case s.doubtful || s.before.beatenBy(s.after.all, active) && s.after.all.exceeds(s.before.tally, 2*clearRise):
		// This is tried at every look, so chance needs a higher bar.
		t.rebase(s.after.modest())
	case !s.after.complete:
		return
	case s.before.beatenBy(s.after.late, active):
		t.rebase(s.after.late)
	default:
		t.restrain()
		return
	}
	t.grow(stepFactor, reason)
}

// measure counts throughput while workers are wanted, since at other times it
// shows the demand and not what the pool can do.
func (t *turn) measure(wanted bool) {
	s := &t.steps
	if t.pressed() {
		s.after.add(t.interval, t.warmUp(), t.o.active())
	}
	if wanted {
		s.wanting, s.wantedAt = true, t.o.Now
	}
	if 2*t.o.active() >= s.before.workers {
		s.usedAt = t.o.Now
	} else if t.since(s.usedAt) >= t.c.Period {
		s.size = 0
		t.rebase(tally{})
	}
}

// stuck reports whether tasks have stopped finishing.
func (t *turn) stuck() bool {
	s := &t.steps
	return s.size > 0 && t.finishedAt <= s.at || t.since(t.finishedAt) >= silence && !t.brisk(t.cpu.idle)
}

// contendedRate is the baseline for a first step. Only brisk tasks show their
// rate in the few looks before it.
func (t *turn) contendedRate() tally {
	if t.brisk(t.cpu.idle) {
		return t.cpu.idle
	}
	return tally{}
}

// rebase makes the given throughput the one to beat, and lifts any restraint.
func (t *turn) rebase(a tally) {
	s := &t.steps
	s.before, s.usedAt = baseline{a, t.o.active()}, t.o.Now
	s.basedAt, s.doubtful = t.o.Now, false
	t.restraint = restraint{}
	t.remeasure()
}

func (t *turn) remeasure() {
	s := &t.steps
	s.after, s.wanting = trial{}, false
}

// grow takes the next of Adaptive's steps.
func (t *turn) grow(factor int, reason Reason) {
	size := firstStep
	if last := t.steps.size; last > 0 {
		size = factor * min(last, t.o.active()) // the last may not have been needed in full
	}
	t.allow(max(size, firstStep), reason)
	t.starved = false
	t.infer()
}

func (t *turn) allow(size int, reason Reason) {
	s := &t.steps
	s.size, s.taken, s.at = size, true, t.o.Now
	t.remeasure()
	t.probe.abandon()
	t.d.Allowance, t.d.Reason = size, reason
}

// startAfresh follows a gate period with no backlog. If tasks went on
// finishing at the old rate, the baseline stands: a saturated downstream has no
// backlog either, while the last step's workers are piling up in front of it.
func (t *turn) startAfresh(meanwhile tally) {
	s := &t.steps
	s.size, s.unspent = 0, 0
	ratio := meanwhile.rate() / s.before.rate()
	if ratio > 1-clearRise && ratio < 1+clearRise && t.o.active() >= s.before.workers {
		t.remeasure()
		return
	}
	t.rebase(meanwhile)
	s.basedAt -= meanwhile.span
	s.doubtful = true // it shows the demand, not what the pool can do
}
