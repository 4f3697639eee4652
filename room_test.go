package gatepool_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// newFullPool returns a pool whose one worker is held, and whose queue is full.
func newFullPool(t *testing.T) (p *gatepool.Pool, release func()) {
	p = newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
	release = occupy(t, p, 1)
	require.NoError(t, p.Submit(func() {}))
	return p, release
}

// inBackground starts a call, lets it get as far as it can, and returns where its
// error will arrive. It must be in a bubble.
func inBackground(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	synctest.Wait()
	return result
}

func mustNotRun(t *testing.T) func() {
	return func() { t.Error("a task ran that was refused or dropped") }
}

func TestEveryRouteCountsAgainstTheQueueLimit(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const limit = 100
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(limit))
		submit := r.open(t, p)
		for range 3 { // the room must come back whole
			release := occupy(t, p, 1)
			for range limit {
				require.NoError(t, submit(func() {}))
			}
			for _, try := range tryRoutes {
				assert.ErrorIs(t, try.open(t, p)(mustNotRun(t)), gatepool.ErrFull, try.name)
			}
			assert.Equal(t, limit, p.Stats().Queued)
			release()
			mustIdle(t, p)
		}
		assert.EqualValues(t, 3*len(tryRoutes), p.Stats().Rejected)
	})
}

func TestRoomIsFreedAsEachTaskStarts(t *testing.T) {
	onRoutesInBubble(t, waitingRoutes, func(t *testing.T, r submitRoute) {
		const limit = 50
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(limit))
		submit := r.open(t, p)
		step := make(chan struct{})
		var admitted atomic.Int32
		go func() {
			for range 4 * limit {
				accepted(t, submit(func() { <-step }))
				admitted.Add(1)
			}
		}()
		for started := 1; started <= 3*limit; started++ { // most are inside a batch
			elapse(time.Millisecond)
			assert.EqualValues(t, started+limit, admitted.Load())
			step <- struct{}{}
		}
		close(step)
	})
}

func TestOutsidersWaitForRoomInTurn(t *testing.T) {
	onRoutesInBubble(t, waitingRoutes, func(t *testing.T, r submitRoute) {
		p, release := newFullPool(t)
		submit := r.open(t, p)
		var order []int
		var results []<-chan error
		for i := range 20 {
			results = append(results, inBackground(func() error { return submit(func() { order = append(order, i) }) }))
			assert.Empty(t, results[i], "it did not wait")
		}
		assert.Equal(t, 1, p.Stats().Queued)
		release()
		for _, result := range results {
			assert.NoError(t, receive(t, result))
		}
		mustIdle(t, p)
		assert.Equal(t, countTo(20), order)
		assert.Zero(t, p.Stats().Rejected)
	})
}

func TestWaitForRoomEndsWithItsContextAndPassesTheTurnOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := newFullPool(t)
		cause := errors.New("out of patience")
		ctx, cancel := context.WithCancelCause(t.Context())
		var quitters []<-chan error
		for _, call := range contextCalls(t, p, func(context.Context) { mustNotRun(t)() }) {
			quitters = append(quitters, inBackground(func() error { return call(ctx) }))
		}
		last := inBackground(func() error { return p.Submit(func() {}) })

		cancel(cause)
		for _, result := range quitters {
			assert.Equal(t, cause, receive(t, result))
		}
		release()
		assert.NoError(t, receive(t, last))
	})
}

func TestWaitForRoomInAnotherPoolIsSignalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		callers := newPool(t, gatepool.WithWorkers(2))
		full, release := newFullPool(t)
		for range 2 { // the first in line waits in another way than the rest
			accepted(t, callers.Submit(func() { accepted(t, full.Submit(func() {})) }))
		}
		synctest.Wait()
		assert.Equal(t, 2, callers.Stats().Blocked)
		release()
		mustIdle(t, callers)
	})
}

func TestOwnTrySubmitIsRefusedAtTheLimit(t *testing.T) {
	onRoutes(t, tryRoutes, func(t *testing.T, r submitRoute) {
		const limit = 40
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(limit))
		submit := r.open(t, p)
		asTask(t, p, func() {
			for range limit {
				accepted(t, submit(func() {}))
			}
			assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrFull)
		})
		assert.EqualValues(t, 1, p.Stats().Rejected)
	})
}

func TestOwnSubmissionsTakeNoRoomFromOutsiders(t *testing.T) {
	onRoutes(t, waitingRoutes, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		submit := r.open(t, p)
		asTask(t, p, func() {
			for range 10 {
				accepted(t, submit(func() {}))
			}
			inParallel(1, func(int) {
				assert.NoError(t, p.TrySubmit(func() {}))
				assert.ErrorIs(t, p.TrySubmit(mustNotRun(t)), gatepool.ErrFull)
			})
		})
	})
}

func TestNewcomerDoesNotTakeTheRoomThatAnotherWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		for range 20 { // the waiter may wake before the newcomer comes, or after
			release, cancel := occupy(t, p, 1), mustDelay(t, p, time.Hour, mustNotRun(t))
			waiter := inBackground(func() error { return p.Submit(func() {}) })
			cancel()
			assert.ErrorIs(t, p.TrySubmit(mustNotRun(t)), gatepool.ErrFull)
			release()
			require.NoError(t, receive(t, waiter))
			mustIdle(t, p)
		}
	})
}

func TestOwnTrySubmitToALaneCountsOutsidersTasks(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(2))
	lane := mustLane(t, p, 1)
	asTask(t, p, func() {
		inParallel(1, func(int) { accepted(t, lane.Submit(func() {})) })
		assert.NoError(t, lane.TrySubmit(func() {}))
		assert.ErrorIs(t, lane.TrySubmit(mustNotRun(t)), gatepool.ErrFull)
	})
}

func TestDequesShareOneCeiling(t *testing.T) {
	const ceiling = 100_000
	p := newPool(t, gatepool.WithWorkers(2))
	gatepool.LowerCeiling(p, ceiling)
	started, turn, filled, hold := make(chan struct{}), make(chan struct{}), make(chan int), make(chan struct{})
	defer close(hold)
	for range 2 {
		accepted(t, p.Submit(func() {
			started <- struct{}{}
			<-turn
			n := 0
			for p.Submit(func() {}) == nil {
				n++
			}
			filled <- n
			<-hold
		}))
		receive(t, started)
	}
	turn <- struct{}{}
	assert.Equal(t, ceiling, receive(t, filled))
	turn <- struct{}{}
	assert.Less(t, receive(t, filled), ceiling, "it is refused when the deques are next added up")
}
