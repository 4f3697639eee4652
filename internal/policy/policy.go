// Package policy decides when a pool's gate adds and removes workers.
//
// [Decide] is a pure function from observations to decisions, so the policy
// runs in a simulator with no goroutines and no clock.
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
	Running   int // includes the gate itself
	Runnable  int
	InSyscall int
}

// Observation is what the gate sees at one instant.
type Observation struct {
	Now                    time.Duration // since any fixed origin
	Procs, Min, Max        int
	Running, Blocked, Idle int // workers; Running includes those in unsignalled waits
	Backlog                bool
	Started, Completed     uint64
	Allowance, Extra       int
	Sched                  Sched
}

// Decision is what the gate does next.
type Decision struct {
	Allowance int // workers that may still be started beyond the minimum
	Extra     int // workers that may run beyond the minimum
	Reason    Reason
	Sleep     time.Duration // until the next observation
	Rest      bool          // no observation is needed until the next backlog
}

// State is the policy's memory. The zero value is the start.
type State struct {
	awake       bool
	step        int
	steppedAt   time.Duration
	lastBacklog time.Duration
	checkedAt   time.Duration
	progress    uint64
}

// Decide returns the next state and what the gate should do.
func Decide(c Config, s State, o Observation) (State, Decision) {
	d := Decision{Allowance: o.Allowance, Extra: o.Extra}
	if !s.awake {
		s = State{awake: true, lastBacklog: o.Now, checkedAt: o.Now, progress: o.Started + o.Completed}
	}
	if o.Backlog {
		s.lastBacklog = o.Now
	} else if o.Now-s.lastBacklog >= c.Period {
		return State{}, Decision{Rest: true}
	}
	full := o.Running+o.Blocked+o.Idle >= o.Max
	guarded := o.Sched.InSyscall >= SyscallLimit
	if o.Now-s.checkedAt >= c.Period {
		progress := o.Started + o.Completed
		switch {
		case !o.Backlog || progress != s.progress:
			d.Extra = 0
		case full:
			d.Reason = Stalled
		case !guarded:
			d.Extra = max(0, o.Running+1-o.Min)
			d.Allowance = max(d.Allowance, 1)
			d.Reason = Starvation
		}
		s.checkedAt, s.progress = o.Now, progress
	}
	d.Sleep = s.checkedAt + c.Period - o.Now
	if o.Backlog && !full && !guarded && d.Allowance == 0 && o.Running < o.Min+d.Extra {
		if wait := s.steppedAt + c.BlockingDelay - o.Now; s.step > 0 && wait > 0 {
			d.Sleep = min(d.Sleep, wait)
			return s, d
		}
		s.step = min(max(128, 4*s.step), o.Max)
		if !c.Adaptive {
			s.step = 1
		}
		s.steppedAt, d.Allowance, d.Reason = o.Now, s.step, Blocking
	}
	return s, d
}
