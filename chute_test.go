package gatepool_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// longRun is enough submissions in a row for a goroutine to earn the pool's chute
// and fill it several times.
const longRun = 6000

func TestALongRunOfSubmissionsKeepsItsOrderAmongOthers(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release := occupy(t, p, 1)
	var got, want []int
	record := func(i int) { got = append(got, i) }
	for i := range longRun {
		want = append(want, i)
		switch {
		case i%2000 == 1999:
			var other sync.WaitGroup
			other.Go(func() { assert.NoError(t, p.Submit(func() { record(i) })) })
			other.Wait()
		case i%2800 == 2799:
			gatepool.Run(t.Context(), p, func(context.Context) (int, error) { record(i); return i, nil })
		case i > 4000 && i%3 == 0:
			require.NoError(t, gatepool.QueueUserWorkItem(p, record, i))
		default:
			require.NoError(t, p.Submit(func() { record(i) }))
		}
	}
	assert.Equal(t, longRun, p.Stats().Queued)
	release()
	require.NoError(t, p.WaitIdle(t.Context()))
	assert.Equal(t, want, got)
}

func TestALongRunOfSubmissionsStopsAtTheQueueLimit(t *testing.T) {
	onRoutes(t, routesNamed("TrySubmit", "Keyed.TrySubmit"), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(longRun))
		defer occupy(t, p, 1)()
		submit := r.open(t, p)
		for range longRun {
			require.NoError(t, submit(func() {}))
		}
		assert.ErrorIs(t, submit(func() {}), gatepool.ErrFull)
	})
}

func TestALongRunOfSubmissionsIsSeenByAbort(t *testing.T) {
	onRoutes(t, routesNamed("Submit", "Keyed.Submit"), func(t *testing.T, r submitRoute) {
		p := newPool(t, gatepool.WithWorkers(1))
		defer occupy(t, p, 1)()
		submit := r.open(t, p)
		for range longRun {
			require.NoError(t, submit(func() { t.Error("a dropped task ran") }))
		}
		assert.Equal(t, longRun, p.Abort())
		assert.ErrorIs(t, submit(func() {}), gatepool.ErrClosed)
	})
}

func TestALongRunOfSubmissionsRacingShutdownLosesNothing(t *testing.T) {
	onRoutes(t, routesNamed("Submit", "Keyed.Submit"), func(t *testing.T, r submitRoute) {
		for round := range 100 {
			p := newPool(t, gatepool.WithWorkers(2))
			submit := r.open(t, p)
			var ran atomic.Int64
			var accepted int64
			for {
				if accepted == int64(longRun/2+round) {
					go p.Close()
				}
				if submit(func() { ran.Add(1) }) != nil {
					break
				}
				accepted++
			}
			require.NoError(t, p.Close())
			require.Equal(t, accepted, ran.Load())
		}
	})
}

// The slices are plain, so the race detector checks happens-before.
func TestALongRunOfKeyedSubmissionsKeepsEachKeysOrder(t *testing.T) {
	const keys = 64
	for _, workers := range []int{1, 4} {
		p := newPool(t, gatepool.WithWorkers(workers))
		keyed, release := mustKeyed[int](t, p, 1), occupy(t, p, workers)
		var got, want [keys][]int
		for i := range 10 * longRun {
			key := i % 1000 * i % (keys - 3)
			want[key] = append(want[key], i)
			record := func() { got[key] = append(got[key], i) }
			switch {
			case i%longRun == longRun-1:
				inParallel(1, func(int) { accepted(t, keyed.Submit(key, record)) })
			case i > 5*longRun && i%3 == 0:
				accepted(t, keyed.SubmitContext(context.WithValue(t.Context(), flowKey{}, i), key, func(ctx context.Context) {
					got[key] = append(got[key], ctx.Value(flowKey{}).(int))
				}))
			default:
				accepted(t, keyed.Submit(key, record))
			}
			if i == longRun/2 {
				release()
			}
		}
		mustIdle(t, keyed)
		assert.Equal(t, want, got)
	}
}

func TestALongRunOfKeyedSubmissionsKeepsEveryKeyApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys, rounds = 500, 6 // enough that some share a place in the Keyed's cache
		p := newPool(t, gatepool.WithWorkers(1))
		keyed, release := mustKeyed[int](t, p, 1), occupy(t, p, 1)
		for i := range keys * rounds {
			accepted(t, keyed.Submit(i%keys, func() { time.Sleep(time.Second) }))
		}
		start := time.Now()
		release()
		require.NoError(t, p.SetWorkerLimits(keys, keys))
		mustIdle(t, keyed)
		assert.Equal(t, rounds*time.Second, time.Since(start))
	})
}

func TestALongRunOfSubmissionsKeepsNoKey(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	keyed, release := mustKeyed[*[64]byte](t, p, 1), occupy(t, p, 1)
	key := new([64]byte)
	watched := weak.Make(key)
	for range longRun {
		accepted(t, keyed.Submit(key, func() {}))
	}
	release()
	mustIdle(t, keyed)
	runtime.GC()
	assert.True(t, watched.Value() == nil)
	runtime.KeepAlive(keyed)
}
