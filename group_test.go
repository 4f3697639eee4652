package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"example.com/gatepool"
)

// errGroup is the methods that Group shares with errgroup.Group.
type errGroup interface {
	Go(func() error)
	TryGo(func() error) bool
	SetLimit(int)
	Wait() error
}

// forBothGroups runs test on errgroup too, which shows that it asks for errgroup's behaviour.
func forBothGroups(t *testing.T, test func(context.Context, *testing.T, errGroup)) {
	runBubbled(t, "errgroup", func(t *testing.T) {
		g, ctx := errgroup.WithContext(context.Background())
		test(ctx, t, g)
	})
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		g, ctx := p.NewGroup(context.Background())
		test(ctx, t, g)
	}, gatepool.WithWorkers(16))
}

func succeedAtOnce() error { return nil }

func endAfter(d time.Duration, err error) func() error {
	return func() error {
		time.Sleep(d)
		return err
	}
}

func newLimitedGroup(p *gatepool.Pool, limit int) *gatepool.Group {
	g, _ := p.NewGroup(context.Background())
	g.SetLimit(limit)
	return g
}

func TestGroupFirstErrorIsItsResultAndItsSiblingsCause(t *testing.T) {
	forBothGroups(t, func(ctx context.Context, t *testing.T, g errGroup) {
		start := time.Now()
		g.Go(func() error {
			<-ctx.Done()
			assert.Equal(t, errAwaited, context.Cause(ctx))
			time.Sleep(time.Second)
			return ctx.Err()
		})
		g.Go(endAfter(time.Second, errAwaited))
		assert.Equal(t, errAwaited, g.Wait())
		assert.Equal(t, 2*time.Second, time.Since(start), "Wait outlasts the sibling")
		assert.Equal(t, errAwaited, context.Cause(ctx))
		assert.Equal(t, errAwaited, g.Wait())
	})
}

func TestGroupRunsEveryFunctionAfterAFailure(t *testing.T) {
	for _, limit := range []int{-1, 1} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			forBothGroups(t, func(ctx context.Context, t *testing.T, g errGroup) {
				g.SetLimit(limit)
				g.Go(endAfter(0, errAwaited))
				<-ctx.Done()
				var ran atomic.Int32
				for range 100 {
					g.Go(func() error { ran.Inc(); return nil })
				}
				assert.Equal(t, errAwaited, g.Wait())
				assert.EqualValues(t, 100, ran.Load())
			})
		})
	}
}

func TestGroupWaitEndsItsContextAndTheGroupCanBeUsedAgain(t *testing.T) {
	forBothGroups(t, func(ctx context.Context, t *testing.T, g errGroup) {
		assert.NoError(t, ctx.Err())
		assert.NoError(t, g.Wait())
		assert.Equal(t, context.Canceled, context.Cause(ctx))
		g.Go(endAfter(time.Second, errAwaited))
		assert.Equal(t, errAwaited, g.Wait())
	})
}

func TestGroupWaitsForFunctionsThatItsFunctionsAdd(t *testing.T) {
	forBothGroups(t, func(_ context.Context, t *testing.T, g errGroup) {
		links := 0
		var link func() error
		link = func() error {
			time.Sleep(time.Millisecond)
			if links++; links < 200 {
				g.Go(link)
				return nil
			}
			return errAwaited
		}
		g.Go(link)
		assert.Equal(t, errAwaited, g.Wait())
		assert.Equal(t, 200, links)
	})
}

func TestGroupGoWaitsAtTheLimit(t *testing.T) {
	forBothGroups(t, func(_ context.Context, t *testing.T, g errGroup) {
		g.SetLimit(3)
		var c crowd
		start := time.Now()
		for i := range 12 {
			g.Go(func() error { c.stay(time.Second); return nil })
			assert.Equal(t, time.Duration(i/3)*time.Second, time.Since(start))
		}
		assert.NoError(t, g.Wait())
		assert.Equal(t, 3, c.peak)
	})
}

func TestGroupTryGoIsRefusedAtTheLimit(t *testing.T) {
	forBothGroups(t, func(_ context.Context, t *testing.T, g errGroup) {
		g.SetLimit(0)
		assert.False(t, g.TryGo(succeedAtOnce))
		g.SetLimit(1)
		for range 100 { // the slot is free as soon as Wait returns
			assert.True(t, g.TryGo(endAfter(time.Millisecond, nil)))
			assert.False(t, g.TryGo(succeedAtOnce))
			assert.NoError(t, g.Wait())
		}
		g.SetLimit(-1)
		assert.True(t, g.TryGo(endAfter(time.Second, nil)))
		assert.True(t, g.TryGo(succeedAtOnce))
		assert.NoError(t, g.Wait())
	})
}

func TestGroupWaitAllJoinsErrorsInTheOrderThatTheyOccurred(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		g, _ := p.NewGroup(context.Background())
		assert.NoError(t, g.WaitAll())
		g.Go(endAfter(2*time.Second, errGaveUp))
		g.Go(succeedAtOnce)
		g.Go(endAfter(time.Second, errAwaited))
		assert.Equal(t, errors.Join(errAwaited, errGaveUp), g.WaitAll())
	}, gatepool.WithWorkers(4))
}

func TestGroupTryGoOnAFullOrClosedPoolIsNoErrorOfTheGroup(t *testing.T) {
	for _, limit := range []int{-1, 5} {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
		release := occupy(t, p, 1)
		g := newLimitedGroup(p, limit)
		assert.True(t, g.TryGo(succeedAtOnce))
		assert.False(t, g.TryGo(succeedAtOnce))
		assert.EqualValues(t, 1, p.Stats().Rejected)
		release()
		closePool(t, p)
		assert.False(t, g.TryGo(succeedAtOnce))
		assert.NoError(t, g.Wait())
	}
}

// A function that counted before it had room would keep the only worker in Wait,
// away from the task that is in its way.
func TestGroupFunctionHasNoPlaceWhileItWaitsForRoom(t *testing.T) {
	for _, limit := range []int{-1, 1} {
		runBubbled(t, fmt.Sprint("limit ", limit), func(t *testing.T) {
			p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
			g, ran := newLimitedGroup(p, limit), false
			waiter := runFunc(context.Background(), p, func() {
				time.Sleep(time.Second)
				g.Go(succeedAtOnce)
				assert.NoError(t, g.Wait())
				assert.False(t, ran)
			})
			require.NoError(t, p.Submit(func() {}))
			g.Go(func() error { ran = true; return nil })
			receive(t, waiter.Done())
			require.NoError(t, g.Wait())
			assert.True(t, ran)
		})
	}
}

func TestGroupGoAtTheLimitIsSignalledAndRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		g := newLimitedGroup(p, 1)
		g.Go(endAfter(time.Second, nil))
		synctest.Wait()
		adder := runFunc(context.Background(), p, func() { g.Go(succeedAtOnce) })
		synctest.Wait()
		s := p.Stats()
		assert.Equal(t, 1, s.Blocked)
		assert.EqualValues(t, 2, s.Submitted, "the function is not accepted yet")
		receive(t, adder.Done())
		assert.NoError(t, g.Wait())
	})
}

func TestGroupFunctionsMayAddToItAtItsLimit(t *testing.T) {
	for _, workers := range []int{1, 2, 8} {
		for _, limit := range []int{1, 3} {
			runBubbled(t, fmt.Sprintf("%d workers/limit %d", workers, limit), func(t *testing.T) {
				g := newLimitedGroup(newPool(t, gatepool.WithWorkers(workers), gatepool.WithQueueLimit(1)), limit)
				var (
					c     crowd
					ran   atomic.Int32
					visit func(depth int)
				)
				visit = func(depth int) {
					g.Go(func() error {
						c.add(1)
						defer c.add(-1)
						ran.Inc()
						for i := 0; i < 3 && depth > 0; i++ {
							visit(depth - 1)
						}
						return nil
					})
				}
				visit(5)
				require.NoError(t, g.Wait())
				assert.EqualValues(t, 1+3+9+27+81+243, ran.Load())
				assert.LessOrEqual(t, c.peak, limit)
			})
		}
	}
}

func TestGroupGoQueuesWhenTheSlotsHolderIsWaitingForTheCaller(t *testing.T) {
	for _, workers := range []int{1, 4} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			forEachWaitCall(t, func(t *testing.T, call waitCall) {
				p := newPool(t, gatepool.WithWorkers(workers))
				g, ran := newLimitedGroup(p, 1), false
				g.Go(func() error {
					defer func() { assert.False(t, ran, "the limit holds") }()
					return call.do(context.Background(), p, func(context.Context) error {
						g.Go(func() error { ran = true; return nil })
						return nil
					}, func() { time.Sleep(time.Second) })
				})
				require.NoError(t, g.Wait())
				assert.True(t, ran)
			})
		})
	}
}

func TestGroupGoQueuesWhenTheSlotsHolderCannotGetAWorker(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	callInTask(t, p, func() {
		g, ran := newLimitedGroup(p, 2), 0
		for range 100 {
			g.Go(func() error { ran++; return nil })
		}
		assert.Zero(t, ran)
		assert.NoError(t, g.Wait())
		assert.Equal(t, 100, ran)
	})
}

func TestGroupSlotIsFreedHoweverAFunctionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitedGroup(newPool(t, gatepool.WithWorkers(1), ignorePanics), 1)
		g.Go(func() error { panic(errAwaited) })
		g.Go(func() error { runtime.Goexit(); return nil })
		g.Go(endAfter(0, errGaveUp))
		err := g.WaitAll()
		for _, want := range []error{errAwaited, gatepool.ErrGoexit, errGaveUp} {
			assert.ErrorIs(t, err, want)
		}
	})
}

func TestGroupServesEveryOutsiderThatWaitsAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitedGroup(newPool(t, gatepool.WithWorkers(4), gatepool.WithQueueLimit(1)), 3)
		var c crowd
		start := time.Now()
		for range 300 {
			go g.Go(func() error { c.stay(time.Second); return nil })
		}
		time.Sleep(99*time.Second + time.Millisecond)
		require.NoError(t, g.Wait())
		assert.Equal(t, 100*time.Second, time.Since(start), "no slot stood empty")
		assert.Equal(t, 3, c.peak)
	})
}

func TestClosingThePoolReleasesThoseWhoWaitAtAGroupsLimit(t *testing.T) {
	runBubbled(t, "outsiders by Shutdown", func(t *testing.T) {
		p := newPool(t)
		g, start := newLimitedGroup(p, 1), time.Now()
		g.Go(endAfter(time.Minute/2, nil))
		time.AfterFunc(time.Second, func() { _ = p.Close() })
		g.Go(succeedAtOnce)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, gatepool.ErrClosed, g.Wait())
	})
	runBubbled(t, "tasks by Abort", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		g, start := newLimitedGroup(p, 1), time.Now()
		g.Go(endAfter(time.Minute/2, nil))
		time.AfterFunc(time.Second, func() { p.Abort() })
		callInTask(t, p, func() { g.Go(succeedAtOnce) })
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, gatepool.ErrClosed, g.Wait())
	})
}

func TestGroupTryGoOfNilIsAnErrorOfTheGroup(t *testing.T) {
	g := newLimitedGroup(newPool(t), -1)
	assert.False(t, g.TryGo(nil))
	assert.ErrorIs(t, g.Wait(), gatepool.ErrNilTask)
}

func TestGroupGoQueuesWhileTheSlotsHolderIsInAJoin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(4))
		g, start := newLimitedGroup(p, 1), time.Now()
		g.Go(func() error {
			p.Join(func() { time.Sleep(time.Hour) }, func() {
				g.Go(succeedAtOnce)
				assert.Zero(t, time.Since(start))
			})
			return nil
		})
		assert.NoError(t, g.Wait())
	})
}

func TestGroupGoQueuesWhileTheSlotsHolderRunsAFutureThatItAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		g, start := newLimitedGroup(p, 1), time.Now()
		accepted(t, p.Submit(func() {
			time.Sleep(time.Second)
			g.Go(succeedAtOnce)
			assert.Equal(t, time.Second, time.Since(start))
		}))
		g.Go(func() error {
			_, err := runFunc(t.Context(), p, func() { time.Sleep(time.Hour) }).Result()
			return err
		})
		assert.NoError(t, g.Wait())
	})
}

func TestALimitedGroupThatAddsToItselfUsesItsWholeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, pages, fetch = 8, 400, time.Second
		p := newPool(t, gatepool.WithWorkers(2*limit))
		g, _ := p.NewGroup(t.Context())
		g.SetLimit(limit)
		var visit func(page int)
		visit = func(page int) {
			g.Go(func() error {
				time.Sleep(fetch)
				for link := 3*page + 1; link <= 3*page+3 && link < pages; link++ {
					visit(link)
				}
				return nil
			})
		}
		start := time.Now()
		visit(0)
		require.NoError(t, g.Wait())
		assert.EqualValues(t, pages, p.Stats().Submitted)
		assert.LessOrEqual(t, time.Since(start), (pages/limit+5)*fetch) // 5 for the first levels
	})
}

func TestATaskThatWaitsForAGroupFindsWhatOutsidersHaveQueued(t *testing.T) {
	onBothMakersGroups(t, func(t *testing.T, p *gatepool.Pool, g *gatepool.Group) {
		release, other := occupy(t, p, 1), newLimitedGroup(p, -1)
		for range 100 { // so that the waiter is in a batch with some of the functions
			accepted(t, p.Submit(func() {}))
		}
		ran, others, waited := 0, []int{}, make(chan struct{})
		accepted(t, p.Submit(func() {
			defer close(waited)
			assert.NoError(t, g.Wait())
			assert.Equal(t, longRun, ran)
			assert.Empty(t, others, "the waiter ran another group's function")
		}))
		for i := range longRun {
			g.Go(func() error { ran++; return nil })
			other.Go(func() error { others = append(others, i); return nil })
		}
		release()
		receive(t, waited)
		require.NoError(t, other.Wait())
		assert.Equal(t, countTo(longRun), others)
		mustIdle(t, p)
		stats := p.Stats()
		assert.Zero(t, stats.Queued)
		assert.Equal(t, stats.Submitted, stats.Completed)
	})
}

func TestATaskThatWaitsForAGroupFindsWhatOutsidersAddLater(t *testing.T) {
	onBothMakersGroups(t, func(t *testing.T, p *gatepool.Pool, g *gatepool.Group) {
		ran := false
		asTask(t, p, func() {
			g.Go(func() error {
				inParallel(1, func(int) { g.Go(func() error { ran = true; return nil }) })
				return nil
			})
			assert.NoError(t, g.Wait())
			assert.True(t, ran)
		})
	})
}

func TestAGroupAsTheStateOfATaskIsNotOneOfItsFunctions(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release, g := occupy(t, p, 1), newLimitedGroup(p, -1)
	for range 100 { // so that the last shares a batch with the task
		g.Go(succeedAtOnce)
	}
	waited := make(chan struct{})
	accepted(t, gatepool.QueueUserWorkItem(p, func(*gatepool.Group) { <-waited }, g))
	release()
	go func() {
		defer close(waited)
		assert.NoError(t, g.Wait())
	}()
	receive(t, waited)
}

func TestGroupSlotIsOfferedWhileTheNextOfABatchRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 100
		p := newPool(t, gatepool.WithWorkers(1))
		g := newLimitedGroup(p, limit)
		for range 10 * limit { // quick functions teach the lane to run batches
			g.Go(succeedAtOnce)
		}
		require.NoError(t, g.Wait())
		start := time.Now()
		for range limit + 3 {
			g.Go(endAfter(time.Second, nil))
		}
		assert.Equal(t, 3*time.Second, time.Since(start))
		require.NoError(t, g.Wait())
	})
}
