package gatepool_test

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestStatsStaySaneUnderLoad(t *testing.T) {
	p := newPool(t, gatepool.WithMinWorkers(3), gatepool.WithMaxWorkers(6), gatepool.WithQueueLimit(1000),
		gatepool.WithIdleTimeout(time.Microsecond), gatepool.WithPanicHandler(func(*gatepool.PanicError) {}))
	each := stress(5000)
	go func() {
		inParallel(len(waitingRoutes), func(i int) {
			submit := waitingRoutes[i].open(t, p)
			for n := range each {
				accepted(t, submit(func() {
					accepted(t, submit(func() {}))
					switch n % 500 {
					case 1:
						panic("counted")
					case 2:
						runtime.Goexit()
					case 3:
						gatepool.Block(runtime.Gosched)
					}
				}))
			}
		})
		assert.NoError(t, p.Close())
	}()

	var last gatepool.Stats
	for done := false; !done; runtime.Gosched() {
		done = p.Context().Err() != nil
		s := p.Stats()
		inFlight := int64(s.Submitted-s.Completed-s.Dropped) - int64(s.Queued)
		if min(s.Running, s.Blocked, s.Idle, s.Queued) < 0 || s.Workers != s.Running+s.Blocked+s.Idle || s.Workers > 6 ||
			inFlight < 0 || s.Panicked > s.Completed ||
			s.Submitted < last.Submitted || s.Completed < last.Completed || s.Panicked < last.Panicked || s.Stolen < last.Stolen {
			assert.Failf(t, "impossible snapshot", "%+v after %+v", s, last)
			receive(t, p.Context().Done())
			return
		}
		last = s
	}
	assert.EqualValues(t, 2*each*len(waitingRoutes), last.Completed)
	assert.EqualValues(t, 2*each/500*len(waitingRoutes), last.Panicked)
}

func TestStatsAreExactWhileTasksAreHeld(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const n = 200
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		step := make(chan struct{})
		defer close(step)
		offer := func() {
			for range n / 2 {
				accepted(t, submit(func() { <-step }))
			}
		}
		asTask(t, p, offer)
		offer()
		for ended := range n {
			elapse(time.Millisecond)
			want := gatepool.Stats{Workers: 1, Running: 1, Queued: n - ended - 1, Submitted: n + 1, Completed: uint64(ended + 1)}
			require.Equal(t, want, p.Stats())
			step <- struct{}{}
		}
	})
}

func TestStatsCountEachStateOfWorkerAndOutliveThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(6))
		occupy(t, p, 6)()
		release := occupy(t, p, 1)
		for range 2 {
			accepted(t, p.Submit(func() { gatepool.Block(func() { time.Sleep(time.Second) }) }))
		}
		synctest.Wait()
		assert.Equal(t, gatepool.Stats{Workers: 6, Running: 1, Blocked: 2, Idle: 3, Submitted: 9, Completed: 6}, p.Stats())
		release()
		elapse(time.Hour)
		assert.Equal(t, gatepool.Stats{Submitted: 9, Completed: 9}, p.Stats())
	})
}

func TestStatsAreExactInTheMiddleOfABatch(t *testing.T) {
	onRoutesInBubble(t, routesNamed("Submit", "Lane.Submit"), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		submit, release, hold := r.open(t, p), occupy(t, p, 1), make(chan struct{})
		defer close(hold)
		for i := range 1000 {
			accepted(t, submit(func() {
				if i == 400 {
					<-hold
				}
			}))
		}
		release()
		synctest.Wait()
		assert.Equal(t, gatepool.Stats{Workers: 1, Running: 1, Queued: 599, Submitted: 1001, Completed: 401}, p.Stats())
	})
}

func TestStolenCountsOnlyTasksThatChangeWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 5000 // enough for a worker to take turns at its own old end
		p := newPool(t, gatepool.WithWorkers(1))
		spawn := func() {
			for range n {
				accepted(t, p.Submit(func() {}))
			}
		}
		asTask(t, p, spawn)
		mustIdle(t, p)
		assert.Zero(t, p.Stats().Stolen)

		require.NoError(t, p.SetWorkerLimits(2, 2))
		asTask(t, p, func() {
			spawn()
			time.Sleep(time.Second)
		})
		assert.EqualValues(t, n, p.Stats().Stolen)
	})
}
