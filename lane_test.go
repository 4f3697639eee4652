package gatepool_test

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestLaneKeepsToItsLimitAsThatChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(16))
		lane := mustLane(t, p, 4)
		release := occupy(t, p, 16)
		for range 1000 { // so that the slow tasks are taken in batches
			accepted(t, lane.Submit(func() {}))
		}
		var gauge crowdGauge
		for range 200 {
			accepted(t, lane.Submit(func() { gauge.during(func() { time.Sleep(time.Second) }) }))
		}
		release()
		elapse(time.Second / 2)
		assert.Equal(t, 4, gauge.takePeak())
		for _, limit := range []int{2, 9, 1, 3} {
			require.NoError(t, lane.SetLimit(limit))
			elapse(time.Second)
			assert.Equal(t, limit, gauge.takePeak())
			assert.Equal(t, limit, p.Stats().Running, "waiting tasks hold no worker")
		}
		require.NoError(t, lane.SetLimit(math.MaxInt))
	})
}

func TestLaneLimitHoldsUnderRacingChanges(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(8))
	lane := mustLane(t, p, 3)
	var gauge crowdGauge
	inParallel(4, func(int) {
		for n := range stress(5000) {
			accepted(t, lane.Submit(func() {
				gauge.during(runtime.Gosched)
				accepted(t, lane.SetLimit(1+n%3))
			}))
		}
	})
	mustIdle(t, lane)
	assert.LessOrEqual(t, gauge.takePeak(), 3)
}

// The slices are plain, so the race detector checks happens-before.
func TestSerialLanesKeepOrderAcrossWorkersPanicsAndGoexit(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(4), gatepool.WithQueueLimit(500), gatepool.WithPanicHandler(func(*gatepool.PanicError) {}))
	lane, keyed := mustLane(t, p, 1), mustKeyed[int](t, p, 1)
	n := stress(10_000)
	var orders [6][]int
	inParallel(len(orders), func(key int) {
		submit := lane.Submit
		if key > 0 {
			submit = func(fn func()) error { return keyed.Submit(key, fn) }
		}
		for i := range n {
			accepted(t, submit(func() {
				orders[key] = append(orders[key], i)
				switch i % 200 {
				case 50:
					panic("in a lane")
				case 150:
					runtime.Goexit()
				}
			}))
		}
	})
	mustIdle(t, lane)
	assert.Equal(t, countTo(n), orders[0])
	mustIdle(t, keyed)
	for _, order := range orders[1:] {
		assert.Equal(t, countTo(n), order)
	}
}

func TestLongLaneHoldsOnlyItsLimitOfWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 3
		p := newPool(t, gatepool.WithWorkers(16))
		lane, n, hold := mustLane(t, p, limit), stress(1_000_000), make(chan struct{})
		defer close(hold)
		task := func() { <-hold }
		for range n {
			accepted(t, lane.Submit(task))
		}
		synctest.Wait()
		stats := p.Stats()
		assert.Equal(t, limit, stats.Workers-stats.Idle)
		assert.Equal(t, n-limit, stats.Queued)
	})
}

func TestLongLaneDoesNotStarveAnother(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	long, short := mustLane(t, p, 2), mustLane(t, p, 1)
	release := occupy(t, p, 1)
	n := stress(1_000_000)
	ran, servedAt := 0, 0
	task := func() {
		if ran++; ran == n/2 {
			accepted(t, short.Submit(func() { servedAt = ran }))
		}
	}
	for range n {
		accepted(t, long.Submit(task))
	}
	assert.Equal(t, n, p.Stats().Queued)
	release()
	mustIdle(t, p)
	assert.InDelta(t, n/2, servedAt, 2000)
}

func TestAKeyOfSlowTasksTakesTurnsEvenAfterAKeyOfQuickOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		keyed, release := mustKeyed[string](t, p, 1), occupy(t, p, 1)
		for range 120 {
			accepted(t, keyed.Submit("quick", func() {}))
		}
		release()
		mustIdle(t, p)

		release, start := occupy(t, p, 1), time.Now()
		for range 100 {
			accepted(t, keyed.Submit("slow", func() { time.Sleep(time.Millisecond) }))
		}
		accepted(t, keyed.Submit("other", func() { assert.Equal(t, time.Millisecond, time.Since(start)) }))
		release()
		mustIdle(t, keyed)
	})
}

func TestKeysHaveALimitEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyed := mustKeyed[int](t, newPool(t, gatepool.WithWorkers(16)), 2)
		var gauges [3]crowdGauge
		start := time.Now()
		for i := range 30 {
			accepted(t, keyed.Submit(i%3, func() { gauges[i%3].during(func() { time.Sleep(time.Second) }) }))
		}
		mustIdle(t, keyed)
		assert.Equal(t, 5*time.Second, time.Since(start))
		for i := range gauges {
			assert.Equal(t, 2, gauges[i].takePeak())
		}
	})
}

func TestLaneWaitIdleConcernsOnlyItsOwnTasks(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	outer, inner, keyed := mustLane(t, p, 1), mustLane(t, p, 1), mustKeyed[int](t, p, 1)
	var steps []string
	accepted(t, outer.Submit(func() {
		accepted(t, p.Submit(func() { steps = append(steps, "unrelated") }))
		accepted(t, inner.Submit(func() {
			assert.ErrorIs(t, outer.WaitIdle(t.Context()), gatepool.ErrOwnTask, "beneath a task of that lane")
			steps = append(steps, "inner")
		}))
		accepted(t, keyed.Submit(1, func() {
			assert.ErrorIs(t, keyed.WaitIdle(t.Context()), gatepool.ErrOwnTask)
			steps = append(steps, "keyed")
		}))
		assert.NoError(t, inner.WaitIdle(context.Background()))
		assert.NoError(t, keyed.WaitIdle(t.Context()))
		steps = append(steps, "outer")
	}))
	mustIdle(t, p)
	assert.Equal(t, []string{"inner", "keyed", "outer", "unrelated"}, steps)

	occupy(t, p, 1)
	mustIdle(t, outer)
}

func TestAbortEndsAWaitForALane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		lane := mustLane(t, p, 1)
		occupy(t, p, 1)
		require.NoError(t, lane.Submit(mustNotRun(t)))
		idle := inBackground(func() error { return lane.WaitIdle(t.Context()) })
		assert.Empty(t, idle)
		assert.Equal(t, 1, p.Abort())
		assert.NoError(t, receive(t, idle))
	})
}

func TestBadLaneLimitIsAnErrorThatNamesIt(t *testing.T) {
	p := newPool(t)
	_, err := p.NewLane(0)
	assert.ErrorContains(t, err, "NewLane: the limit must be at least 1, not 0")
	_, err = gatepool.NewKeyed[int](p, -1)
	assert.ErrorContains(t, err, "NewKeyed: the limit must be at least 1, not -1")
	assert.ErrorContains(t, mustLane(t, p, 1).SetLimit(0), "Lane.SetLimit: the limit must be at least 1, not 0")
}

func TestKeyThatNoMapCanHoldIsRefused(t *testing.T) {
	keyed := mustKeyed[any](t, newPool(t), 1)
	for _, key := range []any{math.NaN(), []int{1}, [1]any{map[int]int{}}} {
		assert.ErrorContains(t, keyed.Submit(key, mustNotRun(t)), "is a NaN or is not comparable")
	}
	var ran atomic.Bool
	require.NoError(t, keyed.Submit(nil, func() { ran.Store(true) }))
	mustIdle(t, keyed)
	assert.True(t, ran.Load())
}

func TestHigherLaneLimitStartsTasksAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(8))
		lane, hold := mustLane(t, p, 1), make(chan struct{})
		defer close(hold)
		for range 10 {
			accepted(t, lane.Submit(func() { <-hold }))
		}
		synctest.Wait()
		require.NoError(t, lane.SetLimit(5))
		synctest.Wait()
		assert.Equal(t, 5, p.Stats().Running)
	})
}
