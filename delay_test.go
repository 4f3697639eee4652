package gatepool_test

import (
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func mustDelay(t *testing.T, p *gatepool.Pool, d time.Duration, fn func()) (cancel func() bool) {
	t.Helper()
	cancel, err := p.SubmitAfter(d, fn)
	require.NoError(t, err)
	return cancel
}

func TestDelayedTasksStartWhenDueAndTheDrainWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		start := time.Now()
		var order []int
		delays := []time.Duration{time.Hour, time.Second, time.Minute, time.Second, time.Second}
		for i, d := range delays {
			mustDelay(t, p, d, func() {
				assert.Equal(t, d, time.Since(start))
				order = append(order, i)
			})
		}
		assert.Equal(t, gatepool.Stats{Queued: 5, Submitted: 5}, p.Stats(), "they hold no worker")
		require.NoError(t, p.Close())
		assert.Equal(t, []int{1, 3, 4, 2, 0}, order)
	})
}

func TestExtremeDelaysDoNotWrap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		elapse(time.Second)
		never, now := mustDelay(t, p, math.MaxInt64, mustNotRun(t)), mustDelay(t, p, math.MinInt64, func() {})
		synctest.Wait()
		assert.False(t, now(), "it has run")
		assert.True(t, never())
	})
}

func TestCancelDropsADelayedTaskAndFreesItsRoom(t *testing.T) {
	for name, waited := range map[string]time.Duration{"on its timer": 0, "in the queue": time.Minute} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
				occupy(t, p, 1)
				cancel := mustDelay(t, p, time.Second, mustNotRun(t))
				elapse(waited)
				next := inBackground(func() error { return p.Submit(func() {}) })
				assert.Empty(t, next)
				assert.True(t, cancel())
				assert.False(t, cancel())
				assert.NoError(t, receive(t, next))
				assert.EqualValues(t, 1, p.Stats().Dropped)
			})
		})
	}
}

func TestCancelOfTheLastDelayedTaskCompletesTheDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		cancel := mustDelay(t, p, time.Hour, mustNotRun(t))
		closed := inBackground(p.Close)
		assert.True(t, cancel())
		assert.NoError(t, receive(t, closed))

		cancel, err := p.SubmitAfter(0, mustNotRun(t))
		assert.ErrorIs(t, err, gatepool.ErrClosed)
		assert.False(t, cancel())
	})
}

func TestDelayedTaskRunsOrIsCancelledNeverBoth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		var outcomes atomic.Int64
		n := stress(5000)
		for range n {
			cancel := mustDelay(t, p, time.Millisecond, func() { outcomes.Add(1) })
			time.Sleep(time.Millisecond) // ends at the very instant when the task is due
			if cancel() {
				outcomes.Add(1)
			}
		}
		mustIdle(t, p)
		assert.EqualValues(t, n, outcomes.Load())
	})
}

func TestUrgentTasksOvertakeEveryBacklogInOrder(t *testing.T) {
	onRoutesInBubble(t, routesNamed("Submit", "SubmitAfter0", "Lane.Submit", "Keyed.Submit"), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		for _, caller := range []func(func()){func(fn func()) { fn() }, func(fn func()) { asTask(t, p, fn) }} {
			const middle = 400 // of a batch
			ran, queued := 0, make(chan struct{})
			var order []int
			task := func() {
				<-queued
				ran++
				for i := 0; ran == middle && i < 10; i++ {
					accepted(t, p.SubmitUrgent(func() {
						assert.Equal(t, middle, ran)
						order = append(order, i)
					}))
				}
			}
			caller(func() {
				for range 1000 {
					accepted(t, submit(task))
				}
				close(queued)
			})
			mustIdle(t, p)
			assert.Equal(t, countTo(10), order)
		}
	})
}

func TestCancelledTasksDoNotPileUpInAStuckQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		release := occupy(t, p, 1)
		before := liveHeap()
		var order []int
		for i := range 10 {
			accepted(t, p.Submit(func() { order = append(order, i) }))
			for range 2000 {
				require.True(t, mustDelay(t, p, 0, mustNotRun(t))())
			}
		}
		assert.Less(t, liveHeap()-before, 300e3)
		release()
		mustIdle(t, p)
		assert.Equal(t, countTo(10), order, "the tasks between them")
	})
}

func TestLongestDelayHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		elapse(time.Second)
		defer mustDelay(t, p, math.MaxInt64, mustNotRun(t))()
		mustDelay(t, p, time.Second, func() {})
		elapse(time.Second)
		assert.EqualValues(t, 1, p.Stats().Completed)
	})
}
