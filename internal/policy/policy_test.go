package policy

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var defaults = Config{Adaptive: true, BlockingDelay: 250 * ms, Period: 500 * ms}

// A script feeds the policy looks at a two-worker pool with a backlog.
type script struct {
	state State
	o     Observation
}

// look lets a millisecond pass in which tasks finished, and ends with the given
// number of workers on a CPU.
func (s *script) look(finished uint64, onCPU int) Decision {
	o := &s.o
	o.Procs, o.Min, o.Max, o.Backlog, o.Running = 2, 2, 1000, true, 2+o.Extra
	o.Now, o.Started, o.Completed = o.Now+ms, o.Started+finished, o.Completed+finished
	o.Sched.Running, o.Sched.Runnable = 1, onCPU
	var d Decision
	s.state, d = Decide(defaults, s.state, *o)
	o.Allowance, o.Extra = d.Allowance-(d.Extra-o.Extra), d.Extra
	o.Allowance = max(o.Allowance, 0)
	return d
}

func TestABlipIsNotAWait(t *testing.T) {
	var s script
	for i := range 300 {
		onCPU := 0
		if i%patience == 0 {
			onCPU = 2
		}
		require.Zero(t, s.look(2, onCPU).Extra)
	}
}

func TestWaitingForTheCollectorIsNotAWait(t *testing.T) {
	var s script
	for range 400 {
		s.o.Sched.Collections++
		require.Zero(t, s.look(2, 0).Extra)
	}
}

func TestAProbeFindsWaitsThatTheCollectorHides(t *testing.T) {
	var s script
	for s.o.Extra < firstStep {
		s.o.Sched.Collections++
		s.look(0, 0)
		require.Less(t, s.o.Now, second)
	}
}

func TestBriskTasksThatContendGetNoLastingWorkers(t *testing.T) {
	var s script
	for range briskPatience - 1 {
		require.Zero(t, s.look(5000, 1).Extra)
	}
	for s.look(5000, 1).Reason != Restraint {
		require.Less(t, s.o.Now, second)
	}
	assert.Zero(t, s.o.Extra)
}

func TestBriskTasksAreNotProbed(t *testing.T) {
	var s script
	for range 2000 {
		d := s.look(20_000, 2)
		require.Equal(t, None, d.Reason)
	}
}

func TestAFixedPoolIsLookedAtOncePerPeriod(t *testing.T) {
	s := newSim(2, seed)
	s.max = s.min
	s.load(task{wait: ms})
	s.submit(endless)
	s.run(10 * second)
	assert.Less(t, s.looks, 25)
}

func TestReasonsPrintInLowerCase(t *testing.T) {
	assert.Equal(t, "stalled", Stalled.String())
	assert.Equal(t, "retirement", Retirement.String())
	assert.Equal(t, "unknown", (Retirement + 1).String())
}

// The runtime's counts are approximate and limits change at any time, so
// observations need not agree with each other.
func TestAnyObservationsGetSaneDecisions(t *testing.T) {
	r := rand.New(rand.NewPCG(seed, 0))
	durations := []time.Duration{0, 1, ms, second, math.MaxInt64}
	some := func() int { return r.IntN(1 << r.IntN(15)) }
	for range 200 {
		c := Config{r.IntN(4) > 0, durations[r.IntN(5)], durations[1+r.IntN(4)]}
		var s State
		var o Observation
		for range 500 {
			o.Now += time.Duration(some()) * ms / 10
			o.Completed += uint64(some())
			if o.Procs == 0 || r.IntN(20) == 0 {
				o.Procs, o.Min = 1+r.IntN(8), 1+r.IntN(8)
				o.Max, o.Running, o.Blocked, o.Idle = o.Min+some(), some(), some(), some()/100
				o.Backlog, o.Sched = r.IntN(5) > 0, Sched{r.IntN(3), some(), some(), uint64(o.Now / second)}
			}
			var d Decision
			s, d = Decide(c, s, o)
			sane := d.Allowance >= 0 && d.Extra >= 0 && d.Rest == (d.Sleep == 0) && d.Sleep >= 0 && d.Sleep <= c.Period &&
				(!d.Rest || !o.Backlog) && (o.Sched.InSyscall < SyscallLimit || d.Allowance+d.Extra == 0)
			if !sane {
				require.Failf(t, "unsound decision", "%+v\n%+v\n%+v", c, o, d)
			}
			o.Allowance, o.Extra = d.Allowance*r.IntN(2), d.Extra
		}
	}
}

func TestAFullPoolShrinksThoughAProbeTookItsWorkersForTheHost(t *testing.T) {
	const workers = 16
	c := Config{Adaptive: true, BlockingDelay: 250 * time.Millisecond, Period: 500 * time.Millisecond}
	var s State
	s.cpu.host = host{busy: workers - 1, probed: true}
	o := Observation{
		Procs: 2, Min: 2, Max: workers, Running: workers, Extra: workers - 2, Backlog: true,
		Sched: Sched{Running: 2, Runnable: workers - 1}, // every worker is computing
	}
	for o.Extra == workers-2 && o.Now < time.Minute {
		var d Decision
		s, d = Decide(c, s, o)
		o.Now, o.Extra = o.Now+d.Sleep, d.Extra
		o.Started, o.Completed = o.Started+10, o.Completed+10
	}
	assert.Less(t, o.Now, 3*hostMemory)
}
