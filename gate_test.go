package gatepool_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
	"example.com/gatepool/internal/prim"
)

// The gate reads counts for the whole process, so none of these tests may run in
// parallel with another. Those in a bubble sleep on its clock, which costs nothing.

// A gateRig is a pool with a minimum of two workers, and the gate's decisions.
type gateRig struct {
	*gatepool.Pool
	t      *testing.T
	events journal[gatepool.Event]
	wait   func(func()) // how tasks make a blocking call
}

func newGateRig(t *testing.T, opts ...gatepool.Option) *gateRig {
	r := &gateRig{t: t, wait: func(fn func()) { fn() }}
	r.Pool = newPool(t, append([]gatepool.Option{gatepool.WithMinWorkers(2), gatepool.WithObserver(r.events.add)}, opts...)...)
	return r
}

// onEachKindOfWait runs test in a bubble with signalled waits, and in another without.
func onEachKindOfWait(t *testing.T, test func(t *testing.T, r *gateRig, signalled bool), opts ...gatepool.Option) {
	for name, signalled := range map[string]bool{"signalled": true, "unsignalled": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newGateRig(t, opts...)
				// The bubble's clock moves only when all in it wait. Outside, one
				// garbage collection could keep the CPUs busy for minutes of it.
				r.StageIdleCPUs()
				if signalled {
					r.wait = gatepool.Block
				}
				test(t, r, signalled)
			})
		})
	}
}

// submit queues n tasks that make a blocking call.
func (r *gateRig) submit(n int, call func()) {
	for range n {
		require.NoError(r.t, r.Submit(func() { r.wait(call) }))
	}
}

// hold queues n tasks that wait until release is called, or the test ends.
func (r *gateRig) hold(n int) (release func()) {
	held := make(chan struct{})
	release = sync.OnceFunc(func() { close(held) })
	r.t.Cleanup(release)
	r.submit(n, func() { <-held })
	return release
}

// after lets d pass in the bubble, and returns the pool's state then.
func (r *gateRig) after(d time.Duration) gatepool.Stats {
	time.Sleep(d)
	synctest.Wait()
	return r.Stats()
}

func (r *gateRig) reasons() (reasons []gatepool.Reason) {
	for _, e := range r.events.all() {
		reasons = append(reasons, e.Reason)
	}
	return reasons
}

func TestOneByOneAddsWorkersAtTheCLRsPace(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, signalled bool) {
		r.hold(100)
		added := r.after(10*time.Second-100*time.Millisecond).Workers - 2
		if signalled {
			assert.Equal(t, 40, added)
			assert.NotContains(t, r.reasons(), gatepool.ReasonStarvation)
		} else {
			assert.Equal(t, 19, added)
			assert.NotContains(t, r.reasons(), gatepool.ReasonInferred)
		}
		assert.Len(t, r.reasons(), added)
	}, gatepool.WithGrowth(gatepool.OneByOne))
}

func TestAdaptiveStepsMultiplyAtTheBlockingDelay(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, signalled bool) {
		r.hold(2000)
		assert.Equal(t, 2+128, r.after(200*time.Millisecond).Workers)
		assert.Equal(t, 2+128+512, r.after(gatepool.DefaultBlockingDelay).Workers)
		assert.Equal(t, 2000, r.after(gatepool.DefaultBlockingDelay).Workers)

		reason := gatepool.ReasonInferred
		if signalled {
			reason = gatepool.ReasonBlocking
		}
		assert.Equal(t, []gatepool.Reason{reason, reason, reason}, r.reasons())
	})
}

func TestStepsStartAfreshAfterAPeriodWithNoBacklog(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
		r.hold(200)
		require.Equal(t, 200, r.after(time.Second).Workers)
		r.hold(1000)
		assert.Equal(t, 200+128, r.after(200*time.Millisecond).Workers)
	})
}

func TestASignalledWaitWakesTheGateAtOnce(t *testing.T) {
	for _, growth := range []gatepool.Growth{gatepool.Adaptive, gatepool.OneByOne} {
		synctest.Test(t, func(t *testing.T) {
			r := newGateRig(t, gatepool.WithGrowth(growth))
			signal, held := make(chan struct{}), make(chan struct{})
			defer close(held)
			r.submit(3, func() {
				<-signal
				gatepool.Block(func() { <-held })
			})
			require.Equal(t, 2, r.after(0).Workers, "the gate is asleep, beside a backlog")
			close(signal)
			assert.Equal(t, 3, r.after(0).Blocked)
		})
	}
}

func TestWithNoBlockingDelayEachSignalledWaitIsReplacedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newGateRig(t, gatepool.WithBlockingDelay(0), gatepool.WithGrowth(gatepool.OneByOne))
		r.wait = gatepool.Block
		r.hold(500)
		assert.Equal(t, 500, r.after(0).Blocked)
	})
}

func TestIdleWorkersReplaceWaitingOnesWithoutAStep(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
		release := r.hold(600)
		r.after(time.Second)
		release()
		require.Equal(t, 600, r.after(time.Second).Idle)
		steps := len(r.reasons())

		r.hold(600)
		assert.Zero(t, r.after(200*time.Millisecond).Queued)
		assert.Len(t, r.reasons(), steps)
	})
}

func TestStarvationAddsWorkersWhenNoStepIsDue(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
		r.hold(200)
		assert.Equal(t, 2+128+3, r.after(1900*time.Millisecond).Workers)
		assert.Equal(t, gatepool.ReasonStarvation, r.reasons()[1])
	}, gatepool.WithBlockingDelay(time.Hour))
}

func TestASaturatedDownstreamRestrainsThePool(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
		slots := make(chan struct{}, 10)
		r.submit(3000, func() {
			slots <- struct{}{}
			time.Sleep(20 * time.Millisecond)
			<-slots
		})
		s := r.after(6200 * time.Millisecond)
		assert.EqualValues(t, 3000, s.Completed)
		assert.LessOrEqual(t, s.Workers, 600)
		assert.Contains(t, r.reasons(), gatepool.ReasonRestraint)
	})
}

func TestAStallAtTheMaximumIsReported(t *testing.T) {
	for name, limit := range map[string]gatepool.Option{"growing": gatepool.WithMaxWorkers(5), "fixed": gatepool.WithWorkers(5)} {
		t.Run(name, func(t *testing.T) {
			onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
				r.hold(6)
				r.after(400 * time.Millisecond)
				require.NotContains(t, r.reasons(), gatepool.ReasonStalled)
				assert.Equal(t, 5, r.after(time.Second).Workers)
				assert.Contains(t, r.reasons(), gatepool.ReasonStalled)
			}, limit)
		})
	}
}

func TestRaisingTheMaximumEndsAStall(t *testing.T) {
	onEachKindOfWait(t, func(t *testing.T, r *gateRig, _ bool) {
		r.hold(50)
		r.after(2 * time.Second)
		require.NoError(t, r.SetWorkerLimits(2, 100))
		assert.Equal(t, 50, r.after(200*time.Millisecond).Workers)
	}, gatepool.WithMaxWorkers(5))
}

func TestSurplusWorkersParkWhenSignalledWaitsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newGateRig(t)
		r.wait = gatepool.Block
		release := r.hold(100)
		require.Equal(t, 100, r.after(0).Blocked)

		r.wait = func(fn func()) { fn() }
		r.hold(50)
		release()
		s := r.after(0)
		assert.Equal(t, 2, s.Running)
		assert.Equal(t, 48, s.Queued)
	})
}

func TestWorkersComeAndGoWithUnsignalledWaits(t *testing.T) {
	const waiters = 16
	r := newGateRig(t, gatepool.WithMaxWorkers(waiters))
	var waiting sync.WaitGroup
	waiting.Add(waiters)
	computing := make(chan struct{})
	r.submit(waiters, func() {
		waiting.Done()
		<-computing
	})

	// These keep up a backlog, so that no worker parks for want of work.
	shrunk := make(chan struct{})
	var done atomic.Bool
	defer done.Store(true)
	var compute func(struct{})
	compute = func(struct{}) {
		<-computing
		prim.Spin(1 << 20)
		if r.Stats().Running <= 2 && done.CompareAndSwap(false, true) {
			close(shrunk)
		}
		if !done.Load() {
			_ = gatepool.QueueUserWorkItem(r.Pool, compute, struct{}{}) // a task's own submission is accepted
		}
	}
	waiting.Wait()
	for range 1000 {
		require.NoError(t, gatepool.QueueUserWorkItem(r.Pool, compute, struct{}{}))
	}
	close(computing)
	receive(t, shrunk)
	require.NoError(t, r.Close())
	assert.Contains(t, r.reasons(), gatepool.ReasonInferred)
}

func TestAProbeFindsWaitsThatABusyHostHides(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var hogs, started sync.WaitGroup
	var done atomic.Bool
	defer hogs.Wait()
	defer done.Store(true)
	started.Add(3)
	for range 3 {
		hogs.Go(func() {
			for started.Done(); !done.Load(); {
				prim.Spin(1 << 16)
			}
		})
	}
	started.Wait()

	// At this period starvation alone would take hours, since the CPUs are full.
	r := newGateRig(t, gatepool.WithGatePeriod(100*time.Millisecond))
	const tasks = 500
	var arrived atomic.Int32
	together := make(chan struct{})
	release := sync.OnceFunc(func() { close(together) })
	defer release()
	r.submit(tasks, func() {
		if arrived.Inc() == tasks {
			release()
		}
		<-together
	})
	receive(t, together)
	require.NoError(t, r.Close())
	assert.Contains(t, r.reasons(), gatepool.ReasonProbe)
}

func TestTheDefaultMinimumFollowsGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithGrowth(gatepool.OneByOne))
		for range 2000 {
			require.NoError(t, p.Submit(func() { time.Sleep(10 * time.Millisecond) }))
		}
		for _, procs := range []int{2, 5, 1} {
			runtime.GOMAXPROCS(procs)
			time.Sleep(time.Second + 5*time.Millisecond)
			synctest.Wait()
			assert.Equal(t, procs, p.Stats().Running)
		}
	})
}

// A bubble ends only once its goroutines have, so with the gate left running
// this would never return.
func TestTheGateLeavesAnUnclosedPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := gatepool.New(gatepool.WithMinWorkers(2), gatepool.WithIdleTimeout(time.Second))
		require.NoError(t, err)
		r := gateRig{Pool: p, t: t, wait: gatepool.Block}
		r.submit(50, func() { time.Sleep(time.Millisecond) })
		assert.Zero(t, r.after(2*time.Second).Workers)
	})
}

func TestTheGuardOnThreadsEndsWithTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newGateRig(t)
		r.StageScarceThreads()
		release := r.hold(10)
		require.Equal(t, 2, r.after(10*time.Second).Workers)
		require.Equal(t, []gatepool.Reason{gatepool.ReasonRestraint}, r.reasons())
		release()
		elapse(time.Second)

		// A waiter that still took threads to be scarce would run the task itself.
		r.StageIdleCPUs()
		r.hold(1)
		asTask(t, r.Pool, func() {
			_, err := runFunc(t.Context(), r.Pool, func() { time.Sleep(time.Minute) }).Wait(givingUpAfter(t, time.Second))
			assert.ErrorIs(t, err, errGaveUp)
		})
		elapse(time.Minute)
	})
}
