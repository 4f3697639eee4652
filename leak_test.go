package gatepool_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// goroutineProfile returns the profile as text, with each goroutine's labels.
func goroutineProfile(t *testing.T) string {
	var b strings.Builder
	assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&b, 1))
	return b.String()
}

// liveHeap collects garbage, and returns the bytes that are left.
func liveHeap() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// keepEverythingBusy starts a pool's workers, gate and timer.
func keepEverythingBusy(t *testing.T, p *gatepool.Pool) {
	for range 4 {
		mustDelay(t, p, time.Millisecond, func() { gatepool.Block(func() { time.Sleep(time.Second) }) })
	}
}

func TestImportAndNewStartNoGoroutine(t *testing.T) {
	output, err := inChildProcess(t, func() {
		// Only the runtime and the testing package may have started any so far.
		stacks := make([]byte, megabyte)
		for line := range strings.Lines(string(stacks[:runtime.Stack(stacks, true)])) {
			if strings.HasPrefix(line, "created by ") {
				assert.Regexp(t, `^created by (runtime|testing)\.`, line)
			}
		}

		const created = "/sched/goroutines-created:goroutines"
		runtime.GC() // the first starts the collector's goroutines
		before := readMetric(created)
		_, err := gatepool.New(gatepool.WithObserver(func(gatepool.Event) {}))
		require.NoError(t, err)
		gatepool.Default()
		assert.Equal(t, before, readMetric(created))
	})
	require.NoError(t, err, output)
}

func TestNewAndCloseLeaveNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for round := range stress(1000) {
			p, err := gatepool.New(gatepool.WithMinWorkers(1), gatepool.WithGrowth(gatepool.OneByOne),
				gatepool.WithName("closed"), gatepool.WithObserver(func(gatepool.Event) {}))
			require.NoError(t, err)
			if round%2 == 0 { // the others are never used, nor closed
				keepEverythingBusy(t, p)
				closePool(t, p)
			}
		}
		synctest.Wait()
		assert.NotContains(t, goroutineProfile(t), `"gatepool":"closed"`)
	})
}

func TestDroppedPoolIsCollectedAfterTheIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := gatepool.New(gatepool.WithMinWorkers(1), gatepool.WithName("dropped"), gatepool.WithIdleTimeout(time.Minute))
		require.NoError(t, err)
		keepEverythingBusy(t, p)
		mustIdle(t, p)
		pool := weak.Make(p)
		elapse(time.Minute - time.Second)
		assert.Contains(t, goroutineProfile(t), `"gatepool":"dropped"`)
		elapse(time.Second)
		assert.NotContains(t, goroutineProfile(t), `"gatepool":"dropped"`)
		runtime.GC()
		assert.True(t, pool.Value() == nil)
	})
}

func TestFinishedTasksAreCollectable(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(2))
		submit := r.open(t, p)
		var payloads []weak.Pointer[[payloadBytes]byte]
		offer := func() {
			for range 100 {
				payload := new([payloadBytes]byte)
				payloads = append(payloads, weak.Make(payload))
				accepted(t, submit(func() { payload[0]++ }))
			}
		}
		offer()
		asTask(t, p, offer)
		asTask(t, p, func() { // these are all stolen
			offer()
			time.Sleep(time.Second)
		})
		mustIdle(t, p)
		synctest.Wait()
		runtime.GC()
		for i, payload := range payloads {
			require.True(t, payload.Value() == nil, "task %d is still reachable", i)
		}
		runtime.KeepAlive(submit)
	})
}

func TestQueuesGiveBackTheStorageOfABurst(t *testing.T) {
	keys := submitRoute{"a key each", false, func(t *testing.T, p *gatepool.Pool) submitFunc {
		k, key := mustKeyed[int](t, p, 1), 0
		return func(fn func()) error { key++; return k.Submit(key, fn) }
	}}
	onRoutesInBubble(t, append(routesNamed("Submit", "SubmitUrgent", "SubmitAfter", "Lane.Submit"), keys), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		submit := r.open(t, p)
		before := liveHeap()
		asTask(t, p, func() {
			for range burstTasks {
				accepted(t, submit(func() {}))
			}
		})
		mustIdle(t, p)
		assert.Less(t, liveHeap()-before, 600e3)
		runtime.KeepAlive(submit)
	})
}

// onBothMakersGroups runs test on a group that an outsider made, and on one that a task
// made, since only that lists the functions that outsiders add.
func onBothMakersGroups(t *testing.T, test func(*testing.T, *gatepool.Pool, *gatepool.Group)) {
	t.Run("an outsider's", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		test(t, p, newLimitedGroup(p, -1))
	})
	t.Run("a task's", func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		var g *gatepool.Group
		asTask(t, p, func() { g = newLimitedGroup(p, -1) })
		test(t, p, g)
	})
}

func TestWaitGivesBackTheStorageOfAGroup(t *testing.T) {
	onBothMakersGroups(t, func(t *testing.T, p *gatepool.Pool, g *gatepool.Group) {
		before := liveHeap()
		release := occupy(t, p, 1)
		for range burstTasks {
			g.Go(func() error { return nil })
		}
		release()
		require.NoError(t, g.Wait())
		mustIdle(t, p)
		assert.Less(t, liveHeap()-before, 600e3)
		runtime.KeepAlive(g)
	})
}

func TestRetiredWorkersDequeIsLetGoOnceEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		before := liveHeap()
		release := occupy(t, p, 1)
		asTask(t, p, func() {
			for range burstTasks {
				accepted(t, p.Submit(func() {}))
			}
			accepted(t, p.SetWorkerLimits(1, 1))
		})
		synctest.Wait()
		release()
		mustIdle(t, p)
		assert.Less(t, liveHeap()-before, 600e3)
	})
}

func TestSetLimitOnAStuckLaneKeepsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(1))
		lane := mustLane(t, p, 1)
		release, hold := occupy(t, p, 1), make(chan struct{})
		defer close(hold)
		for i := range 1000 {
			accepted(t, lane.Submit(func() {
				if i == 400 { // in the middle of a batch
					<-hold
				}
			}))
		}
		release()
		synctest.Wait()
		before := liveHeap()
		for range 10_000 {
			accepted(t, lane.SetLimit(1))
		}
		assert.Less(t, liveHeap()-before, 200e3)
	})
}

func TestWorkerShowsItsPoolAndNothingOfWhoeverStartedIt(t *testing.T) {
	onRoutesInBubble(t, queueRoutes, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithName(awkwardName))
		submit := r.open(t, p)
		hold := make(chan struct{})
		defer close(hold)
		pprof.Do(t.Context(), pprof.Labels("request", "first"), func(context.Context) {
			accepted(t, submit(func() { <-hold }))
		})
		elapse(time.Millisecond)
		profile := goroutineProfile(t)
		assert.Contains(t, profile, fmt.Sprintf(`# labels: {"gatepool":%q}`, awkwardName))
		assert.NotContains(t, profile, `"request":"first"`)
	})
}

func TestStateOfALongRunOfSubmissionsIsCollectable(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release := occupy(t, p, 1)
	var states []weak.Pointer[[64]byte]
	for range longRun {
		state := new([64]byte)
		states = append(states, weak.Make(state))
		accepted(t, gatepool.QueueUserWorkItem(p, func(*[64]byte) {}, state))
	}
	release()
	require.NoError(t, p.Close())
	runtime.GC()
	for i, state := range states {
		require.True(t, state.Value() == nil, "state %d is still reachable", i)
	}
}

func TestIdleKeyIsCollectable(t *testing.T) {
	p := newPool(t)
	keyed, key := mustKeyed[*[64]byte](t, p, 1), new([64]byte)
	watched := weak.Make(key)
	accepted(t, keyed.Submit(key, func() {}))
	mustIdle(t, keyed)
	runtime.GC()
	assert.True(t, watched.Value() == nil)
	runtime.KeepAlive(keyed)
}

func TestEndedFutureKeepsOnlyItsOutcome(t *testing.T) {
	p := newPool(t)
	captured, carried := new([64]byte), new([64]byte)
	inFunction, inContext := weak.Make(captured), weak.Make(carried)
	f := runFunc(context.WithValue(t.Context(), flowKey{}, carried), p, func() { captured[0]++ })
	require.NoError(t, p.Close())
	runtime.GC()
	assert.True(t, inFunction.Value() == nil, "its function")
	assert.True(t, inContext.Value() == nil, "its context")
	runtime.KeepAlive(f)
}

func TestStreamKeepsNoInputOfAnItemThatWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inputs []weak.Pointer[[64]byte]
		in := func(yield func(*[64]byte) bool) {
			for i := byte(0); i < 100; i++ {
				input := &[64]byte{i}
				if inputs = append(inputs, weak.Make(input)); !yield(input) {
					return
				}
			}
		}
		p := newPool(t, gatepool.WithWorkers(2))
		for _, err := range gatepool.Stream(t.Context(), p, in, func(_ context.Context, input *[64]byte) (int, error) {
			if input[0] == 0 {
				synctest.Wait() // for the others to end
				runtime.GC()
				for i, input := range inputs[1:] {
					assert.True(t, input.Value() == nil, "input %d is still reachable", i+1)
				}
			}
			return 0, nil
		}) {
			require.NoError(t, err)
		}
	})
}

func TestEndedJoinKeepsNeitherItsArgumentsNorItsPanic(t *testing.T) {
	p := newPool(t, ignorePanics)
	argument, value := new([64]byte), new([64]byte)
	asArgument, asPanic := weak.Make(argument), weak.Make(value)
	gatepool.ForkJoin(p, func(*[64]byte) bool { return true }, argument, argument)
	assert.Panics(t, func() { p.Join(func() {}, func() { panic(value) }) })
	require.NoError(t, p.Close())
	runtime.GC()
	assert.True(t, asArgument.Value() == nil, "its argument")
	assert.True(t, asPanic.Value() == nil, "its panic")
}

func TestGroupThatIsNeverWaitedForForgetsItsEndedFunctions(t *testing.T) {
	onBothMakersGroups(t, func(t *testing.T, p *gatepool.Pool, g *gatepool.Group) {
		before := liveHeap()
		for range 400 {
			for range 100 {
				g.Go(succeedAtOnce)
			}
			mustIdle(t, p)
		}
		assert.Less(t, liveHeap()-before, 300e3)
		assert.NoError(t, g.Wait())
	})
}
