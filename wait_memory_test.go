//go:build !race && !gatepool_slowid

// The race detector allocates, as does the slow source of goroutine ids.

package gatepool_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/gatepool"
)

func TestForkJoinAllocatesNothingAndRunOnce(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	double := func(n int) int { return 2 * n }
	measure := func() {
		assert.Zero(t, testing.AllocsPerRun(1000, func() { gatepool.ForkJoin(p, double, 1, 2) }))
		assert.Equal(t, 1.0, testing.AllocsPerRun(1000, func() { _, _ = gatepool.Run(context.Background(), p, returnSeven).Result() }))
	}
	measure()
	callInTask(t, p, measure)
}

func TestFinishedWaitsUnderOneContextLeaveTheHeapFlat(t *testing.T) {
	heap := func() int64 {
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	for _, call := range waitCalls {
		p := newPool(t, gatepool.WithWorkers(1))
		callInTask(t, p, func() {
			before := heap()
			for range 100_000 {
				_ = call.await(t.Context(), p, func() {})
			}
			assert.Less(t, heap()-before, int64(1<<20), call.name)
		})
	}
}
