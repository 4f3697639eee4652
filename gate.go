package gatepool

import (
	"runtime"
	"time"

	"example.com/gatepool/internal/census"
	"example.com/gatepool/internal/policy"
)

// gate is the state of the goroutine that decides how many workers may run
// beyond the minimum. It is under the pool's lock. The goroutine starts when work
// is waiting and no worker can be had, and exits when the policy has nothing to
// watch. All its decisions are package policy's.
type gate struct {
	bell      bell // nil until it first starts
	watching  bool // the goroutine is running
	listening bool // it would act on hearing that a blocked worker needs replacing
	state     policy.State
	census    census.Taker // for the wake path; the goroutine has its own

	staged *policy.Sched // set by tests, in place of the process's counts
}

// gateNeedsCall reports whether the gate would have to hear of a task for which
// there is no worker.
func (p *Pool) gateNeedsCall() bool {
	if !p.gate.watching {
		// In a pool of fixed size it could only report a stall.
		return p.minWorkers != p.maxWorkers || p.observer != nil
	}
	return p.gate.listening && p.lacksReplacement()
}

// lacksReplacement reports whether a step would let a blocked worker be replaced.
func (p *Pool) lacksReplacement() bool {
	return p.blocked > 0 && p.running < p.goal() && p.workers.Len() < p.maxWorkers &&
		p.blockingDelay > 0 && !p.threadsScarce
}

func (p *Pool) callGate() {
	if !p.gateNeedsCall() {
		return
	}
	g := &p.gate
	g.listening = false
	if g.watching {
		g.bell.ring()
		return
	}
	if g.bell == nil {
		g.bell = newBell()
	}
	g.watching = true
	p.goroutines++
	go p.runGate()
}

func (p *Pool) runGate() {
	defer p.leave()
	p.labels.apply()
	timer := time.NewTimer(p.gatePeriod)
	defer timer.Stop()
	var taker census.Taker
	defer taker.Close()
	count := taker.Now
	for {
		// Workers in line for the pool's lock, behind a preempted holder, lack a CPU
		// and not something that more workers would supply.
		sched := count()
		sched.Runnable += p.mu.InLine()
		sleep, watching := p.gateTick(sched)
		if !watching {
			return
		}
		timer.Reset(sleep)
		select {
		case <-timer.C:
			count = taker.Settled
		case <-p.gate.bell:
			count = taker.Now
		}
	}
}

// gateTick observes the pool, and applies what the policy decides.
func (p *Pool) gateTick(sched policy.Sched) (sleep time.Duration, watching bool) {
	procs := runtime.GOMAXPROCS(0)
	p.lock()
	defer p.unlock()
	g := &p.gate
	if p.phase == closed {
		g.watching = false
		return 0, false
	}
	p.setProcs(procs)

	if g.staged != nil {
		sched = *g.staged
	}
	o := p.observe(sched)
	var d policy.Decision
	g.state, d = policy.Decide(policy.Config{
		Adaptive:      p.growth == Adaptive,
		BlockingDelay: p.blockingDelay,
		Period:        p.gatePeriod,
	}, g.state, o)

	p.allowance, p.extra = d.Allowance, d.Extra
	p.threadsScarce = o.Sched.InSyscall >= policy.SyscallLimit
	g.listening = d.Listen
	if d.Reason != policy.None {
		p.emit(Reason(d.Reason))
	}
	if d.Rest {
		g.watching, p.threadsScarce, p.recruits = false, false, 0
	}
	return d.Sleep, g.watching
}

func (p *Pool) observe(sched policy.Sched) policy.Observation {
	totals := p.sumTotals()
	return policy.Observation{
		Now:       p.now(),
		Procs:     p.procs,
		Min:       p.minimum,
		Max:       p.maxWorkers,
		Running:   p.running,
		Blocked:   p.blocked,
		Idle:      p.parked.Len(),
		Backlog:   p.urgent.size > 0 || p.global.hasWork() || p.findVictim() != nil,
		Started:   totals.starts(),
		Completed: totals.ends(),
		Allowance: p.allowance,
		Extra:     p.extra,
		Sched:     sched,
	}
}
