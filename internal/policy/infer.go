package policy

import "time"

// Unsignalled waits. The runtime counts goroutines that have or want a CPU,
// for the whole process. Running workers beyond that count must be waiting.

const (
	// patience is how many looks in a row must find idle CPUs beside a backlog.
	// A contended lock or a phase of the collector rarely spans three.
	patience = 3

	// briskTask is a mean task time too short to hold a real wait: a round trip
	// over loopback takes longer. Workers that wait among such tasks are
	// probably contending for a lock, so the sign must last for briskPatience.
	briskTask     = 10 * time.Microsecond
	briskPatience = 20

	// Two collections within collectorSpan mean that the collector hardly rests.
	// Allocating workers then queue for it, and more of them would not help.
	collectorSpan = 20 * time.Millisecond

	// maxRaise is the most that one look multiplies the workers by. It fills a
	// first step in three looks, and a mistake costs one.
	maxRaise = 4

	// CPUs that stay full for crowdedSpan and crowdedLooks show which workers
	// no longer wait. Less would mistake a burst of wake-ups for that.
	crowdedSpan  = 50 * time.Millisecond
	crowdedLooks = 4

	// trimSpan replaces crowdedSpan where chance could suggest the cut: for a small
	// one, and in a busy host, where workers that have just woken queue for a CPU.
	trimSpan = 400 * time.Millisecond

	// With under one worker in crowdShare waiting, the load has turned CPU-bound.
	crowdShare = 8

	// maxSpares bounds, for each CPU, the runnable workers that shrinking leaves.
	maxSpares = 3

	// hostMemory is how long the estimate of the host's load outlives a backlog.
	hostMemory = 2 * time.Second
)

// host is what a probe has learnt of the rest of the process.
type host struct {
	busy   int  // goroutines that are not workers
	probed bool // workers were found to wait
}

// cpuWatch follows the runs of looks that found CPUs idle, or full.
type cpuWatch struct {
	host        host
	checkableAt time.Duration // when there was last room for a probe

	collectedAt [2]time.Duration // when the last two collections were seen, latest first
	collections int              // seen since the gate woke

	idleLooks int
	idle      tally // throughput during the run

	fullLooks   int
	fullSince   time.Duration
	mostWaiting int // during the run
}

// onCPU estimates the workers that have or want a CPU.
func (t *turn) onCPU() int { return min(max(t.o.busy()-t.cpu.host.busy, 0), t.o.Running) }

// waiting estimates the workers in unsignalled waits.
func (t *turn) waiting() int { return t.o.Running - t.onCPU() }

// brisk reports whether the running workers' tasks were shorter than briskTask.
func (t *turn) brisk(a tally) bool {
	return a.rate()*briskTask.Seconds() > float64(t.o.Running)
}

func (t *turn) watchCPUs() {
	o, w := &t.o, &t.cpu
	if max(o.busy(), t.last.busy()) < o.cpus() {
		w.host.busy = 0 // it hides nothing now
	}
	t.doubtHost()
	spare := o.busy()-w.host.busy < o.cpus()

	if spare && o.Backlog && t.waiting() > 0 {
		if w.idleLooks++; w.idleLooks > 1 {
			w.idle.add(t.interval)
		}
	} else {
		w.idleLooks, w.idle = 0, tally{}
	}

	if spare || w.fullLooks == 0 {
		w.fullLooks, w.fullSince, w.mostWaiting = 0, o.Now, 0
	}
	if !spare {
		w.fullLooks++
		w.mostWaiting = max(w.mostWaiting, t.waiting())
	}
}

// doubtHost halves an estimate of the host's load that no probe can check, for
// each hostMemory at the maximum. If it was counting workers that have since turned
// to computing, they would otherwise pass for waiting ones, and never be parked.
func (t *turn) doubtHost() {
	w := &t.cpu
	if !t.full() {
		w.checkableAt = t.o.Now
	} else if t.since(w.checkableAt) >= hostMemory {
		w.host.busy, w.checkableAt = w.host.busy/2, t.o.Now
	}
}

func (t *turn) watchCollector() {
	w := &t.cpu
	if t.o.Now == t.wokeAt {
		return
	}
	for range min(t.o.Sched.Collections-t.last.Sched.Collections, 2) {
		w.collectedAt = [2]time.Duration{t.o.Now, w.collectedAt[0]}
		w.collections++
	}
}

// collectorIsBusy reports whether garbage collection could explain idle CPUs.
func (t *turn) collectorIsBusy() bool {
	return t.cpu.collections >= 2 && t.since(t.cpu.collectedAt[1]) < collectorSpan
}

// waitsAreReal reports whether CPUs have been idle for long enough to act on.
func (t *turn) waitsAreReal() bool {
	if t.collectorIsBusy() && !t.cpu.host.probed {
		return false
	}
	looks := patience
	switch {
	case t.cpu.host.busy > 0:
		looks = 1 // a probe has shown the waits, and clear looks are rare here
	case t.brisk(t.cpu.idle):
		looks = briskPatience
	}
	return t.cpu.idleLooks >= looks && t.cpu.idle.span >= time.Duration(looks-1)*fastTick
}

// infer lets more workers run while CPUs are idle beside a backlog. It raises
// their number look by look, so it stops as soon as the CPUs are full, however
// large the allowance.
func (t *turn) infer() {
	if t.restraint.ceiling > 0 {
		t.d.Extra = min(t.d.Extra, t.extraWithin(t.restraint.ceiling))
	}
	if !t.waitsAreReal() {
		return
	}
	o := &t.o
	// As many as would fill the CPUs, if the new workers waited as much as these.
	want := maxRaise * o.Running
	if t.d.Extra > 0 && t.cpu.idleLooks <= patience {
		want = o.Running + o.Running/2 // a pool of about the right size has lulls
	}
	if n := t.onCPU(); n > 0 {
		want = min(want, (o.Running*o.cpus()+n-1)/n)
	}
	reach := min(o.active()+o.Idle+t.d.Allowance, o.Max)
	if t.restraint.ceiling > 0 {
		reach = min(reach, t.restraint.ceiling)
	}
	t.d.Extra = max(t.d.Extra, t.extraWithin(min(want+o.Blocked, reach)))
	t.starved = reach <= o.active()
}

// extraWithin is the Extra at which the given number of workers hold a task.
func (t *turn) extraWithin(active int) int { return max(active-t.o.Blocked-t.o.Min, 0) }

// shrink lowers Extra to the number of workers that still wait.
func (t *turn) shrink() {
	w := &t.cpu
	span := crowdedSpan
	if w.mostWaiting > t.d.Extra/maxRaise || w.host.busy > 0 {
		span = trimSpan
	}
	if w.fullLooks < crowdedLooks || t.since(w.fullSince) < span {
		return
	}
	switch {
	case t.probe.added > 0:
	case w.mostWaiting < t.o.Running/crowdShare:
		// The few that wait may only be in line for a lock behind the crowd, and
		// would pass it at one a time slice. Inference restores any others.
		t.d.Extra = 0
	default:
		// Waits come and go at random, and without spares CPUs would idle in between.
		spares := min(w.mostWaiting/2, maxSpares*t.o.cpus())
		t.d.Extra = min(t.d.Extra, w.mostWaiting+spares)
	}
	w.fullLooks = 0
}
