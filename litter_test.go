package gatepool_test

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// passFutures has one task of a full pool start n futures, and another run each
// by waiting for it, so that their tickets stay in the first one's deque. That
// task then calls then.
func passFutures(t *testing.T, p *gatepool.Pool, n int, each func(*gatepool.Future[int]), then func()) {
	futures, consumed := make(chan *gatepool.Future[int]), make(chan struct{})
	require.NoError(t, p.Submit(func() {
		for f := range futures {
			_, _ = f.Result()
			consumed <- struct{}{}
		}
	}))
	require.NoError(t, p.Submit(func() {
		defer close(futures)
		for range n {
			f := gatepool.Run(t.Context(), p, func(context.Context) (int, error) { return 0, nil })
			each(f)
			futures <- f
			<-consumed
		}
		then()
	}))
	require.NoError(t, p.WaitIdle(t.Context()))
}

func TestFuturesRunByAnotherTaskAreCollectable(t *testing.T) {
	var futures []weak.Pointer[gatepool.Future[int]]
	alive := 0
	passFutures(t, newPool(t, gatepool.WithWorkers(2)), 1000,
		func(f *gatepool.Future[int]) { futures = append(futures, weak.Make(f)) },
		func() {
			runtime.GC()
			for _, f := range futures {
				if f.Value() != nil {
					alive++
				}
			}
		})
	assert.Less(t, alive, 32)
}

func TestFuturesRunByAnotherTaskTakeNoRoom(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(2), gatepool.WithQueueLimit(2))
	passFutures(t, p, 5, func(*gatepool.Future[int]) {}, func() {
		assert.NoError(t, p.TrySubmit(func() {}))
		assert.NoError(t, p.TrySubmit(func() {}))
		assert.ErrorIs(t, p.TrySubmit(func() {}), gatepool.ErrFull)
	})
}

func TestJoinsThatStartFuturesLeaveTheHeapFlat(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	asTask(t, p, func() {
		var newer *gatepool.Future[int]
		start := func() { // on top of the join's ticket, which then stays in the deque
			newer = gatepool.Run(t.Context(), p, func(context.Context) (int, error) { return 0, nil })
		}
		start()
		before := liveHeap()
		for range 50_000 {
			older := newer
			p.Join(start, func() {})
			_, err := older.Result()
			accepted(t, err)
		}
		assert.Less(t, liveHeap()-before, 200e3)
	})
}
