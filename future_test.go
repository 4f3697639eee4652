package gatepool_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/petermattis/goid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func returnSeven(context.Context) (int, error) { return 7, nil }

func TestFutureGivesEveryWaiterBothResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(4))
		f := gatepool.Run(context.Background(), p, func(context.Context) (int, error) {
			time.Sleep(time.Second)
			return 7, errAwaited
		})
		var waiters sync.WaitGroup
		wait := func() {
			defer waiters.Done()
			value, err := f.Result()
			assert.Equal(t, 7, value)
			assert.Equal(t, errAwaited, err)
		}
		for range 100 {
			waiters.Add(2)
			go wait()
			require.NoError(t, p.Submit(wait))
		}
		waiters.Wait()
	})
}

func TestFutureDoneClosesWhenTheOutcomeIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		start := time.Now()
		f := runFunc(context.Background(), p, func() { time.Sleep(time.Second) })
		done := f.Done()
		receive(t, done)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, done, f.Done())

		late := runFunc(context.Background(), p, func() {})
		synctest.Wait()
		receive(t, late.Done())
		receive(t, runFunc(givenUp(), p, func() {}).Done())
	})
}

func TestFutureDoneRacingTheEndIsClosed(t *testing.T) {
	p := newPool(t)
	for range 5000 {
		receive(t, gatepool.Run(context.Background(), p, returnSeven).Done())
	}
}

func TestRunRefusesAnEndedContextWithItsCause(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		before := p.Stats().Submitted
		_, err := runFunc(givenUp(), p, func() { t.Error("it ran") }).Result()
		assert.Equal(t, errGaveUp, err)
		assert.Equal(t, before, p.Stats().Submitted)
	})
}

func TestRunNeverRunsTheTaskOnTheCaller(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	callInTask(t, p, func() {
		ran := false
		f := runFunc(context.Background(), p, func() { ran = true })
		assert.False(t, ran)
		_, _ = f.Result()
		assert.True(t, ran)
	})
}

func TestFutureWaitGivesUpAndTheTaskGoesOn(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		start := time.Now()
		f := gatepool.Run(context.Background(), p, func(context.Context) (int, error) {
			time.Sleep(10 * time.Second)
			return 7, nil
		})
		value, err := f.Wait(givingUpAfter(t, time.Second))
		assert.Zero(t, value)
		assert.Equal(t, errGaveUp, err)
		assert.Equal(t, time.Second, time.Since(start))

		_, _ = f.Result()
		value, err = f.Wait(givenUp())
		assert.Equal(t, 7, value, "a ready outcome wins over an ended context")
		assert.NoError(t, err)
	}, gatepool.WithMinWorkers(1))
}

func TestFutureWaitOverrunsItsContextWhenNoWorkerCanBeHad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		callInTask(t, p, func() {
			start := time.Now()
			f := runFunc(context.Background(), p, func() { time.Sleep(10 * time.Second) })
			_, err := f.Wait(givenUp())
			assert.Equal(t, errGaveUp, err, "an ended context starts nothing")
			_, err = f.Wait(givingUpAfter(t, time.Second))
			assert.NoError(t, err)
			assert.Equal(t, 10*time.Second, time.Since(start))
		})
	})
}

func TestFutureWaitHelpsOnceTheWorkersRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithMinWorkers(1), gatepool.WithGrowth(gatepool.OneByOne),
			gatepool.WithBlockingDelay(time.Hour), gatepool.WithGatePeriod(time.Hour))
		hold := make(chan struct{})
		defer close(hold)
		require.NoError(t, p.Submit(func() { gatepool.Block(func() { <-hold }) }))
		waiter := runFunc(context.Background(), p, func() { // on the worker of the gate's first step
			self := goid.Get()
			_, err := runFunc(context.Background(), p, func() { assert.Equal(t, self, goid.Get()) }).Wait(t.Context())
			assert.NoError(t, err)
		})
		time.Sleep(time.Second)
		require.Equal(t, 2, p.Stats().Blocked, "the waiter hopes for the gate's next step")
		require.NoError(t, p.SetWorkerLimits(1, 2))
		receive(t, waiter.Done())
	})
}

func TestResultRunsItsTaskWhereverThatIsQueued(t *testing.T) {
	runBubbled(t, "global queue", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		futures := make(chan *gatepool.Future[int])
		require.NoError(t, p.Submit(func() {
			for f := range futures {
				_, _ = f.Result()
			}
		}))
		defer close(futures)
		for range 1000 { // each must give its room back
			f := gatepool.Run(context.Background(), p, returnSeven)
			futures <- f
			receive(t, f.Done())
		}
	})
	runBubbled(t, "another worker's deque", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		futures := make(chan *gatepool.Future[int])
		require.NoError(t, p.Submit(func() { _, _ = (<-futures).Result() }))
		synctest.Wait()
		callInTask(t, p, func() {
			f := gatepool.Run(context.Background(), p, returnSeven)
			futures <- f
			<-f.Done()
		})
	})
	runBubbled(t, "the old end of its own deque", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		callInTask(t, p, func() {
			var order []int
			var futures []*gatepool.Future[struct{}]
			for i := range 100 {
				futures = append(futures, runFunc(context.Background(), p, func() { order = append(order, i) }))
			}
			for i, f := range futures {
				_, _ = f.Result()
				assert.Equal(t, []int{i}, order[i:])
			}
		})
	})
}

func TestAbortCountsTheFuturesThatItDrops(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	callInTask(t, p, func() {
		var futures []*gatepool.Future[int]
		for range 10 {
			futures = append(futures, gatepool.Run(context.Background(), p, returnSeven))
		}
		_, _ = futures[0].Result() // its ticket stays behind the others
		assert.Equal(t, 9, p.Stats().Queued)
		assert.Equal(t, 9, p.Abort())
		for _, f := range futures[1:] {
			_, err := f.Result()
			assert.Equal(t, gatepool.ErrClosed, err)
		}
		value, err := futures[0].Result()
		assert.Equal(t, 7, value)
		assert.NoError(t, err)
	})
}
