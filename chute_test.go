package gatepool_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// longRun is enough submissions in a row for a goroutine to earn the pool's chute
// and fill it several times.
const longRun = 1500

func TestALongRunOfSubmissionsKeepsItsOrderAmongOthers(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release := occupy(t, p, 1)
	var got, want []int
	record := func(i int) { got = append(got, i) }
	for i := range longRun {
		want = append(want, i)
		switch {
		case i%500 == 499:
			var other sync.WaitGroup
			other.Go(func() { assert.NoError(t, p.Submit(func() { record(i) })) })
			other.Wait()
		case i%700 == 699:
			gatepool.Run(t.Context(), p, func(context.Context) (int, error) { record(i); return i, nil })
		case i > 1000 && i%3 == 0:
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
	p := newPool(t, gatepool.WithWorkers(1), gatepool.WithQueueLimit(longRun))
	defer occupy(t, p, 1)()
	for range longRun {
		require.NoError(t, p.TrySubmit(func() {}))
	}
	assert.ErrorIs(t, p.TrySubmit(func() {}), gatepool.ErrFull)
}

func TestALongRunOfSubmissionsIsSeenByAbort(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	defer occupy(t, p, 1)()
	for range longRun {
		require.NoError(t, p.Submit(func() { t.Error("a dropped task ran") }))
	}
	assert.Equal(t, longRun, p.Abort())
	assert.ErrorIs(t, p.Submit(func() {}), gatepool.ErrClosed)
}

func TestALongRunOfSubmissionsRacingShutdownLosesNothing(t *testing.T) {
	for round := range 100 {
		p := newPool(t, gatepool.WithWorkers(2))
		var ran atomic.Int64
		var accepted int64
		for {
			if accepted == int64(longRun+round) {
				go p.Close()
			}
			if p.Submit(func() { ran.Add(1) }) != nil {
				break
			}
			accepted++
		}
		require.NoError(t, p.Close())
		require.Equal(t, accepted, ran.Load())
	}
}
