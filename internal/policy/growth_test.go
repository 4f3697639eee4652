package policy

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onEachMachine runs a scenario on 2, 8 and 64 processors.
func onEachMachine(t *testing.T, scenario func(t *testing.T, s *sim)) {
	t.Helper()
	for _, procs := range []int{2, 8, 64} {
		t.Run(fmt.Sprintf("procs=%d", procs), func(t *testing.T) {
			s := newSim(procs, uint64(procs)+seed)
			t.Cleanup(func() {
				if t.Failed() {
					t.Log("decisions:", s.decisions)
				}
			})
			scenario(t, s)
		})
	}
}

// onEachKindOfWait runs a scenario on each machine, signalled and not.
func onEachKindOfWait(t *testing.T, scenario func(t *testing.T, s *sim, signalled bool)) {
	t.Helper()
	for _, signalled := range []bool{true, false} {
		t.Run(fmt.Sprintf("signalled=%t", signalled), func(t *testing.T) {
			onEachMachine(t, func(t *testing.T, s *sim) { scenario(t, s, signalled) })
		})
	}
}

func TestStepsMultiplyAndKeepTheBlockingDelay(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.load(task{wait: forever, signalled: signalled})
		s.submit(10_000)
		s.run(second)
		assert.Zero(t, s.queued)

		reason := Inferred
		if signalled {
			reason = Blocking
		}
		require.Equal(t, s.decisions, s.made(reason))
		assert.Less(t, s.decisions[0].at, 5*ms)
		assert.Equal(t, firstStep, s.decisions[0].Allowance)
		for i, d := range s.decisions[1:] {
			assert.GreaterOrEqual(t, d.at-s.decisions[i].at, s.config.BlockingDelay)
			assert.GreaterOrEqual(t, d.Allowance, 2*s.decisions[i].Allowance)
		}
	})
}

func TestStepsStartAfreshAfterAQuietPeriod(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.load(task{wait: forever, signalled: signalled})
		s.submit(1000)
		s.run(2 * second)
		require.False(t, s.watching)

		s.submit(1000)
		s.run(10 * ms)
		assert.Equal(t, 1000+firstStep, s.workers())
	})
}

func TestAShortPauseKeepsTheAllowance(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.load(task{wait: 10 * ms, signalled: signalled})
		s.submit(s.procs + 5)
		s.run(50 * ms)
		require.False(t, s.watching, "an idle pool has no gate")

		s.submit(120)
		s.run(8 * ms)
		assert.Zero(t, s.queued)
		assert.Len(t, s.decisions, 1)
	})
}

func TestBurstsOfWaitsOverlap(t *testing.T) {
	for _, burst := range []struct {
		tasks        int
		wait, within time.Duration
	}{
		{200, 100 * ms, 250 * ms},
		{100, second, 1020 * ms},
		{2000, 400 * ms, 1200 * ms},
		{20_000, 150 * ms, 2 * second},
	} {
		t.Run(fmt.Sprint(burst.tasks, "x", burst.wait), func(t *testing.T) {
			onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
				s.load(task{wait: burst.wait, signalled: signalled})
				s.submit(burst.tasks)
				s.run(burst.within)
				assert.EqualValues(t, burst.tasks, s.completed)
			})
		})
	}
}

func TestRepeatedShortBurstsEarnSteps(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.load(task{wait: 10 * ms, signalled: signalled})
		for range 8 {
			s.submit(1000)
			s.run(200 * ms)
		}
		s.submit(1000)
		s.run(40 * ms)
		assert.EqualValues(t, 9000, s.completed)
	})
}

func TestQuickTasksAmongEndlessOnesDoNotStopGrowth(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.mix(task{wait: ms, signalled: signalled}, task{wait: forever, signalled: signalled})
		s.submit(10_000)
		s.run(2 * second)
		assert.Zero(t, s.queued)
	})
}

func TestAMixedStreamFillsTheCPUs(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.noisyLoad(task{wait: 45 * ms, cpu: 5 * ms, signalled: signalled})
		s.submit(endless)
		s.run(2 * second)
		assert.Greater(t, s.run(3*second), 0.9*200*float64(s.procs))
		if !signalled {
			assert.LessOrEqual(t, s.peak, 3*firstStep+16*s.procs, "ten for each CPU would do")
		}
	})
}

func TestGrowthFollowsADownstreamThatSlows(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.noisyLoad(task{wait: 100 * ms, signalled: signalled})
		s.arrive(endless, 2000)
		s.run(4 * second)
		require.Less(t, s.workers(), 600)

		s.noisyLoad(task{wait: second, signalled: signalled})
		s.run(12 * second)
		assert.Greater(t, s.run(second), 1800.0)
	})
}

func TestOneByOneKeepsTheCLRsPace(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.config.Adaptive = false
		s.load(task{wait: forever, signalled: signalled})
		s.submit(10_000)
		s.run(10*second - 100*ms)
		if signalled {
			assert.Len(t, s.made(Blocking), 40)
		} else {
			assert.Len(t, s.made(Starvation), 19)
		}
		assert.Equal(t, s.procs+len(s.decisions), s.workers())
	})
}

func TestStarvationSlowsButGoesOnWhenCPUsAreFull(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.config.Adaptive = false
		s.load(task{cpu: forever})
		s.submit(1000)
		s.run(30 * second)
		injections := s.made(Starvation)
		require.GreaterOrEqual(t, len(injections), 9)
		for i := 2; i < len(injections); i++ {
			assert.Greater(t, injections[i].at-injections[i-1].at, injections[i-1].at-injections[i-2].at)
		}
	})
}

func TestStarvationDoesNotWaitForTheBlockingDelay(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.config.BlockingDelay = time.Hour
		s.load(task{wait: forever, signalled: signalled})
		s.submit(1000)
		s.run(2300 * ms)
		assert.Equal(t, s.procs+firstStep+4, s.workers())
	})
}

func TestAStallAtTheMaximumIsReportedOnce(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.max = 100
		s.load(task{wait: 5 * second, signalled: signalled})
		s.submit(1000)
		s.run(4 * second)
		assert.Len(t, s.made(Stalled), 1)
		s.run(5 * second)
		assert.Len(t, s.made(Stalled), 2, "progress in between makes it a new stall")
	})
}

func TestSystemCallsStopGrowthUntilTheyReturn(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.load(task{wait: 5 * second, signalled: signalled, syscall: true})
		s.submit(15_000)
		s.run(4 * second)
		assert.Equal(t, SyscallLimit, s.workers())
		assert.Zero(t, s.allowance+s.extra)
		assert.Len(t, s.made(Restraint), 1)

		s.run(16 * second)
		assert.EqualValues(t, 15_000, s.completed)
	})
}

func TestStarvationKeepsToTheGatePeriod(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.config.Adaptive = false
		s.load(task{wait: forever})
		s.submit(10_000)
		s.run(5*second + 100*ms)
		injections := s.made(Starvation)
		require.Len(t, injections, 10)
		assert.InDelta(t, 9*s.config.Period, injections[9].at-injections[0].at, float64(ms),
			"the task that an added worker starts is no progress")
	})
}
