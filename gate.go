package gatepool

import (
	"runtime"
	"runtime/metrics"
	"time"

	"example.com/gatepool/internal/policy"
)

// gate is the state of the goroutine that decides how many workers may run
// beyond the minimum. It is under the pool's lock. The goroutine starts when work
// is waiting and no worker can be had, and exits when the policy has nothing to
// watch. All its decisions are package policy's.
type gate struct {
	bell     bell // nil until it first starts
	watching bool // the goroutine is running
	asked    bool // it has been told that a blocked worker needs replacing
	state    policy.State
	samples  []metrics.Sample
}

// gateNeedsCall reports whether the gate would have to hear of a task for which
// there is no worker.
func (p *Pool) gateNeedsCall() bool {
	if !p.gate.watching {
		// In a pool of fixed size it could only report a stall.
		return p.minWorkers != p.maxWorkers || p.observer != nil
	}
	return !p.gate.asked && p.lacksWorker()
}

// lacksWorker reports whether only an allowance stands between the pool and its goal.
func (p *Pool) lacksWorker() bool {
	return p.running < p.goal() && p.workers.Len() < p.maxWorkers
}

func (p *Pool) callGate() {
	if !p.gateNeedsCall() {
		return
	}
	g := &p.gate
	g.asked = p.lacksWorker()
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
	for {
		sleep, watching := p.gateTick()
		if !watching {
			return
		}
		timer.Reset(sleep)
		select {
		case <-timer.C:
		case <-p.gate.bell:
		}
	}
}

// gateTick observes the pool, and applies what the policy decides.
func (p *Pool) gateTick() (sleep time.Duration, watching bool) {
	procs := runtime.GOMAXPROCS(0)
	p.mu.Lock()
	defer p.unlock()
	g := &p.gate
	if p.phase == closed {
		g.watching = false
		return 0, false
	}
	p.setProcs(procs)

	o := p.observe()
	var d policy.Decision
	g.state, d = policy.Decide(policy.Config{
		Adaptive:      p.growth == Adaptive,
		BlockingDelay: p.blockingDelay,
		Period:        p.gatePeriod,
	}, g.state, o)

	p.allowance, p.extra = d.Allowance, d.Extra
	p.threadsScarce = o.Sched.InSyscall >= policy.SyscallLimit
	if d.Allowance > 0 || !o.Backlog {
		g.asked = false
	}
	if d.Reason != policy.None {
		p.emit(Reason(d.Reason))
	}
	if d.Rest {
		g.watching, p.threadsScarce, p.recruits = false, false, 0
	}
	return d.Sleep, g.watching
}

func (p *Pool) observe() policy.Observation {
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
		Sched:     p.gate.readSched(),
	}
}

// readSched counts the goroutines of the whole process, by state.
func (g *gate) readSched() policy.Sched {
	if g.samples == nil {
		g.samples = []metrics.Sample{
			{Name: "/sched/goroutines/running:goroutines"},
			{Name: "/sched/goroutines/runnable:goroutines"},
			{Name: "/sched/goroutines/not-in-go:goroutines"},
		}
	}
	metrics.Read(g.samples)
	count := func(i int) int { return int(g.samples[i].Value.Uint64()) }
	return policy.Sched{Running: count(0), Runnable: count(1), InSyscall: count(2)}
}
