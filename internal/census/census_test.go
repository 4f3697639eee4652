package census

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"example.com/gatepool/internal/prim"
)

func TestSettledLooksPastABatchOfWakeUps(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var taker Taker
	defer taker.Close()
	const batch, rounds = 20, 100
	var now, settled int
	for range rounds {
		var wg sync.WaitGroup
		for range batch {
			wg.Go(func() {})
		}
		now += taker.Now().Runnable
		settled += taker.Settled().Runnable
		wg.Wait()
	}
	// Sums, since the runtime may preempt the caller or reorder any one round.
	assert.Greater(t, now, batch*rounds/2)
	assert.Less(t, settled, now/2)
}

func TestSettledCountsGoroutinesThatStayBusy(t *testing.T) {
	defer goleak.VerifyNone(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const hogs = 5
	var wg sync.WaitGroup
	var done atomic.Bool
	for range hogs {
		wg.Go(func() {
			for !done.Load() {
				prim.Spin(1 << 16) // the race detector's atomics cannot be preempted
			}
		})
	}
	var taker Taker
	for range 3 {
		assert.GreaterOrEqual(t, others(taker.Settled()), hogs)
	}
	done.Store(true)
	taker.Close()
	wg.Wait()
}
