package policy

import "time"

// When the gate looks, and when it stops looking.

const (
	// fastTick is the pace while CPUs are idle and the pool can act on that.
	// An idle Linux process cannot sleep for less.
	fastTick = time.Millisecond

	// slowTick is the pace otherwise. It bounds the time to notice a new wait,
	// and keeps looks, of some tens of microseconds each, under 1% of a CPU.
	slowTick = 8 * time.Millisecond

	// patientTick is the pace of a long trial, which only counts. Every timer that
	// fires in an idle process can make other sleepers up to 1 ms late.
	patientTick = 64 * time.Millisecond

	// tickPerWorker stretches the pace of a large pool. A look reads every
	// worker's counters under the pool's lock, which may be a cache miss each.
	tickPerWorker = 500 * time.Nanosecond
)

// history is what all parts of the policy know of the past.
type history struct {
	last  Observation
	awake bool
	tick  time.Duration

	wokeAt     time.Duration
	finishedAt time.Duration // when a task was last seen to finish

	backlogAt        time.Duration // when a backlog was last seen
	backlogCompleted uint64        // Completed at that time
}

// record brings the history up to date.
func (t *turn) record() {
	o := &t.o
	if !t.awake {
		t.wake()
	} else if o.Backlog && t.last.Backlog {
		t.interval = tally{span: t.since(t.last.Now), finished: o.Completed - t.last.Completed}
	}
	if o.Completed != t.last.Completed {
		t.finishedAt = o.Now
	}
	if o.Backlog {
		t.backlogAt, t.backlogCompleted = o.Now, o.Completed
	}
}

// wake begins a spell of watching, which a backlog has called for.
func (t *turn) wake() {
	if gap := t.since(t.backlogAt); gap >= t.c.Period {
		t.startAfresh(tally{span: gap, finished: t.o.Completed - t.backlogCompleted})
		t.probe = probe{}
		if gap > hostMemory {
			t.cpu.host = host{}
		}
	}
	t.d.Allowance = max(t.d.Allowance, t.steps.unspent)
	t.awake, t.wokeAt, t.tick = true, t.o.Now, 0
	t.backlogAt, t.backlogCompleted = t.o.Now, t.o.Completed
	t.cpu = cpuWatch{host: t.cpu.host, checkableAt: t.o.Now}
	t.hunger = hunger{}
}

// quiet reports whether the gate can go. An idle pool lets it go early, but
// never at its first looks, or short bursts would each pay for a goroutine.
func (t *turn) quiet() bool {
	if t.o.Backlog {
		return false
	}
	return t.since(t.backlogAt) >= t.c.Period || t.o.active() == 0 && t.since(t.wokeAt) >= slowTick
}

// rest leaves the pool no permission that could go stale unwatched.
func (t *turn) rest() {
	t.awake, t.steps.unspent = false, t.d.Allowance
	t.probe.abandon()
	t.d = Decision{Rest: true}
}

// planSleep sets the time of the next look.
func (t *turn) planSleep() {
	if t.d.Rest {
		return
	}
	o := &t.o
	if t.cpu.idleLooks > 0 && !t.collectorIsBusy() && !t.starved && !t.full() {
		t.tick = fastTick
	} else {
		t.tick = min(max(2*t.tick, fastTick), slowTick)
	}
	sleep := max(t.tick, time.Duration(o.active()+o.Idle)*tickPerWorker)
	if t.c.Adaptive && t.want() != None && (t.restraint.ceiling > 0 || t.steps.after.all.span >= shortestTrial) {
		sleep = max(sleep, patientTick)
	}
	if watching := t.d.Extra > 0 || t.c.Adaptive && !t.full(); !watching && t.tick > fastTick {
		sleep = t.c.Period
	}
	sleep = min(sleep, t.c.Period)
	for _, due := range [...]time.Duration{t.untilStep(), t.untilHungerCheck()} {
		if due > 0 {
			sleep = min(sleep, due)
		}
	}
	t.d.Sleep = sleep

	// Each signalled wait would wake a gate that listens but cannot answer.
	deliberating := t.untilStep() > 0 || t.c.Adaptive && t.pressed()
	t.d.Listen = !t.guarded && (t.d.Allowance > 0 || !deliberating)
}
