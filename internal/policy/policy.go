// Package policy decides when a pool's gate adds and removes workers.
//
// [Decide] is a pure function from observations to decisions, so the policy
// runs in a simulator with no goroutines and no clock. docs/gate.md gives the
// reasoning.
//
// A decision sets two numbers. Extra is how many workers may run beyond the
// minimum, to make up for those in waits that the pool was not told of.
// Allowance is how many workers may be started, where no idle one is at hand.
package policy

import "time"

// SyscallLimit is the number of goroutines in system calls at which a pool
// stops growing. Each holds a thread, and the runtime dies at 10,000.
const SyscallLimit = 5000

// Config holds the pool's options that concern the gate.
type Config struct {
	Adaptive      bool
	BlockingDelay time.Duration
	Period        time.Duration
}

// Reason says why the gate acted.
type Reason int

// The reasons for a decision.
const (
	None Reason = iota
	Blocking
	Inferred
	Probe
	Starvation
	Restraint
	Stalled
	Retirement
)

func (r Reason) String() string {
	names := [...]string{"none", "blocking", "inferred", "probe", "starvation", "restraint", "stalled", "retirement"}
	if r < 0 || int(r) >= len(names) {
		return "unknown"
	}
	return names[r]
}

// Sched counts the goroutines of the whole process by state.
type Sched struct {
	Running   int // includes the one that took the count
	Runnable  int
	InSyscall int

	Collections uint64 // garbage collections that have ended
}

// Observation is what the gate sees at one instant.
type Observation struct {
	Now                    time.Duration // since any fixed origin
	Procs, Min, Max        int
	Running, Blocked, Idle int  // workers; Running includes those in unsignalled waits
	Backlog                bool // a task could start, but has no worker
	Started, Completed     uint64
	Allowance, Extra       int // what is left of the last decision
	Sched                  Sched
}

// active is the number of workers that hold a task.
func (o *Observation) active() int { return o.Running + o.Blocked }

// busy is the number of goroutines, the gate aside, that have or want a CPU.
func (o *Observation) busy() int { return max(o.Sched.Running-1, 0) + o.Sched.Runnable }

// cpus is the number of CPUs that the pool means to fill.
func (o *Observation) cpus() int { return min(o.Min, o.Procs) }

// Decision is what the gate does next.
type Decision struct {
	Allowance, Extra int
	Reason           Reason
	Sleep            time.Duration // until the next observation
	Listen           bool          // a signalled wait should cut the sleep short
	Rest             bool          // no observation is needed until the next backlog
}

// State is the policy's memory. The zero value is the start.
type State struct {
	history
	cpu       cpuWatch
	steps     steps
	restraint restraint
	probe     probe
	hunger    hunger
	guarded   bool // the last observation was over SyscallLimit
}

// A turn is one decision in the making. It works on a copy of the state.
type turn struct {
	State
	c Config
	o Observation
	d Decision

	interval tally // since the last observation, if both saw a backlog
	starved  bool  // inference wanted more workers than it could get
}

// Decide returns the next state and what the gate should do.
func Decide(c Config, s State, o Observation) (State, Decision) {
	t := turn{State: s, c: c, o: o, d: Decision{Allowance: o.Allowance, Extra: o.Extra}}
	t.record()
	t.watchCPUs()
	t.watchCollector()
	switch {
	case t.quiet():
		t.rest()
	case o.Sched.InSyscall >= SyscallLimit:
		t.guardThreads()
	default:
		t.guarded = false
		t.shrink()
		if c.Adaptive {
			t.infer()
		}
		t.step()
		if c.Adaptive {
			t.probeHost()
		}
		t.relieveStarvation()
	}
	t.planSleep()
	t.last = o
	return t.State, t.d
}

func (t *turn) since(then time.Duration) time.Duration { return t.o.Now - then }

// full reports whether the maximum leaves no room for another task.
func (t *turn) full() bool { return t.o.active() >= t.o.Max }

// guardThreads withdraws every permission to add a worker.
func (t *turn) guardThreads() {
	t.d.Allowance, t.d.Extra = 0, 0
	t.steps.size, t.probe.added = 0, 0
	if !t.guarded {
		t.guarded, t.d.Reason = true, Restraint
	}
}
