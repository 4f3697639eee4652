package gatepool_test

import (
	"encoding/json"
	"log/slog"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// causeRetirements makes an observed pool with an idle timeout of a second emit n events.
func causeRetirements(t *testing.T, p *gatepool.Pool, n int) {
	for range n {
		asTask(t, p, func() {})
		elapse(time.Second)
	}
}

func newObservedPool(t *testing.T, observer func(gatepool.Event)) *gatepool.Pool {
	return newPool(t, gatepool.WithName(awkwardName), gatepool.WithIdleTimeout(time.Second), gatepool.WithObserver(observer))
}

func TestSlowObserverMissesTheOldestEventsAndIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 1100
		hold := make(chan struct{})
		var events []gatepool.Event
		p := newObservedPool(t, func(e gatepool.Event) {
			<-hold
			events = append(events, e)
		})
		causeRetirements(t, p, n)
		close(hold)
		require.NoError(t, p.Close())
		assert.Less(t, len(events), n)
		accounted := 0
		for _, e := range events {
			accounted += 1 + e.Missed
			require.EqualValues(t, accounted, e.Stats.Completed)
		}
		assert.Equal(t, n, accounted)
	})
}

func TestStuckObserverStopsNeitherTheGateNorShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hold := make(chan struct{})
		defer close(hold)
		p := newPool(t, gatepool.WithMinWorkers(1), gatepool.WithGrowth(gatepool.OneByOne),
			gatepool.WithObserver(func(gatepool.Event) { <-hold }))
		requireSideBySide(t, p.Submit, 5)
		start := time.Now()
		require.NoError(t, p.Close())
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestFailingObserverIsLoggedAndHearsTheNextEvent(t *testing.T) {
	for want, fail := range map[string]func(){"a string": failWithString, gatepool.ErrGoexit.Error(): runtime.Goexit} {
		synctest.Test(t, func(t *testing.T) {
			logged := captureDefaultLog(t)
			causeRetirements(t, newObservedPool(t, func(gatepool.Event) { fail() }), 3)
			require.Len(t, logged(), 3)
			assert.Equal(t, want, logged()[0]["panic"])
		})
	}
}

func TestObserverMayCallThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *gatepool.Pool
		done := make(chan error)
		p = newObservedPool(t, func(gatepool.Event) {
			accepted(t, p.Submit(func() {}))
			done <- p.Close()
		})
		causeRetirements(t, p, 1)
		assert.NoError(t, receive(t, done))
		assert.EqualValues(t, 2, p.Stats().Completed)
	})
}

func TestEventReadsWellThroughSlog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := captureDefaultLog(t)
		causeRetirements(t, newObservedPool(t, func(e gatepool.Event) { slog.Info("gate", "event", e) }), 1)
		require.Len(t, logged(), 1)
		event := logged()[0]["event"].(map[string]any)
		assert.Equal(t, awkwardName, event["pool"])
		assert.Equal(t, "retirement", event["reason"])
		assert.Subset(t, event["stats"], map[string]any{"workers": 0.0, "completed": 1.0})
	})
}

func TestEventShowsItsReasonByNameAndItsLosses(t *testing.T) {
	e := gatepool.Event{Reason: gatepool.ReasonStalled, Missed: 3}
	text, err := json.Marshal(e)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"Reason":"stalled"`)
	assert.Contains(t, e.LogValue().String(), "missed=3")
	assert.NotContains(t, gatepool.Event{}.LogValue().String(), "missed")
}
