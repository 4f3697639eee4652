package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

// A loopCall is For, ForRange or Map in the shape of For.
type loopCall func(ctx context.Context, n int, fn func(context.Context, int) error, opts ...gatepool.LoopOption) error

func loopCalls(p *gatepool.Pool) map[string]loopCall {
	return map[string]loopCall{
		"For": p.For,
		"ForRange": func(ctx context.Context, n int, fn func(context.Context, int) error, opts ...gatepool.LoopOption) error {
			return p.ForRange(ctx, n, func(ctx context.Context, lo, hi int) (err error) {
				for i := lo; i < hi && err == nil; i++ {
					err = fn(ctx, i)
				}
				return err
			}, opts...)
		},
		"Map": func(ctx context.Context, n int, fn func(context.Context, int) error, opts ...gatepool.LoopOption) error {
			_, err := gatepool.Map(ctx, p, indicesTo(n), func(ctx context.Context, i int) (int, error) { return i, fn(ctx, i) }, opts...)
			return err
		},
	}
}

// forEachLoopCall is forBothCallers for each.
func forEachLoopCall(t *testing.T, test func(*testing.T, *gatepool.Pool, loopCall), opts ...gatepool.Option) {
	for name := range loopCalls(nil) {
		t.Run(name, func(t *testing.T) {
			forBothCallers(t, func(t *testing.T, p *gatepool.Pool) { test(t, p, loopCalls(p)[name]) }, opts...)
		})
	}
}

func indicesTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func TestLoopCallsEachIndexOnce(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		for _, n := range []int{0, 1, 2, 63, 10_000} {
			for i, opts := range [][]gatepool.LoopOption{
				nil, {gatepool.Limit(1)}, {gatepool.Grain(7)}, {gatepool.Grain(math.MaxInt)}, {gatepool.KeepGoing(), gatepool.Limit(3)},
			} {
				calls := make([]int, n)
				assert.NoError(t, loop(t.Context(), n, func(_ context.Context, i int) error { calls[i]++; return nil }, opts...))
				assert.True(t, slices.Equal(slices.Repeat([]int{1}, n), calls), "%d bodies, options %d", n, i)
			}
		}
	}, gatepool.WithWorkers(4))
}

func TestLoopStopsAtTheFirstErrorAndOutlastsItsBodies(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		var started, ended atomic.Int32
		err := loop(context.Background(), 1000, func(ctx context.Context, i int) error {
			started.Inc()
			defer ended.Inc()
			if i == 2 {
				time.Sleep(time.Second)
				return errAwaited
			}
			<-ctx.Done()
			assert.Equal(t, errAwaited, context.Cause(ctx))
			time.Sleep(time.Second)
			return ctx.Err()
		})
		assert.Equal(t, errAwaited, err)
		assert.EqualValues(t, 4, started.Load())
		assert.EqualValues(t, 4, ended.Load())
	}, gatepool.WithWorkers(4))
}

func TestLoopEndsWithItsContextsCause(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		assert.Equal(t, errGaveUp, loop(givenUp(), 10, func(context.Context, int) error { return errAwaited }))
		for _, result := range []func(context.Context) error{context.Context.Err, func(context.Context) error { return nil }} {
			var c crowd
			start := time.Now()
			err := loop(givingUpAfter(t, time.Second), 1000, func(ctx context.Context, _ int) error {
				c.stay(2 * time.Second)
				return result(ctx)
			})
			assert.Equal(t, errGaveUp, err)
			assert.Equal(t, 2*time.Second, time.Since(start))
			assert.Zero(t, c.now)
		}
	}, gatepool.WithWorkers(4))
}

func TestLoopWhoseBodiesAllRanIgnoresALateCancellation(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		assert.NoError(t, loop(givingUpAfter(t, time.Second), 4, func(context.Context, int) error {
			time.Sleep(2 * time.Second)
			return nil
		}))
	}, gatepool.WithWorkers(4))
}

func TestLoopEndsItsBodiesContextWhenItReturns(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		var given context.Context
		assert.NoError(t, loop(context.Background(), 1, func(ctx context.Context, _ int) error { given = ctx; return ctx.Err() }))
		assert.Error(t, given.Err())
	})
}

func TestForLeavesAChunkWhenItsContextEnds(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		last := 0
		assert.Equal(t, errGaveUp, p.For(ctx, 100_000, func(_ context.Context, i int) error {
			if last = i; i == 5000 {
				cancel(errGaveUp)
			}
			return nil
		}))
		assert.Equal(t, 5000, last)
	}, gatepool.WithWorkers(1))
}

func TestOutsidersLoopGivesUpWhileQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		occupy(t, p, 1)
		assert.Equal(t, errGaveUp, p.For(givingUpAfter(t, time.Second), 10, func(context.Context, int) error { return errAwaited }))
		assert.NoError(t, p.TrySubmit(func() {}), "it gave its room back")
	})
}

func TestAbortStopsALoop(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, p *gatepool.Pool, loop loopCall) {
		time.AfterFunc(time.Millisecond, func() { p.Abort() })
		var c crowd
		start := time.Now()
		err := loop(context.Background(), 1000, func(context.Context, int) error { c.stay(time.Second); return nil }, gatepool.Limit(2))
		assert.Equal(t, gatepool.ErrClosed, err)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Zero(t, c.now)
	}, gatepool.WithWorkers(4))
}

func TestLoopBodiesThatBlockRunSideBySideUpToTheLimit(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		for _, limit := range []int{3, 24} {
			var c crowd
			start := time.Now()
			assert.NoError(t, loop(context.Background(), 24, func(context.Context, int) error { c.stay(time.Second); return nil }, gatepool.Limit(limit)))
			assert.Equal(t, limit, c.peak)
			assert.Equal(t, time.Duration(24/limit)*time.Second, time.Since(start))
		}
	}, gatepool.WithWorkers(32))
}

func TestLoopOfSignalledWaitsGrowsThePool(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		var c crowd
		assert.NoError(t, loop(context.Background(), 100, func(context.Context, int) error {
			gatepool.Block(func() { c.stay(time.Second) })
			return nil
		}))
		assert.Equal(t, 100, c.peak)
	}, gatepool.WithMinWorkers(1))
}

func TestForSharesOutAChunkThatRunsIntoSlowBodies(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		start := time.Now()
		assert.NoError(t, p.For(context.Background(), 100_000, func(_ context.Context, i int) error {
			if i/16 == 3000 {
				time.Sleep(time.Second)
			}
			return nil
		}))
		assert.LessOrEqual(t, time.Since(start), 2*time.Second, "sixteen slow bodies in a row")
	}, gatepool.WithWorkers(16))
}

func TestForRangeGivesQuickBodiesLargeChunks(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		const n = 1 << 30
		var chunks, covered atomic.Int32
		assert.NoError(t, p.ForRange(context.Background(), n, func(_ context.Context, lo, hi int) error {
			chunks.Inc()
			covered.Add(int32(hi - lo))
			return nil
		}))
		assert.EqualValues(t, n, covered.Load())
		assert.Less(t, int(chunks.Load()), 100*runtime.GOMAXPROCS(0))
	}, gatepool.WithWorkers(2))
}

func TestGrainFixesTheChunks(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		const half = math.MaxInt/2 + 1
		for _, c := range []struct {
			n, grain int
			want     [][2]int
		}{
			{10, 4, [][2]int{{0, 4}, {4, 8}, {8, 10}}},
			{3, 4, [][2]int{{0, 3}}},
			{math.MaxInt, half, [][2]int{{0, half}, {half, math.MaxInt}}},
		} {
			var chunks journal[[2]int]
			assert.NoError(t, p.ForRange(context.Background(), c.n, func(_ context.Context, lo, hi int) error {
				chunks.add([2]int{lo, hi})
				return nil
			}, gatepool.Grain(c.grain)))
			assert.ElementsMatch(t, c.want, chunks.all())
		}

		next := make([]int, 8) // in each chunk, which one worker runs in order
		assert.NoError(t, p.For(context.Background(), 80, func(_ context.Context, i int) error {
			time.Sleep(time.Duration(i%7) * time.Millisecond)
			assert.Equal(t, i%10, next[i/10])
			next[i/10]++
			return nil
		}, gatepool.Grain(10)))
	}, gatepool.WithWorkers(4))
}

func TestKeepGoingJoinsErrorsInTheOrderOfTheirIndices(t *testing.T) {
	forEachLoopCall(t, func(t *testing.T, _ *gatepool.Pool, loop loopCall) {
		err := loop(context.Background(), 4, func(ctx context.Context, i int) error {
			time.Sleep(time.Duration(4-i) * time.Second)
			if i == 1 {
				panic(i)
			}
			return errors.Join(ctx.Err(), fmt.Errorf("body %d", i))
		}, gatepool.KeepGoing())
		assert.EqualError(t, err, "body 0\ngatepool: panic in task: 1\nbody 2\nbody 3")
	}, gatepool.WithWorkers(4), ignorePanics)
}

func TestKeepGoingFinishesAChunkAfterAnyFailure(t *testing.T) {
	handler, heard := collectPanics()
	p := newPool(t, gatepool.WithWorkers(1), handler)
	out, err := gatepool.Map(context.Background(), p, indicesTo(7), func(_ context.Context, i int) (int, error) {
		switch i {
		case 1:
			return i, errAwaited
		case 3:
			panic(errGaveUp)
		case 5:
			runtime.Goexit()
		}
		return i + 10, nil
	}, gatepool.KeepGoing(), gatepool.Grain(100))
	assert.Equal(t, []int{10, 0, 12, 0, 14, 0, 16}, out)
	require.Len(t, heard(), 2)
	assert.Equal(t, errors.Join(errAwaited, heard()[0], heard()[1]), err)
}

func TestKeepGoingStillStopsWithTheContext(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		out, err := gatepool.Map(givingUpAfter(t, 3*time.Second), p, indicesTo(4), func(_ context.Context, i int) (int, error) {
			time.Sleep(2 * time.Second)
			return i + 10, nil
		}, gatepool.KeepGoing())
		assert.Equal(t, []int{10, 11, 0, 0}, out)
		assert.ErrorIs(t, err, errGaveUp)
	}, gatepool.WithWorkers(1))
}

func TestMapKeepsInputOrderWhenBodiesFinishInReverse(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		out, err := gatepool.Map(context.Background(), p, indicesTo(20), finishInReverse)
		assert.NoError(t, err)
		assert.Equal(t, indicesTo(20), out)
	}, gatepool.WithWorkers(20))
}

func finishInReverse(_ context.Context, i int) (int, error) {
	time.Sleep(time.Second - time.Duration(i)*time.Millisecond)
	return i, nil
}

func TestMapReturnsNilOnError(t *testing.T) {
	out, err := gatepool.Map(context.Background(), newPool(t), []error{nil, nil, errAwaited},
		func(_ context.Context, err error) (int, error) { return 1, err })
	assert.Nil(t, out)
	assert.Equal(t, errAwaited, err)
}

func TestLoopsNestAtAnyMaximum(t *testing.T) {
	for _, workers := range []int{1, 2, 8} {
		p := newPool(t, gatepool.WithWorkers(workers), gatepool.WithQueueLimit(1))
		var (
			leaves atomic.Int32
			nest   func(ctx context.Context, depth int) error
		)
		nest = func(ctx context.Context, depth int) error {
			if depth == 0 {
				leaves.Inc()
				return nil
			}
			return p.For(ctx, 4, func(ctx context.Context, _ int) error { return nest(ctx, depth-1) }, gatepool.Limit(1+depth%3))
		}
		require.NoError(t, nest(t.Context(), 5))
		assert.EqualValues(t, 1024, leaves.Load())
	}
}

func TestLongLoopOfAnOutsiderLetsOtherTasksIn(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	stopped := false
	assert.Equal(t, errAwaited, p.For(context.Background(), 100_000, func(_ context.Context, i int) error {
		if i == 0 {
			return gatepool.QueueUserWorkItem(p, func(stopped *bool) { *stopped = true }, &stopped)
		}
		if stopped {
			return errAwaited
		}
		return nil
	}, gatepool.Grain(1)))
}

func TestGoexitThatTakesALoopsCallerStopsEvenKeepGoing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2), ignorePanics)
		var cause error
		_, err := runFunc(context.Background(), p, func() {
			_ = p.For(givingUpAfter(t, time.Minute), 2, func(ctx context.Context, i int) error {
				if i == 0 { // on the caller, once no body is left to hand out
					time.Sleep(time.Second)
					runtime.Goexit()
				}
				<-ctx.Done()
				cause = context.Cause(ctx)
				return nil
			}, gatepool.KeepGoing())
		}).Result()
		assert.ErrorIs(t, err, gatepool.ErrGoexit)
		assert.Equal(t, gatepool.ErrGoexit, cause)
	})
}

// Bodies that are handed back bring both the sleeping caller and an invited worker,
// when there is a place for only one.
func TestLoopKeepsToItsLimitWhenAChunkIsSharedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(4))
		var bodies crowd
		callInTask(t, p, func() {
			assert.NoError(t, p.For(context.Background(), 1000, func(_ context.Context, i int) error {
				switch {
				case i == 0: // holds the caller while another takes all the rest
					bodies.stay(time.Second)
				case i >= 990:
					bodies.stay(2 * time.Second)
				}
				return nil
			}, gatepool.Limit(2)))
		})
		assert.Equal(t, 2, bodies.peak)
	})
}
