package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/petermattis/goid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

var (
	errAwaited = errors.New("the awaited task failed")
	errGaveUp  = errors.New("the caller gave up")
)

// callInTask calls fn in a task of p, and returns when that has ended.
func callInTask(t *testing.T, p *gatepool.Pool, fn func()) {
	t.Helper()
	f := runFunc(context.Background(), p, fn)
	receive(t, f.Done())
	_, err := f.Result()
	require.NoError(t, err)
}

// runFunc is Run for a function with no results.
func runFunc(ctx context.Context, p *gatepool.Pool, fn func()) *gatepool.Future[struct{}] {
	return gatepool.Run(ctx, p, func(context.Context) (struct{}, error) {
		fn()
		return struct{}{}, nil
	})
}

// runBubbled runs a subtest in a synctest bubble.
func runBubbled(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// forBothCallers runs test in a bubble as an outsider, and again in a task of the
// pool, where it must use assert and not require.
func forBothCallers(t *testing.T, test func(*testing.T, *gatepool.Pool), opts ...gatepool.Option) {
	runBubbled(t, "outsider", func(t *testing.T) { test(t, newPool(t, opts...)) })
	runBubbled(t, "task", func(t *testing.T) {
		p := newPool(t, opts...)
		callInTask(t, p, func() { test(t, p) })
	})
}

// ignorePanics is a handler that keeps expected panics out of the log.
var ignorePanics = gatepool.WithPanicHandler(func(*gatepool.PanicError) {})

// givenUp returns a context that has ended with the cause errGaveUp.
func givenUp() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(errGaveUp)
	return ctx
}

// givingUpAfter returns a context that ends after d with the cause errGaveUp.
func givingUpAfter(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeoutCause(context.Background(), d, errGaveUp)
	t.Cleanup(cancel)
	return ctx
}

// A crowd measures how many callers are in it at once.
type crowd struct {
	mu        sync.Mutex
	now, peak int
}

func (c *crowd) stay(d time.Duration) {
	c.add(1)
	defer c.add(-1)
	time.Sleep(d)
}

func (c *crowd) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += n
	c.peak = max(c.peak, c.now)
}

// A waitCall submits subject by one of the library's calls, calls meanwhile when
// subject is queued, and then waits. It returns what the waiter hears.
type waitCall struct {
	name       string
	skips      bool // it skips a task whose context has ended
	cannotFail bool
	do         func(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) error
}

var waitCalls = []waitCall{
	{name: "future", skips: true, do: waitThroughFuture},
	{name: "group", do: waitThroughGroup(-1)},
	{name: "limited group", do: waitThroughGroup(2)},
	{name: "join", cannotFail: true, do: waitThroughJoin},
	{name: "loop", skips: true, do: waitThroughLoop},
	{name: "stream", skips: true, do: waitThroughStream},
}

func waitThroughFuture(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) error {
	f := gatepool.Run(ctx, p, func(ctx context.Context) (int, error) { return 0, subject(ctx) })
	meanwhile()
	_, err := f.Result()
	return err
}

func waitThroughGroup(limit int) func(context.Context, *gatepool.Pool, func(context.Context) error, func()) error {
	return func(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) error {
		g, ctx := p.NewGroup(ctx)
		g.SetLimit(limit)
		g.Go(func() error { return subject(ctx) })
		meanwhile()
		return g.Wait()
	}
}

func waitThroughJoin(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = value.(*gatepool.PanicError)
		}
	}()
	p.Join(meanwhile, func() { err = subject(ctx) })
	return err
}

func waitThroughLoop(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) error {
	return p.For(ctx, 2, func(ctx context.Context, i int) error {
		if i == 1 {
			return subject(ctx)
		}
		meanwhile()
		return nil
	})
}

func waitThroughStream(ctx context.Context, p *gatepool.Pool, subject func(context.Context) error, meanwhile func()) error {
	one := func(yield func(int) bool) {
		yield(0) // false if a thief has finished the item already, and it has been consumed
		meanwhile()
	}
	for _, err := range gatepool.Stream(ctx, p, one, func(ctx context.Context, _ int) (int, error) { return 0, subject(ctx) }) {
		return err
	}
	return errors.New("the stream yielded nothing")
}

// forEachWaitCall runs test in a bubble for each.
func forEachWaitCall(t *testing.T, test func(*testing.T, waitCall)) {
	for _, call := range waitCalls {
		runBubbled(t, call.name, func(t *testing.T) { test(t, call) })
	}
}

// await is do for a subject that cannot fail, with nothing to do meanwhile.
func (c waitCall) await(ctx context.Context, p *gatepool.Pool, subject func()) error {
	return c.do(ctx, p, func(context.Context) error { subject(); return nil }, func() {})
}

func TestWaiterHoldingAMutexRunsNoUnrelatedTask(t *testing.T) {
	for _, workers := range []int{1, 2} { // it runs the subject, or blocks while a thief does
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			forEachWaitCall(t, func(t *testing.T, call waitCall) {
				p := newPool(t, gatepool.WithWorkers(workers))
				lane, err := p.NewLane(1)
				require.NoError(t, err)
				var (
					mu     sync.Mutex
					holder int64
					ran    atomic.Int32
				)
				unrelated := func() {
					ran.Inc()
					if mu.TryLock() {
						mu.Unlock()
					} else {
						assert.NotEqual(t, holder, goid.Get(), "it would deadlock")
					}
				}
				callInTask(t, p, func() {
					holder = goid.Get()
					mu.Lock()
					defer mu.Unlock()
					slow := func(context.Context) error { time.Sleep(time.Second); return nil }
					assert.NoError(t, call.do(context.Background(), p, slow, func() {
						time.Sleep(time.Millisecond)
						assert.NoError(t, errors.Join(p.Submit(unrelated), p.SubmitUrgent(unrelated), lane.Submit(unrelated),
							gatepool.QueueUserWorkItem(p, func(fn func()) { fn() }, unrelated)))
						runFunc(context.Background(), p, unrelated)
					}))
				})
				require.NoError(t, p.WaitIdle(context.Background()))
				assert.EqualValues(t, 5, ran.Load())
			})
		})
	}
}

func TestEveryWorkerMayWaitAtTheMaximum(t *testing.T) {
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			forEachWaitCall(t, func(t *testing.T, call waitCall) {
				p := newPool(t, gatepool.WithWorkers(workers), gatepool.WithQueueLimit(1))
				var ran atomic.Int32
				for range 100 {
					require.NoError(t, p.Submit(func() {
						for range 10 {
							assert.NoError(t, call.await(t.Context(), p, func() { ran.Inc() }))
						}
					}))
				}
				closePool(t, p)
				assert.EqualValues(t, 1000, ran.Load())
			})
		})
	}
}

func TestWaitThatCannotHelpIsSignalled(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p := newPool(t, gatepool.WithMinWorkers(2), gatepool.WithGrowth(gatepool.OneByOne))
		hold := make(chan struct{})
		waiter := runFunc(context.Background(), p, func() {
			assert.NoError(t, call.do(context.Background(), p,
				func(context.Context) error { <-hold; return nil },
				func() { time.Sleep(time.Millisecond) }))
		})
		time.Sleep(time.Second)
		assert.Equal(t, 1, p.Stats().Blocked)

		start := time.Now()
		callInTask(t, p, func() {})
		assert.Less(t, time.Since(start), gatepool.DefaultBlockingDelay, "the gate replaces the waiter at once")
		close(hold)
		receive(t, waiter.Done())
	})
}

func TestOutsiderNeverRunsTheTaskThatItWaitsFor(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p := newPool(t, gatepool.WithWorkers(1))
		time.AfterFunc(time.Second, occupy(t, p, 1))
		caller := goid.Get()
		require.NoError(t, call.await(context.Background(), p, func() { assert.NotEqual(t, caller, goid.Get()) }))
	})
}

func TestTaskOfAnotherPoolWaitsAsASignalledOutsider(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		home, away := newPool(t, gatepool.WithWorkers(1)), newPool(t, gatepool.WithWorkers(1))
		release := occupy(t, away, 1)
		ran := false
		waiter := runFunc(context.Background(), home, func() {
			assert.NoError(t, call.await(context.Background(), away, func() { ran = true }))
		})
		synctest.Wait()
		assert.False(t, ran)
		assert.Equal(t, 1, home.Stats().Blocked)
		assert.Equal(t, 0, away.Stats().Blocked)
		assert.Equal(t, 1, away.Stats().Queued)
		release()
		receive(t, waiter.Done())
		assert.True(t, ran)
	})
}

func TestWaitsBackAndForthBetweenPoolsFinishBelowTheMaximum(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		pools := []*gatepool.Pool{newPool(t, gatepool.WithMinWorkers(1)), newPool(t, gatepool.WithMinWorkers(1))}
		deepest := 0
		var descend func(depth int)
		descend = func(depth int) {
			if deepest = depth; depth < 20 {
				assert.NoError(t, call.await(context.Background(), pools[depth%2], func() { descend(depth + 1) }))
			}
		}
		descend(0)
		assert.Equal(t, 20, deepest)
	})
}

func TestPanicIsReportedByThePoolThatRanTheTask(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		homeHandler, heardAtHome := collectPanics()
		awayHandler, heardAway := collectPanics()
		home, away := newPool(t, homeHandler), newPool(t, awayHandler)
		callInTask(t, home, func() {
			assert.ErrorIs(t, call.await(context.Background(), away, runtime.Goexit), gatepool.ErrGoexit)
		})
		assert.Len(t, heardAway(), 1)
		assert.Empty(t, heardAtHome())
	})
}

func TestSleepingWaiterIsWokenToHelp(t *testing.T) {
	// Each test has both workers taken: one by the first task, and one by the waiter.
	for _, limit := range []int{-1, 2} {
		runBubbled(t, fmt.Sprint("group with limit ", limit), func(t *testing.T) {
			p := newPool(t, gatepool.WithWorkers(2))
			g, _ := p.NewGroup(context.Background())
			g.SetLimit(limit)
			second := make(chan struct{})
			g.Go(func() error { <-second; return nil })
			synctest.Wait()
			waiter := runFunc(context.Background(), p, func() { assert.NoError(t, g.Wait()) })
			synctest.Wait()
			g.Go(func() error { close(second); return nil })
			receive(t, waiter.Done())
		})
	}
	runBubbled(t, "lane whose limit is raised", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		lane, err := p.NewLane(1)
		require.NoError(t, err)
		second := make(chan struct{})
		require.NoError(t, lane.Submit(func() { <-second }))
		require.NoError(t, lane.Submit(func() { close(second) }))
		synctest.Wait()
		waiter := runFunc(context.Background(), p, func() { assert.NoError(t, lane.WaitIdle(t.Context())) })
		synctest.Wait()
		require.NoError(t, lane.SetLimit(2))
		receive(t, waiter.Done())
	})
}

func TestGoexitEndsEveryWaiterOnTheStackWithOneReport(t *testing.T) {
	handler, heard := collectPanics()
	p := newPool(t, gatepool.WithWorkers(1), handler)
	var descend func(calls []waitCall)
	descend = func(calls []waitCall) {
		if len(calls) == 0 {
			runtime.Goexit()
		}
		_ = calls[0].await(context.Background(), p, func() { descend(calls[1:]) })
		t.Errorf("the waiter for a %s went on", calls[0].name)
	}
	_, err := runFunc(context.Background(), p, func() { descend(waitCalls) }).Result()
	require.Len(t, heard(), 1)
	assert.Same(t, heard()[0], err)
	callInTask(t, p, func() {}) // the worker is not lost
}

func TestPanicReachesTheHandlerBeforeAnyoneWaits(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		handler, heard := collectPanics()
		p := newPool(t, gatepool.WithWorkers(2), handler)
		err := call.do(context.Background(), p, panicInSubject, func() {
			time.Sleep(time.Second)
			assert.Len(t, heard(), 1)
		})
		require.Len(t, heard(), 1)
		assert.Same(t, heard()[0], err)
		assert.Contains(t, string(heard()[0].Stack), "panicInSubject")
	})
}

func panicInSubject(context.Context) error { panic(errAwaited) }

func TestWaiterGetsAPanicOfAnyValue(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p := newPool(t, ignorePanics)
		for _, value := range []any{"text", errAwaited, []int{1}, nil} {
			var e *gatepool.PanicError
			require.ErrorAs(t, call.await(context.Background(), p, func() { panic(value) }), &e)
			if value == nil {
				assert.IsType(t, new(runtime.PanicNilError), e.Value)
			} else {
				assert.Equal(t, value, e.Value)
			}
		}
	})
}

func TestClosedPoolRefusesEveryWaitButAJoin(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		check := func(p *gatepool.Pool) {
			ran := false
			err := call.await(context.Background(), p, func() { ran = true })
			assert.Equal(t, call.cannotFail, ran)
			if !call.cannotFail {
				assert.ErrorIs(t, err, gatepool.ErrClosed)
			}
		}
		closed, aborted := newPool(t), newPool(t)
		require.NoError(t, closed.Close())
		check(closed)
		callInTask(t, aborted, func() {
			aborted.Abort()
			check(aborted)
		})
	})
}

func TestWaitForRoomEndsWithThePoolOrTheContext(t *testing.T) {
	for want, end := range map[error]func(*gatepool.Pool, context.CancelCauseFunc){
		gatepool.ErrClosed: func(p *gatepool.Pool, _ context.CancelCauseFunc) { _ = p.Shutdown(givenUp()) },
		errGaveUp:          func(_ *gatepool.Pool, cancel context.CancelCauseFunc) { cancel(errGaveUp) },
	} {
		t.Run(want.Error(), func(t *testing.T) {
			forEachWaitCall(t, func(t *testing.T, call waitCall) {
				p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(1))
				time.AfterFunc(time.Minute, occupy(t, p, 1))
				require.NoError(t, p.Submit(func() {}))
				ctx, cancel := context.WithCancelCause(context.Background())
				defer cancel(nil)
				time.AfterFunc(time.Second, func() { end(p, cancel) })

				start, ran := time.Now(), false
				err := call.await(ctx, p, func() { ran = true })
				assert.Equal(t, call.cannotFail, ran)
				if !call.cannotFail {
					assert.Equal(t, want, err)
					assert.Equal(t, time.Second, time.Since(start))
				}
			})
		})
	}
}

func TestDrainFinishesARecursiveJob(t *testing.T) {
	forEachWaitCall(t, func(t *testing.T, call waitCall) {
		p := newPool(t, gatepool.WithWorkers(2))
		var leaves atomic.Int32
		var split func(depth int)
		split = func(depth int) {
			if depth == 0 {
				if leaves.Inc() == 10 {
					assert.ErrorIs(t, p.Close(), gatepool.ErrOwnTask)
				}
				return
			}
			half := func() { split(depth - 1) }
			assert.NoError(t, call.do(context.Background(), p, func(context.Context) error { half(); return nil }, half))
		}
		callInTask(t, p, func() { split(7) })
		assert.EqualValues(t, 1<<7, leaves.Load())
	})
}
