package gatepool_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/petermattis/goid"
	"github.com/stretchr/testify/assert"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

// endlessInput yields 0, 1, 2 and so on, and counts them in read.
func endlessInput(read *int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; ; i++ {
			if *read++; !yield(i) {
				return
			}
		}
	}
}

func echoItem(_ context.Context, i int) (int, error) { return i, nil }

// drainStream returns the results before the first error, and that error, which
// must be the last thing yielded.
func drainStream(t *testing.T, stream iter.Seq2[int, error]) (results []int, last error) {
	for result, err := range stream {
		assert.NoError(t, last, "the stream went on")
		if last = err; err == nil {
			results = append(results, result)
		}
	}
	return results, last
}

func TestStreamKeepsInputOrderWhenItemsFinishInReverse(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		stream := gatepool.Stream(context.Background(), p, slices.Values(indicesTo(20)), finishInReverse)
		for range 2 { // it can be ranged over as often as its input
			start := time.Now()
			results, err := drainStream(t, stream)
			assert.NoError(t, err)
			assert.Equal(t, indicesTo(20), results)
			assert.Equal(t, time.Second, time.Since(start))
		}
	}, gatepool.WithWorkers(21))
}

func TestStreamFinishesThroughTheSmallestPool(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		for _, n := range []int{0, 1, 1000} {
			results, err := drainStream(t, gatepool.Stream(t.Context(), p, slices.Values(indicesTo(n)), echoItem))
			assert.NoError(t, err)
			assert.True(t, slices.Equal(indicesTo(n), results))
		}
	}, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
}

func TestStreamGoesOnAfterAnItemFails(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		var got []string
		for result, err := range gatepool.Stream(context.Background(), p, slices.Values(indicesTo(5)), func(_ context.Context, i int) (int, error) {
			if i == 3 {
				panic(i)
			}
			return i, map[int]error{0: gatepool.ErrClosed, 1: context.Canceled}[i] // the item's own, not the stream's
		}) {
			got = append(got, fmt.Sprint(result, " ", err))
		}
		assert.Equal(t, []string{"0 gatepool: pool is closed", "1 context canceled", "2 <nil>", "0 gatepool: panic in task: 3", "4 <nil>"}, got)
	}, ignorePanics)
}

func TestStreamReadsItsInputOnTheConsumersGoroutine(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		var reader int64
		stream := gatepool.Stream(context.Background(), p, func(func(int) bool) { reader = goid.Get() }, echoItem)
		assert.Zero(t, reader, "nothing happens before the range")
		_, _ = drainStream(t, stream)
		assert.Equal(t, goid.Get(), reader)
	})
}

func TestStreamReadsABoundedWindowPastASlowItem(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		for window, opts := range map[int][]gatepool.LoopOption{256: nil, 1: {gatepool.Limit(1)}, 1000: {gatepool.Limit(1000)}} {
			read := 0
			for _, err := range gatepool.Stream(context.Background(), p, endlessInput(&read), func(_ context.Context, i int) (int, error) {
				if i == 0 {
					time.Sleep(time.Second)
				}
				return i, nil
			}, opts...) {
				assert.NoError(t, err)
				break
			}
			assert.Equal(t, window, read)
		}
	}, gatepool.WithWorkers(4))
}

func TestStreamLimitBoundsItsRunningItems(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		var c crowd
		results, err := drainStream(t, gatepool.Stream(context.Background(), p, slices.Values(indicesTo(12)),
			func(_ context.Context, i int) (int, error) { c.stay(time.Second); return i, nil }, gatepool.Limit(3)))
		assert.NoError(t, err)
		assert.Len(t, results, 12)
		assert.Equal(t, 3, c.peak)
	}, gatepool.WithWorkers(8))
}

func TestLeavingAStreamCancelsAndJoinsItsTasks(t *testing.T) {
	for name, leave := range map[string]func(){"break": func() {}, "panic": func() { panic(errGaveUp) }} {
		t.Run(name, func(t *testing.T) {
			forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
				var started, ended atomic.Int32
				defer func() {
					_ = recover()
					before := started.Load()
					assert.Greater(t, before, int32(1))
					assert.Equal(t, before, ended.Load())
					assert.Zero(t, p.Stats().Queued)
					time.Sleep(time.Second)
					assert.Equal(t, before, started.Load(), "the unstarted items were skipped")
				}()
				for _, err := range gatepool.Stream(context.Background(), p, endlessInput(new(int)), func(ctx context.Context, i int) (int, error) {
					started.Inc()
					defer ended.Inc()
					if i > 0 {
						<-ctx.Done()
					}
					time.Sleep(time.Second)
					return i, nil
				}) {
					assert.NoError(t, err)
					leave()
					break
				}
			}, gatepool.WithWorkers(4))
		})
	}
}

func TestOutsiderLeavesAStreamWithoutWaitingForABusyPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		occupy(t, p, 1)
		results, err := drainStream(t, gatepool.Stream(givingUpAfter(t, time.Second), p, endlessInput(new(int)), echoItem))
		assert.Empty(t, results)
		assert.Equal(t, errGaveUp, err)
		assert.Zero(t, p.Stats().Queued)
	})
}

func TestStreamYieldsTheEndOfItsContextOrPoolLast(t *testing.T) {
	for want, end := range map[error]func(*gatepool.Pool, context.CancelCauseFunc){
		gatepool.ErrClosed: func(p *gatepool.Pool, _ context.CancelCauseFunc) { p.Abort() },
		errGaveUp:          func(_ *gatepool.Pool, cancel context.CancelCauseFunc) { cancel(errGaveUp) },
	} {
		t.Run(want.Error(), func(t *testing.T) {
			forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
				ctx, cancel := context.WithCancelCause(context.Background())
				defer cancel(nil)
				time.AfterFunc(5500*time.Millisecond, func() { end(p, cancel) })
				results, err := drainStream(t, gatepool.Stream(ctx, p, endlessInput(new(int)), finishInReverse, gatepool.Limit(4)))
				assert.Equal(t, want, err)
				assert.NotEmpty(t, results)
				assert.Equal(t, indicesTo(len(results)), results)
			}, gatepool.WithWorkers(2))
		})
	}
}

func TestOutsidersStreamYieldsEveryAcceptedItemOfADrainingPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, read := newPool(t, gatepool.WithWorkers(1)), 0
		time.AfterFunc(time.Millisecond, func() { _ = p.Close() })
		results, err := drainStream(t, gatepool.Stream(context.Background(), p, endlessInput(&read), finishInReverse, gatepool.Limit(8)))
		assert.Equal(t, indicesTo(8), results)
		assert.Equal(t, gatepool.ErrClosed, err)
		assert.Equal(t, 9, read, "it reads nothing after the refused item")
	})
}

func TestStreamsChainOnOneWorker(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		firstStage := func(yield func(int) bool) {
			for i, err := range gatepool.Stream(t.Context(), p, slices.Values(indicesTo(600)), echoItem) {
				if err != nil || !yield(i) {
					return
				}
			}
		}
		results, err := drainStream(t, gatepool.Stream(t.Context(), p, firstStage, echoItem))
		assert.NoError(t, err)
		assert.Equal(t, indicesTo(600), results)
	}, gatepool.WithWorkers(1))
}
