package gatepool_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestSubmitRacingShutdownIsRefusedOrRun(t *testing.T) {
	for name, stop := range map[string]func(*gatepool.Pool) int{
		"Close": func(*gatepool.Pool) int { return 0 },
		"Abort": (*gatepool.Pool).Abort,
	} {
		t.Run(name, func(t *testing.T) {
			for round := range stress(2000) {
				p, err := gatepool.New(gatepool.WithWorkers(1+round%3), gatepool.WithQueueLimit(1+round%11),
					gatepool.WithIdleTimeout(time.Duration(1+round%2*int(time.Millisecond))))
				require.NoError(t, err)
				var admitted, ran, dropped atomic.Int64
				var offer func(submit submitFunc, depth int)
				offer = func(submit submitFunc, depth int) {
					err := submit(func() {
						if ran.Add(1); depth > 0 {
							offer(submit, depth-1)
						}
					})
					if err == nil {
						admitted.Add(1)
					} else if !errors.Is(err, gatepool.ErrClosed) && !errors.Is(err, gatepool.ErrFull) {
						t.Error(err)
					}
				}
				inParallel(3, func(i int) {
					submit := everyRoute[(round+5*i)%len(everyRoute)].open(t, p)
					for n := range 8 {
						if offer(submit, 2); i > 0 && n == round%8 {
							dropped.Add(int64(stop(p)))
							assert.NoError(t, p.Close())
						}
					}
				})
				require.Equal(t, admitted.Load(), ran.Load()+dropped.Load(), "round %d", round)
				require.EqualValues(t, dropped.Load(), p.Stats().Dropped, "round %d", round)
				closePool(t, p)
			}
		})
	}
}

func TestDrainRefusesOutsidersAndRunsTheRest(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(2))
		submit := r.open(t, p)
		var ran atomic.Int32
		require.NoError(t, spawnTriples(t, submit, 4, func() {
			time.Sleep(100 * time.Millisecond)
			assert.NoError(t, p.Context().Err())
			ran.Add(1)
		}))
		elapse(time.Second) // into the middle of the tree

		closed := inBackground(p.Close)
		assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrClosed)
		assert.Empty(t, closed)
		assert.NoError(t, receive(t, closed))
		assert.EqualValues(t, 1+3+9+27+81, ran.Load())
		assert.Equal(t, gatepool.ErrClosed, context.Cause(p.Context()))
		assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrClosed)
	})
}

func TestClosingReleasesThoseWhoWaitForRoom(t *testing.T) {
	for name, stop := range map[string]func(*gatepool.Pool){
		"Close": func(p *gatepool.Pool) { inBackground(p.Close) },
		"Abort": func(p *gatepool.Pool) { p.Abort() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, _ := newFullPool(t)
				var results []<-chan error
				for i := range 32 {
					submit := waitingRoutes[i%len(waitingRoutes)].open(t, p)
					results = append(results, inBackground(func() error { return submit(mustNotRun(t)) }))
				}
				stop(p)
				for _, result := range results { // while the worker is still held
					assert.ErrorIs(t, receive(t, result), gatepool.ErrClosed)
				}
			})
		})
	}
}

func TestDrainGoesOnAfterShutdownGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := newFullPool(t)
		cause := errors.New("out of patience")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		assert.Equal(t, cause, p.Shutdown(ctx))

		release()
		synctest.Wait()
		assert.Equal(t, gatepool.Stats{Submitted: 2, Completed: 2}, p.Stats())
		assert.Error(t, p.Context().Err())
		assert.NoError(t, p.Shutdown(ctx), "there is nothing left to wait for")
	})
}

func TestEveryConcurrentShutdownWaitsForTheDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t)
		ended := false
		require.NoError(t, p.Submit(func() {
			time.Sleep(time.Second)
			ended = true
		}))
		inParallel(8, func(int) {
			assert.NoError(t, p.Close())
			assert.True(t, ended)
		})
	})
}

func TestShutdownFromATaskBeginsTheDrain(t *testing.T) {
	onRoutes(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		childRan := false
		require.NoError(t, submit(func() {
			assert.ErrorIs(t, p.Close(), gatepool.ErrOwnTask)
			accepted(t, submit(func() { childRan = true }))
		}))
		receive(t, p.Context().Done())
		assert.True(t, childRan)
		assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrClosed)
	})
}

func TestCloseDoesNotWaitForTheGateOrTheIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithMinWorkers(1))
		release := occupy(t, p, 1)
		require.NoError(t, p.Submit(func() {})) // a backlog, which starts the gate
		synctest.Wait()
		release()
		start := time.Now()
		require.NoError(t, p.Close())
		assert.Zero(t, time.Since(start))
	})
}

func TestAbortDropsWhatHasNotStarted(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const n = 700
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		offer := func() {
			for range n {
				accepted(t, submit(mustNotRun(t)))
			}
		}
		finish, finished := make(chan struct{}), false
		require.NoError(t, p.Submit(func() {
			offer()
			<-finish
			assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrClosed, "from a task")
			finished = true
		}))
		elapse(time.Second)
		offer()

		assert.Equal(t, 2*n, p.Abort())
		assert.Zero(t, p.Abort())
		assert.Equal(t, gatepool.Stats{Workers: 1, Running: 1, Submitted: 2*n + 1, Dropped: 2 * n}, p.Stats())
		assert.Equal(t, gatepool.ErrClosed, context.Cause(p.Context()))
		assert.ErrorIs(t, submit(mustNotRun(t)), gatepool.ErrClosed)

		closed := inBackground(p.Close)
		assert.Empty(t, closed, "a task is still running")
		close(finish)
		assert.NoError(t, receive(t, closed))
		assert.True(t, finished)
	})
}

func TestAbortFromATaskDropsTheRestOfItsBatch(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const n, last = 1000, 300
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		release := occupy(t, p, 1)
		ran := 0
		for range n {
			accepted(t, submit(func() {
				if ran++; ran == last {
					assert.Equal(t, n-last, p.Abort())
				}
			}))
		}
		release()
		mustIdle(t, p)
		assert.Equal(t, last, ran)
	})
}

func TestAbortReachesTasksThatThievesAreMoving(t *testing.T) {
	const workers, n = 4, 300
	for round := range stress(300) {
		p := newPool(t, gatepool.WithWorkers(workers))
		var aborted atomic.Bool
		var late atomic.Int32
		asTask(t, p, func() {
			for range n {
				accepted(t, p.Submit(func() {
					if aborted.Load() {
						late.Add(1)
					}
					runtime.Gosched()
				}))
			}
			for range round % 50 {
				runtime.Gosched()
			}
			p.Abort()
			aborted.Store(true)
		})
		closePool(t, p)
		require.Less(t, int(late.Load()), workers, "each thief may have had one task in hand")
	}
}

func TestAbortEndsADrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		require.NoError(t, p.Submit(func() { <-p.Context().Done() }))
		require.NoError(t, p.Submit(mustNotRun(t)))
		closed := inBackground(p.Close)
		assert.Equal(t, 1, p.Abort())
		assert.NoError(t, receive(t, closed))
	})
}

func TestAbortReachesTheDequeOfARetiredWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		occupy(t, p, 1)
		asTask(t, p, func() {
			for range 10 {
				accepted(t, p.Submit(mustNotRun(t)))
			}
			accepted(t, p.SetWorkerLimits(1, 1))
		})
		synctest.Wait()
		require.Equal(t, 1, p.Stats().Workers)
		assert.Equal(t, 10, p.Abort())
	})
}
