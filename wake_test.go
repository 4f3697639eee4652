package gatepool_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// These pools have a fixed size wherever they can, since the gate would turn a
// lost wake-up from a hang into a delay.

func TestTrivialTaskPassesAStuckOne(t *testing.T) {
	pairs := func(t *testing.T, submit submitFunc, n int) {
		meet, done := make(chan struct{}), make(chan struct{})
		stuck, trivial := func() { <-meet; done <- struct{}{} }, func() { meet <- struct{}{} }
		for range n {
			accepted(t, submit(stuck))
			accepted(t, submit(trivial))
			<-done
		}
	}
	// In a bubble, a lost wake-up is reported as a deadlock.
	onRoutesInBubble(t, queueRoutes, func(t *testing.T, r submitRoute) {
		n := stress(20_000)
		outside, inside := newPool(t, gatepool.WithWorkers(2)), newPool(t, gatepool.WithWorkers(3))
		pairs(t, r.open(t, outside), n)
		submit := r.open(t, inside)
		asTask(t, inside, func() { pairs(t, submit, n/4) })
	})
}

func TestBurstWakesAWorkerForEachTask(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const workers = 16
		p := newPool(t, gatepool.WithWorkers(workers))
		submit := r.open(t, p)
		for range stress(30) {
			for range 300 { // quick tasks teach the workers to take large batches
				accepted(t, submit(func() {}))
			}
			requireSideBySide(t, submit, workers)
			asTask(t, p, func() { requireSideBySide(t, submit, workers-1) })
		}
	})
}

func TestTasksBatchedBehindAStuckOneStillRun(t *testing.T) {
	onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
		const n = 2000
		p := newPool(t, gatepool.WithWorkers(2))
		submit := r.open(t, p)
		release := occupy(t, p, 2)
		var others sync.WaitGroup
		others.Add(n - 1)
		for i := range n {
			if i == n/2 {
				accepted(t, submit(others.Wait))
			} else {
				accepted(t, submit(others.Done))
			}
		}
		release()
		mustIdle(t, p)
	})
}

func TestTightQueueLimitNeverStalls(t *testing.T) {
	for limit := 1; limit <= 5; limit++ {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(t, gatepool.WithWorkers(1+limit%3), gatepool.WithQueueLimit(limit))
				each := stress(tightTasksEach)
				var ran atomic.Int64
				task := func() { ran.Add(1) }
				inParallel(len(queueRoutes), func(i int) {
					submit := queueRoutes[i].open(t, p)
					for range each {
						accepted(t, submit(task))
					}
				})
				mustIdle(t, p)
				assert.EqualValues(t, each*len(queueRoutes), ran.Load())
			})
		})
	}
}

func TestBurstsThatMeetTheIdleTimeoutAllRun(t *testing.T) {
	onRoutesInBubble(t, queueRoutes, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(3), gatepool.WithIdleTimeout(time.Millisecond))
		submit := r.open(t, p)
		for range stress(1000) {
			requireSideBySide(t, submit, 3)
			time.Sleep(time.Millisecond) // ends at the very instant when the workers retire
		}
	})
}

func TestFullConcurrencyReturnsAfterWorkersEnd(t *testing.T) {
	const workers = 4
	failAll := func(fail func()) func(*testing.T, *gatepool.Pool, submitFunc) {
		return func(t *testing.T, _ *gatepool.Pool, submit submitFunc) {
			for range 3 * workers {
				accepted(t, submit(fail))
			}
		}
	}
	for name, end := range map[string]func(*testing.T, *gatepool.Pool, submitFunc){
		"idle": func(*testing.T, *gatepool.Pool, submitFunc) { elapse(time.Hour) },
		"shrink": func(t *testing.T, p *gatepool.Pool, _ submitFunc) {
			require.NoError(t, p.SetWorkerLimits(1, 1))
			synctest.Wait()
			require.NoError(t, p.SetWorkerLimits(workers, workers))
		},
		"panic":           failAll(func() { panic("failed") }),
		"Goexit":          failAll(runtime.Goexit),
		"panic in Block":  failAll(func() { gatepool.Block(func() { panic("failed") }) }),
		"Goexit in Block": failAll(func() { gatepool.Block(runtime.Goexit) }),
	} {
		t.Run(name, func(t *testing.T) {
			onRoutesInBubble(t, queueRoutes, func(t *testing.T, r submitRoute) {
				handler, _ := collectPanics()
				p := newPool(t, gatepool.WithWorkers(workers), handler)
				submit := r.open(t, p)
				requireSideBySide(t, submit, workers)
				end(t, p, submit)
				requireSideBySide(t, submit, workers)
				mustIdle(t, p)
				assert.Equal(t, workers, p.Stats().Idle)
			})
		})
	}
}

func TestNestedSubmissionsNeverWaitForRoom(t *testing.T) {
	onRoutesInBubble(t, waitingRoutes, func(t *testing.T, r submitRoute) {
		depth, want := 8, 9841 // 3^0 + ... + 3^8
		if dearBuild() {
			depth, want = 6, 1093
		}
		for workers := 1; workers <= 2; workers++ {
			p := newPool(t, gatepool.WithWorkers(workers), gatepool.WithQueueLimit(1))
			require.NoError(t, spawnTriples(t, r.open(t, p), depth, func() {}))
			mustIdle(t, p)
			assert.EqualValues(t, want, p.Stats().Completed)
		}
	})
}

// spawnTriples submits the root of a tree in which each task calls visit and then
// submits three more.
func spawnTriples(t *testing.T, submit submitFunc, depth int, visit func()) error {
	return submit(func() {
		visit()
		for i := 0; i < 3 && depth > 0; i++ {
			accepted(t, spawnTriples(t, submit, depth-1, visit))
		}
	})
}

func TestTaskMaySubmitUnderALockThatAllTasksTake(t *testing.T) {
	onRoutes(t, waitingRoutes, func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(2), gatepool.WithQueueLimit(1))
		submit := r.open(t, p)
		var mu sync.Mutex
		ran := 0
		asTask(t, p, func() {
			mu.Lock()
			defer mu.Unlock()
			for range 500 {
				accepted(t, submit(func() {
					mu.Lock()
					defer mu.Unlock()
					ran++
				}))
			}
		})
		mustIdle(t, p)
		assert.Equal(t, 500, ran)
	})
}

func TestQueuedTaskReleasesWorkersThatAllWaitForIt(t *testing.T) {
	for name, wait := range map[string]func(func()){"signalled": gatepool.Block, "unsignalled": func(fn func()) { fn() }} {
		t.Run(name, func(t *testing.T) {
			onRoutesInBubble(t, everyRoute, func(t *testing.T, r submitRoute) {
				p := newPool(t, gatepool.WithMinWorkers(2))
				submit := r.open(t, p)
				open := make(chan struct{})
				for range 5 {
					accepted(t, submit(func() { wait(func() { <-open }) }))
				}
				synctest.Wait()
				accepted(t, submit(func() { close(open) }))
				mustIdle(t, p)
			})
		})
	}
}

func TestIdleWorkerReplacesABlockedOneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(4), gatepool.WithGrowth(gatepool.OneByOne))
		occupy(t, p, 4)()
		mustIdle(t, p)
		require.NoError(t, p.SetWorkerLimits(1, 100))
		start := time.Now()
		for range 4 {
			accepted(t, p.Submit(func() { gatepool.Block(func() { time.Sleep(time.Second) }) }))
		}
		mustIdle(t, p)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, 4, p.Stats().Workers)
	})
}

func TestBlockCountsItsWorkerOnceAndOnlyMeanwhile(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	var states [][2]int
	look := func() {
		s := p.Stats()
		states = append(states, [2]int{s.Running, s.Blocked})
	}
	asTask(t, p, func() {
		gatepool.Block(func() {
			gatepool.Block(look)
			look()
		})
		look()
		inParallel(1, func(int) { gatepool.Block(look) }) // off a worker
	})
	assert.Equal(t, [][2]int{{0, 1}, {0, 1}, {1, 0}, {1, 0}}, states)
}

func TestBlockOfNilPanicsAtTheCallSite(t *testing.T) {
	assert.PanicsWithError(t, "gatepool: task is nil: Block needs a function", func() { gatepool.Block(nil) })
}

func TestBacklogDoesNotOvertakeAStuckWorkersBatchForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n, stuck, behind = 20_000, 400, 450 // the last two share a batch
		p := newPool(t, gatepool.WithWorkers(2))
		first, second, hold := occupy(t, p, 1), occupy(t, p, 1), make(chan struct{})
		defer close(hold)
		var order journal[int]
		for i := range n {
			accepted(t, p.Submit(func() {
				if order.add(i); i == stuck {
					<-hold
				}
			}))
		}
		first()
		synctest.Wait()
		second()
		synctest.Wait()
		require.Len(t, order.all(), n)
		assert.Less(t, slices.Index(order.all(), behind), n/4)
	})
}

func TestTrickleOfWorkLetsSpareWorkersExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(8), gatepool.WithIdleTimeout(10*time.Second))
		occupy(t, p, 1)
		occupy(t, p, 7)()
		for range 20 {
			elapse(time.Second)
			asTask(t, p, func() {})
		}
		assert.Equal(t, 2, p.Stats().Workers)
	})
}

func TestEachWorkerExpiresAtItsOwnIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(3), gatepool.WithIdleTimeout(10*time.Second))
		for _, release := range []func(){occupy(t, p, 1), occupy(t, p, 1), occupy(t, p, 1)} {
			release()
			elapse(time.Second)
		}
		elapse(6 * time.Second)
		for want := 3; want >= 0; want-- {
			assert.Equal(t, want, p.Stats().Workers)
			elapse(time.Second)
		}
	})
}
