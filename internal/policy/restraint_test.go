package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// query holds one of a database's ten slots, which serve 500 a second.
func query(signalled bool) task {
	return task{wait: 20 * ms, signalled: signalled, slots: &downstream{free: 10}}
}

// Noise now and then passes for a gain. fewMistakes is a pool two steps too
// large, where one with no restraint would reach the maximum.
const fewMistakes = 2500

func TestASaturatedDownstreamStopsGrowth(t *testing.T) {
	for name, offer := range map[string]func(*sim){
		"queued":   func(s *sim) { s.submit(5000) },
		"arriving": func(s *sim) { s.arrive(5000, 800) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
				s.load(query(signalled))
				offer(s)
				s.run(10100 * ms)
				assert.EqualValues(t, 5000, s.completed)
				assert.LessOrEqual(t, s.peak-s.procs, 598, "600 workers on two processors")
				assert.NotEmpty(t, s.made(Restraint))
			})
		})
	}
}

func TestNoiseDoesNotRatchetThePoolUp(t *testing.T) {
	for name, offer := range map[string]func(*sim){
		"queued":            func(s *sim) { s.submit(endless) },
		"a slight overload": func(s *sim) { s.arrive(endless, 550) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
				s.noisyLoad(query(signalled))
				offer(s)
				assert.InDelta(t, 500, s.run(time.Minute), 15)
				assert.Less(t, s.peak, fewMistakes)
			})
		})
	}
}

func TestQuickTasksAmongQueriesAreNoGain(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.mix(task{cpu: ms / 100}, query(signalled))
		s.submit(endless)
		s.run(8 * second)
		assert.Less(t, s.peak, fewMistakes)
	})
}

func TestAUselessStepIsUndone(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.load(query(false))
		s.submit(endless)
		s.run(3 * second)
		assert.Equal(t, s.procs+firstStep, s.running)
	})
}

func TestRestraintFindsNewCapacity(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		q := query(signalled)
		q.wait *= 10
		s.noisyLoad(q)
		s.submit(endless)
		s.run(30 * second)
		require.Less(t, s.peak, fewMistakes)

		q.slots.addSlots(1990)
		s.run(6 * second)
		assert.Greater(t, s.run(second), 9000.0)
		assert.Less(t, s.peak, 10_000)
	})
}

func TestRestraintDoesNotOutliveItsLoad(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		s.max = 5000
		q := query(signalled)
		q.wait /= 10
		s.load(q)
		s.submit(endless)
		s.run(2 * second)
		require.NotEmpty(t, s.made(Restraint))

		s.noisyLoad(task{wait: second, signalled: signalled})
		before := s.running + s.blocked
		s.run(2 * second)
		assert.GreaterOrEqual(t, s.running+s.blocked, before+3*firstStep/2)
	})
}

func TestADownstreamThatStopsAndRecovers(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
		q := query(signalled)
		s.noisyLoad(q)
		s.arrive(endless, 300)
		s.run(2 * second)

		q.slots.addSlots(-10)
		s.run(3 * second)
		assert.Less(t, s.queued, 200, "an outage looks like tasks that block for ever")

		q.slots.addSlots(10)
		s.run(8 * second)
		assert.Less(t, s.queued+s.running+s.blocked, 50)
	})
}

func TestCPUBoundWorkStaysAtTheMinimum(t *testing.T) {
	for name, hogs := range map[string]int{"alone": 0, "in a busy host": 1, "in a very busy host": 10} {
		t.Run(name, func(t *testing.T) {
			onEachMachine(t, func(t *testing.T, s *sim) {
				s.host = hogs * s.procs
				s.noisyLoad(task{cpu: 20 * ms})
				s.submit(endless)
				atMinimum := 0
				for range 200 {
					if s.run(100 * ms); s.running == s.procs {
						atMinimum++
					}
				}
				assert.Greater(t, atMinimum, 150)
				assert.LessOrEqual(t, s.peak, 4*s.procs)
				assert.Empty(t, s.made(Inferred))
				assert.LessOrEqual(t, len(s.made(Probe)), 15, "without backing off there would be 30")
			})
		})
	}
}

func TestProbesDoNotPileOnLongTasks(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.load(task{cpu: forever})
		s.submit(1000)
		s.run(time.Minute)
		assert.Len(t, s.made(Probe), 1)
	})
}

func TestIdleCPUsDoNotOverrideASmallMinimum(t *testing.T) {
	s := newSim(64, seed)
	s.min = 2
	s.load(task{cpu: ms})
	s.submit(endless)
	s.run(5 * second)
	assert.LessOrEqual(t, s.peak, 4*s.min)
}

func TestProbesFindWaitsInABusyHost(t *testing.T) {
	for name, noise := range map[string]int{"steady": 1, "noisy": 8} {
		t.Run(name, func(t *testing.T) {
			onEachMachine(t, func(t *testing.T, s *sim) {
				s.vary(func() { s.host = 2*s.procs + s.rand.IntN(noise) })
				s.load(task{wait: 100 * ms})
				s.submit(100 * s.procs)
				s.run(2500 * ms)
				assert.EqualValues(t, 100*s.procs, s.completed)
				assert.Equal(t, Probe, s.decisions[0].Reason)
				assert.GreaterOrEqual(t, s.decisions[0].at, s.config.Period)
			})
		})
	}
}

func TestProbesFindWaitsAboveALargeMinimum(t *testing.T) {
	s := newSim(2, seed)
	s.min, s.max, s.host = 64, 500, 2
	s.noisyLoad(task{wait: 50 * ms})
	s.submit(endless)
	s.run(2 * second)
	assert.Equal(t, s.max, s.running)
}

func TestThePoolFollowsChangesOfPhase(t *testing.T) {
	for name, hogs := range map[string]int{"alone": 0, "in a busy host": 1} {
		t.Run(name, func(t *testing.T) {
			onEachKindOfWait(t, func(t *testing.T, s *sim, signalled bool) {
				s.max = 500
				s.host = hogs * s.procs
				for range 3 {
					s.noisyLoad(task{wait: 200 * ms, signalled: signalled})
					s.submit(endless - s.queued)
					s.run(3 * second)
					assert.Equal(t, s.max, s.running+s.blocked)

					s.load(task{cpu: 4 * ms})
					s.run(3 * second)
					assert.LessOrEqual(t, s.running, 4*s.procs)
				}
			})
		})
	}
}

func TestShrinkingLeavesReplacementsForThoseThatStillWait(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.load(task{wait: forever})
		s.submit(100)
		s.run(100 * ms)
		s.load(task{cpu: 10 * ms})
		s.submit(endless)
		s.run(second)
		assert.InEpsilon(t, 100*s.procs, s.run(2*second), 0.05)
		assert.LessOrEqual(t, s.running-100, 6*s.procs)
	})
}

func TestAStaleEstimateOfTheHostIsDropped(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *sim) {
		s.max = 400
		s.host = s.procs
		s.load(task{wait: 50 * ms})
		s.submit(endless)
		s.run(2 * second)
		require.Equal(t, s.procs, s.state.cpu.host.busy)

		s.host = 0
		s.load(task{cpu: 20 * ms})
		s.run(10 * second)
		assert.Less(t, s.state.cpu.host.busy, (s.procs+3)/4)
	})
}

func TestAFailedProbeIsUndoneAtOnceAndTriedAgainInBoundedTime(t *testing.T) {
	s := newSim(2, seed)
	s.load(task{cpu: 4 * ms})
	s.submit(endless)
	s.run(2 * time.Minute)
	require.NotEmpty(t, s.made(Restraint))
	for _, d := range s.made(Restraint) {
		assert.Zero(t, d.Extra, "at %v", d.at)
	}
	var last time.Duration
	for _, d := range append(s.made(Probe), decision{at: s.now}) {
		assert.Less(t, d.at-last, 2*maxPeriods*s.config.Period, "at %v", d.at)
		last = d.at
	}
}
