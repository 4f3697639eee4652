package gatepool_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/petermattis/goid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

// joinTree calls leaf for each i in [0, n), by halving, and sums the results.
func joinTree(p *gatepool.Pool, n int, leaf func(i int) int) int {
	var sum func(r [2]int) int
	sum = func(r [2]int) int {
		if r[1]-r[0] == 1 {
			return leaf(r[0])
		}
		mid := (r[0] + r[1]) / 2
		a, b := gatepool.ForkJoin(p, sum, [2]int{r[0], mid}, [2]int{mid, r[1]})
		return a + b
	}
	return sum([2]int{0, n})
}

func TestForkJoinSumsATree(t *testing.T) {
	const n = 1 << 14
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
				assert.Equal(t, n*(n-1)/2, joinTree(p, n, func(i int) int { return i }))
			}, gatepool.WithWorkers(workers), gatepool.WithQueueLimit(1))
		})
	}
}

func TestForkJoinKeepsResultsOfDifferentTypesApart(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		for i := range 200 {
			a, b := gatepool.ForkJoin(p, func(n int) string {
				x, y := gatepool.ForkJoin(p, func(s string) int { return len(s) }, "a", "bb")
				return strconv.Itoa(n*100 + x*10 + y)
			}, i+1, i+2)
			assert.Equal(t, []string{fmt.Sprint(i+1, "12"), fmt.Sprint(i+2, "12")}, []string{a, b})
		}
	}, gatepool.WithWorkers(3))
}

func TestJoinRunsHalvesThatBlockSideBySide(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		start := time.Now()
		joinTree(p, 128, func(int) int { time.Sleep(time.Second); return 0 })
		assert.Equal(t, time.Second, time.Since(start))
	}, gatepool.WithWorkers(128))
}

func TestOutsidersJoinRunsOnWorkersUntilThePoolCloses(t *testing.T) {
	p := newPool(t)
	caller := goid.Get()
	onCaller := func(int) bool { return goid.Get() == caller }
	a, b := gatepool.ForkJoin(p, onCaller, 0, 0)
	assert.False(t, a || b)
	closePool(t, p)
	a, b = gatepool.ForkJoin(p, onCaller, 0, 0)
	assert.True(t, a && b)
}

func TestAbortDropsNoHalfOfAJoin(t *testing.T) {
	const n = 1 << 10
	for _, workers := range []int{1, 4} {
		p := newPool(t, gatepool.WithWorkers(workers))
		assert.Equal(t, n, joinTree(p, n, func(i int) int {
			if i%100 == 0 {
				assert.Zero(t, p.Abort())
			}
			return 1
		}))
	}
}

func TestJoinPanicsOnlyAfterTheOtherHalfHasEnded(t *testing.T) {
	forBothCallers(t, func(t *testing.T, p *gatepool.Pool) {
		ended := false
		assert.PanicsWithError(t, "gatepool: panic in task: first", func() {
			p.Join(func() {
				time.Sleep(time.Millisecond)
				panic("first")
			}, func() {
				time.Sleep(time.Second)
				ended = true
			})
		})
		assert.True(t, ended)
	}, gatepool.WithWorkers(2), ignorePanics)
}

// joinPlaces are the ways in which a join's halves come to run on its caller.
// Each calls join on a goroutine that Goexit may take, and returns when that is over.
var joinPlaces = map[string]func(t *testing.T, p *gatepool.Pool, join func()){
	"offered and taken back": func(t *testing.T, p *gatepool.Pool, join func()) {
		receive(t, runFunc(context.Background(), p, join).Done())
	},
	"in place": func(t *testing.T, p *gatepool.Pool, join func()) {
		receive(t, runFunc(context.Background(), p, func() { whereJoinsRunInPlace(t, p, join) }).Done())
	},
	"on a closed pool": func(t *testing.T, p *gatepool.Pool, join func()) {
		require.NoError(t, p.Close())
		done := make(chan struct{})
		go func() {
			defer close(done)
			join()
		}()
		receive(t, done)
	},
}

// whereJoinsRunInPlace calls fn beneath enough untaken halves that the worker
// offers no more.
func whereJoinsRunInPlace(t *testing.T, p *gatepool.Pool, fn func()) {
	var nest func(depth int)
	nest = func(depth int) {
		if depth > 0 {
			p.Join(func() { nest(depth - 1) }, func() {})
			return
		}
		for range 1000 {
			p.Join(func() {}, func() {})
		}
		before := p.Stats().Submitted
		p.Join(func() {}, func() {})
		assert.Equal(t, before, p.Stats().Submitted, "the join offered a half")
		fn()
	}
	nest(16)
}

func TestJoinRunsAndReportsBothHalvesHoweverTheyEnd(t *testing.T) {
	for name, place := range joinPlaces {
		for _, first := range []string{"return", "panic", "Goexit"} {
			for _, second := range []string{"return", "panic", "Goexit"} {
				runBubbled(t, fmt.Sprintf("%s/%s and %s", name, first, second), func(t *testing.T) {
					testJoinEndings(t, place, first, second)
				})
			}
		}
	}
}

func testJoinEndings(t *testing.T, place func(*testing.T, *gatepool.Pool, func()), first, second string) {
	handler, heard := collectPanics()
	p := newPool(t, gatepool.WithWorkers(1), handler)
	var (
		ran       int
		failures  []any
		recovered any
		wentOn    bool
	)
	half := func(ending string) bool {
		switch ran++; ending {
		case "panic":
			failures = append(failures, ran)
			panic(ran)
		case "Goexit":
			failures = append(failures, gatepool.ErrGoexit)
			runtime.Goexit()
		}
		return true
	}
	place(t, p, func() {
		func() {
			defer func() { recovered = recover() }()
			a, b := gatepool.ForkJoin(p, half, first, second)
			assert.True(t, a && b && failures == nil)
		}()
		wentOn = true
	})
	closePool(t, p)

	assert.Equal(t, 2, ran)
	var reported []any
	for _, e := range heard() {
		reported = append(reported, e.Value)
	}
	require.Equal(t, failures, reported)
	assert.EqualValues(t, len(failures), p.Stats().Panicked)
	assert.Equal(t, first != "Goexit" && second != "Goexit", wentOn)
	if wentOn && failures != nil {
		assert.Same(t, heard()[0], recovered)
	}
}

func TestFailuresInAWideTreeAreEachReportedOnce(t *testing.T) {
	const n, every = 1 << 12, 401
	for name, fail := range map[string]func(){"panic": func() { panic(errAwaited) }, "Goexit": runtime.Goexit} {
		for _, workers := range []int{1, 2, 8} {
			t.Run(fmt.Sprintf("%s/%d workers", name, workers), func(t *testing.T) {
				handler, heard := collectPanics()
				p := newPool(t, gatepool.WithWorkers(workers), handler)
				var leaves atomic.Int32
				_, err := runFunc(context.Background(), p, func() {
					joinTree(p, n, func(i int) int {
						if leaves.Inc(); i%every == every-1 {
							fail()
						}
						return 0
					})
				}).Result()
				assert.EqualValues(t, n, leaves.Load())
				assert.Len(t, heard(), n/every)
				assert.Contains(t, heard(), err)
				assert.Equal(t, n, joinTree(p, n, func(int) int { return 1 }), "the workers are fit for more")
			})
		}
	}
}

func TestPanicPassesUpADeepJoinWithOneReport(t *testing.T) {
	const depth = 2000
	handler, heard := collectPanics()
	p := newPool(t, gatepool.WithWorkers(2), handler)
	var (
		others  atomic.Int32
		descend func(n int)
	)
	descend = func(n int) {
		deeper, other := func() { descend(n - 1) }, func() { others.Inc() }
		switch {
		case n == 0:
			panic(errAwaited)
		case n%2 == 0:
			p.Join(deeper, other)
		default:
			p.Join(other, deeper)
		}
	}
	assert.PanicsWithError(t, "gatepool: panic in task: "+errAwaited.Error(), func() { descend(depth) })
	assert.EqualValues(t, depth, others.Load())
	assert.Len(t, heard(), 1)
}

func TestJoinsOfferHalvesAgainOnceAThiefComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, gatepool.WithWorkers(2))
		release := occupy(t, p, 1)
		callInTask(t, p, func() {
			whereJoinsRunInPlace(t, p, func() {
				release()
				time.Sleep(time.Millisecond)
				var c crowd
				p.Join(func() { c.stay(time.Second) }, func() { c.stay(time.Second) })
				assert.Equal(t, 2, c.peak)
			})
		})
	})
}

func TestJoinLeavesItsHalvesOwnSubmissionsQueued(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	halves, children := 0, 0
	half := func() {
		halves++
		assert.NoError(t, p.Submit(func() { children++ }))
	}
	callInTask(t, p, func() {
		for range 500 {
			p.Join(half, half)
		}
		assert.Zero(t, children)
	})
	closePool(t, p)
	assert.Equal(t, 1000, halves)
	assert.Equal(t, 1000, children)
}
