package gatepool_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// The counters are plain, so the race detector also checks that a submission
// happens before its task, and the task before WaitIdle returns.
func TestAcceptedTaskRunsExactlyOnce(t *testing.T) {
	onRoutes(t, everyRoute, func(t *testing.T, r submitRoute) {
		const producers = 4
		each := stress(4000)
		p := newPool(t, gatepool.WithWorkers(4))
		submit := r.open(t, p)
		runs := make([]int, 2*producers*each)
		inParallel(producers, func(producer int) {
			for i := range each {
				parent := 2 * (producer*each + i)
				runs[parent] = 10
				accepted(t, submit(func() {
					runs[parent]++
					runs[parent+1] = 10
					accepted(t, submit(func() { runs[parent+1]++ }))
				}))
			}
		})
		mustIdle(t, p)
		assert.Equal(t, []int{11}, slices.Compact(slices.Clone(runs)))
		assert.EqualValues(t, len(runs), p.Stats().Completed)
	})
}

func TestSubmissionNeverRunsTheTaskOnTheCaller(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		submit := r.open(t, p)
		for _, caller := range []func(func()){func(fn func()) { fn() }, func(fn func()) { asTask(t, p, fn) }} {
			caller(func() {
				returned := make(chan struct{})
				accepted(t, submit(func() { <-returned }))
				close(returned)
			})
			mustIdle(t, p)
		}
		assert.EqualValues(t, 3, p.Stats().Completed)
	})
}

func TestQueueUserWorkItemPassesItsState(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	var got []any
	require.NoError(t, errors.Join(
		gatepool.QueueUserWorkItem(p, func(n int) { got = append(got, n) }, 7),
		gatepool.QueueUserWorkItem(p, func(n *int) { got = append(got, n) }, nil),
		gatepool.QueueUserWorkItem(p, func(err error) { got = append(got, err) }, nil),
		gatepool.QueueUserWorkItem(p, func(err error) { got = append(got, err) }, gatepool.ErrFull),
	))
	mustIdle(t, p)
	assert.Equal(t, []any{7, (*int)(nil), nil, gatepool.ErrFull}, got)
}

func TestOneWorkerStartsOutsideSubmissionsInOrder(t *testing.T) {
	for name, limit := range map[string]int{"ample room": 1 << 20, "little room": 5} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(limit))
			var submits []submitFunc
			for _, r := range routesNamed("Submit", "SubmitContext", "QueueUserWorkItem") {
				submits = append(submits, r.open(t, p))
			}
			// The other kinds of task break up batches, and bring on turns.
			var noise []submitFunc
			for _, r := range queueRoutes {
				noise = append(noise, r.open(t, p))
			}
			n := stress(50_000)
			var order []int
			for i := range n {
				accepted(t, submits[i/7%len(submits)](func() {
					order = append(order, i)
					if i%13 == 0 {
						gatepool.Block(func() { accepted(t, noise[i%len(noise)](func() {})) })
					}
				}))
			}
			mustIdle(t, p)
			assert.Equal(t, countTo(n), order)
		})
	}
}

func TestOwnSubmissionsStartNewestFirst(t *testing.T) {
	onRoutes(t, routesNamed("Submit", "TrySubmit", "SubmitContext"), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		var order []int
		asTask(t, p, func() {
			for i := range 500 {
				accepted(t, submit(func() { order = append(order, i) }))
			}
		})
		mustIdle(t, p)
		slices.Reverse(order)
		assert.Equal(t, countTo(500), order)
	})
}

func TestQueueUserWorkItemFromATaskJoinsTheGlobalQueue(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	var order []int
	asTask(t, p, func() {
		for i := range 500 {
			accepted(t, gatepool.QueueUserWorkItem(p, func(i int) { order = append(order, i) }, i))
		}
	})
	mustIdle(t, p)
	assert.Equal(t, countTo(500), order)
}

func TestThiefTakesTheOldestTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		freeThief := occupy(t, p, 1)
		asTask(t, p, func() {
			started := make(chan int, 10)
			for i := range cap(started) {
				accepted(t, p.Submit(func() { started <- i }))
			}
			freeThief()
			assert.Equal(t, 0, <-started)
			synctest.Wait()
		})
		assert.EqualValues(t, 10, p.Stats().Stolen)
	})
}

func TestOthersAreOutsiders(t *testing.T) {
	p, other := newPool(t, gatepool.WithWorkers(1)), newPool(t)
	var order []int
	submitAll := func(from int) {
		for i := from; i < from+10; i++ {
			accepted(t, p.Submit(func() { order = append(order, i) }))
		}
	}
	asTask(t, p, func() { inParallel(1, func(int) { submitAll(0) }) }) // a goroutine that a task starts
	asTask(t, other, func() {                                          // a task of another pool
		submitAll(10)
		assert.NoError(t, p.WaitIdle(context.Background()))
	})
	assert.Equal(t, countTo(20), order)
}

func TestEndlessTasksStarveNobody(t *testing.T) {
	// The slowest case is the old end of a deque, behind urgent tasks.
	const patience = 200_000
	victims := routesNamed("Submit", "SubmitUrgent", "QueueUserWorkItem", "Lane.Submit")
	onRoutes(t, victims, func(t *testing.T, hog submitRoute) {
		onRoutes(t, victims, func(t *testing.T, victim submitRoute) {
			p := newPool(t, gatepool.WithWorkers(1))
			submitHog, submitVictim := hog.open(t, p), victim.open(t, p)
			var turns int
			var served bool
			var again func()
			again = func() {
				if turns++; turns == 100 {
					accepted(t, submitVictim(func() { served = true }))
				}
				if !served && turns < patience {
					accepted(t, submitHog(again))
				}
			}
			require.NoError(t, submitHog(again))
			mustIdle(t, p)
			assert.Less(t, turns, patience)
		})
	})
}

func TestEndlessTaskDoesNotStarveAStuckWorkersDeque(t *testing.T) {
	const patience = 10_000
	p := newPool(t, gatepool.WithWorkers(2))
	var turns int
	var served bool
	running, queued, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var again func()
	again = func() {
		if turns++; served || turns == patience {
			close(done)
			return
		}
		accepted(t, p.Submit(again))
	}
	require.NoError(t, p.Submit(func() {
		close(running)
		<-queued
		again()
	}))
	receive(t, running)
	asTask(t, p, func() {
		accepted(t, p.Submit(func() { served = true }))
		close(queued)
		<-done
	})
	assert.Less(t, turns, patience)
}

func TestSpawnTreeIsWalkedDepthFirst(t *testing.T) {
	const depth = 14
	p := newPool(t, gatepool.WithWorkers(1))
	var waiting, most int
	var spawn func(level int)
	spawn = func(level int) {
		for i := 0; i < 2 && level < depth; i++ {
			waiting++
			accepted(t, p.Submit(func() {
				waiting--
				spawn(level + 1)
			}))
		}
		most = max(most, waiting)
	}
	asTask(t, p, func() { spawn(0) })
	mustIdle(t, p)
	assert.Less(t, most, 1<<depth/32, "breadth first would hold all %d leaves", 1<<depth)
}

func TestMaximumIsHardOnAColdPool(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithMinWorkers(1), gatepool.WithMaxWorkers(3))
		submit := r.open(t, p)
		var gauge crowdGauge
		inParallel(64, func(i int) {
			wait := func() { time.Sleep(500 * time.Millisecond) }
			accepted(t, submit(func() {
				if i%2 == 0 {
					gauge.during(wait)
				} else {
					gauge.during(func() { gatepool.Block(wait) })
				}
				assert.LessOrEqual(t, p.Stats().Workers, 3)
			}))
		})
		mustIdle(t, p)
		assert.Equal(t, 3, gauge.takePeak())
	})
}

func TestMaximumHoldsWhileTheLimitsChange(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(3), gatepool.WithBlockingDelay(0))
	var gauge crowdGauge
	inParallel(len(everyRoute), func(i int) {
		submit := everyRoute[i].open(t, p)
		for n := range stress(2000) {
			accepted(t, submit(func() {
				gauge.during(func() { gatepool.Block(runtime.Gosched) })
				accepted(t, p.SetWorkerLimits(1, 1+n%3))
			}))
		}
	})
	mustIdle(t, p)
	assert.LessOrEqual(t, gauge.takePeak(), 3)
}

func TestNewLimitsTakeEffectAsTasksEnd(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(8))
		submit := r.open(t, p)
		var gauge crowdGauge
		asTask(t, p, func() { // so that a worker may retire with tasks in its deque
			for range 50 {
				accepted(t, submit(func() { gauge.during(func() { time.Sleep(time.Second) }) }))
			}
		})
		elapse(time.Second / 2)
		assert.Equal(t, 8, gauge.takePeak())

		for _, n := range []int{2, 5, 1} {
			require.NoError(t, p.SetWorkerLimits(n, n))
			elapse(time.Second)
			gauge.takePeak()
			elapse(time.Second)
			assert.Equal(t, n, gauge.takePeak())
			assert.Equal(t, n, p.Stats().Workers)
		}
	})
}

func TestLowerMaximumRetiresIdleWorkersAtOnce(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(6))
	occupy(t, p, 6)()
	mustIdle(t, p)
	require.NoError(t, p.SetWorkerLimits(1, 2))
	assert.Equal(t, 2, p.Stats().Workers)
}

func TestWaitIdleWaitsForDescendantsAndLeavesThePoolOpen(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t)
		submit := r.open(t, p)
		var left atomic.Int32
		var chain func()
		chain = func() {
			gatepool.Block(func() { time.Sleep(time.Second) })
			if left.Add(-1) > 0 {
				accepted(t, submit(chain))
			}
		}
		for range 2 {
			left.Store(5)
			require.NoError(t, submit(chain))
			inParallel(3, func(int) {
				assert.NoError(t, p.WaitIdle(context.Background()))
				assert.Zero(t, left.Load())
			})
		}
	})
}

func TestWaitIdleGivesUpWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		occupy(t, p, 1)
		cause := errors.New("out of patience")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		assert.Equal(t, cause, p.WaitIdle(ctx))
	})
}

func TestWaitIdleFromATaskLeavesThePoolOpen(t *testing.T) {
	p := newPool(t)
	asTask(t, p, func() { assert.ErrorIs(t, p.WaitIdle(context.Background()), gatepool.ErrOwnTask) })
	assert.NoError(t, p.Submit(func() {}))
}

func TestDefaultPoolIsSharedAndCannotBeClosed(t *testing.T) {
	// In a process of its own, since its workers outlive the test.
	out, err := inChildProcess(t, func() {
		p := gatepool.Default()
		assert.Same(t, p, gatepool.Default())
		assert.Equal(t, "default", p.Name())

		var wg sync.WaitGroup
		wg.Add(1)
		_, err := p.SubmitAfter(time.Millisecond, wg.Done)
		require.NoError(t, err)
		assert.Zero(t, p.Abort())
		assert.ErrorContains(t, p.Close(), "default pool")
		assert.NoError(t, p.Context().Err())
		wg.Wait()
		asTask(t, p, func() {})
	})
	assert.NoError(t, err, out)
}

func TestTurnsAtTheOldEndGoRoundTheDeques(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		listed, stranded, hold := make(chan struct{}), make(chan struct{}), make(chan struct{})
		defer close(hold)
		const links = 10_000
		ran, servedAt := 0, links
		var link func()
		link = func() {
			if ran++; ran < links {
				accepted(t, p.Submit(link))
			}
		}
		accepted(t, p.Submit(func() {
			<-listed
			accepted(t, p.Submit(func() { servedAt = ran }))
			close(stranded)
			<-hold
		}))
		synctest.Wait()
		asTask(t, p, func() { // its deque is first in line, and is never empty on a turn
			link()
			close(listed)
			<-stranded
		})
		synctest.Wait()
		assert.Less(t, servedAt, links/2)
	})
}
