package gatepool_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestInvalidOptionIsAnErrorThatNamesIt(t *testing.T) {
	for _, c := range []struct {
		want   string
		option gatepool.Option
	}{
		{"WithMinWorkers must be at least 1, not 0", gatepool.WithMinWorkers(0)},
		{"WithMinWorkers(40000) is above WithMaxWorkers(32767)", gatepool.WithMinWorkers(40000)},
		{"WithMaxWorkers must be at least 1, not -1", gatepool.WithMaxWorkers(-1)},
		{"WithWorkers must be at least 1, not 0", gatepool.WithWorkers(0)},
		{"WithQueueLimit must be at least 1, not 0", gatepool.WithQueueLimit(0)},
		{"WithBlockingDelay must be at least 0s, not -1s", gatepool.WithBlockingDelay(-time.Second)},
		{"WithGatePeriod must be at least 1ns, not 0s", gatepool.WithGatePeriod(0)},
		{"WithIdleTimeout must be at least 1ns, not 0s", gatepool.WithIdleTimeout(0)},
		{"WithGrowth must be Adaptive or OneByOne, not Growth(9)", gatepool.WithGrowth(9)},
		{"WithPanicHandler: handler is nil", gatepool.WithPanicHandler(nil)},
		{"WithObserver: observer is nil", gatepool.WithObserver(nil)},
		{"option 2 is nil", nil},
	} {
		p, err := gatepool.New(gatepool.WithName("valid"), c.option)
		assert.ErrorContains(t, err, c.want)
		assert.Nil(t, p)
	}
}

func TestOptionsSetTheWorkerLimits(t *testing.T) {
	type options = []gatepool.Option
	for name, c := range map[string]struct {
		options options
		want    [2]int
	}{
		"defaults":         {nil, [2]int{runtime.GOMAXPROCS(0), 32767}},
		"a low maximum":    {options{gatepool.WithMaxWorkers(1)}, [2]int{1, 1}},
		"a minimum":        {options{gatepool.WithMinWorkers(100)}, [2]int{100, 32767}},
		"a fixed size":     {options{gatepool.WithWorkers(5)}, [2]int{5, 5}},
		"the later counts": {options{gatepool.WithWorkers(5), gatepool.WithMaxWorkers(2), gatepool.WithMinWorkers(1)}, [2]int{1, 2}},
	} {
		minimum, maximum := newPool(t, c.options...).WorkerLimits()
		assert.Equal(t, c.want, [2]int{minimum, maximum}, name)
	}
}

func TestInvalidWorkerLimitsChangeNothing(t *testing.T) {
	p := newPool(t)
	require.NoError(t, p.SetWorkerLimits(2, 3))
	assert.ErrorContains(t, p.SetWorkerLimits(0, 5), "SetWorkerLimits: the minimum must be at least 1, not 0")
	assert.ErrorContains(t, p.SetWorkerLimits(5, 4), "SetWorkerLimits: the maximum, 4, is below the minimum, 5")
	minimum, maximum := p.WorkerLimits()
	assert.Equal(t, [2]int{2, 3}, [2]int{minimum, maximum})
}

func TestExtremeOptionsDoNotOverflow(t *testing.T) {
	for name, opts := range map[string][]gatepool.Option{
		"largest": {
			gatepool.WithMinWorkers(1), gatepool.WithMaxWorkers(math.MaxInt), gatepool.WithQueueLimit(math.MaxInt),
			gatepool.WithIdleTimeout(math.MaxInt64), gatepool.WithBlockingDelay(0), gatepool.WithGatePeriod(math.MaxInt64),
		},
		"largest fixed size": {gatepool.WithWorkers(math.MaxInt), gatepool.WithBlockingDelay(math.MaxInt64)},
		"smallest": {
			gatepool.WithMinWorkers(1), gatepool.WithQueueLimit(1),
			gatepool.WithIdleTimeout(1), gatepool.WithBlockingDelay(1), gatepool.WithGatePeriod(1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, opts...)
			asTask(t, p, func() {
				done := make(chan struct{})
				accepted(t, p.TrySubmit(func() { close(done) }))
				gatepool.Block(func() { <-done })
			})
		})
	}
}

func TestGrowthPrintsAsItsName(t *testing.T) {
	assert.Equal(t, "Adaptive", gatepool.Adaptive.String())
	assert.Equal(t, "OneByOne", gatepool.OneByOne.String())
}

func TestNilTaskIsRefusedOnEveryRoute(t *testing.T) {
	onRoutes(t, everyRoute, func(t *testing.T, r submitRoute) {
		p := newPool(t)
		assert.ErrorIs(t, r.open(t, p)(nil), gatepool.ErrNilTask)
		assert.Zero(t, p.Stats())
	})
}

// contextCalls returns the calls that submit fn with a context.
func contextCalls(t *testing.T, p *gatepool.Pool, fn func(context.Context)) map[string]func(context.Context) error {
	lane, keyed := mustLane(t, p, 1), mustKeyed[int](t, p, 1)
	return map[string]func(context.Context) error{
		"Pool":  func(ctx context.Context) error { return p.SubmitContext(ctx, fn) },
		"Lane":  func(ctx context.Context) error { return lane.SubmitContext(ctx, fn) },
		"Keyed": func(ctx context.Context) error { return keyed.SubmitContext(ctx, 0, fn) },
	}
}

func TestNilContextIsAnErrorThatNamesIt(t *testing.T) {
	p := newPool(t)
	calls := contextCalls(t, p, func(context.Context) {})
	calls["WaitIdle"], calls["Shutdown"] = p.WaitIdle, p.Shutdown
	calls["Lane.WaitIdle"], calls["Keyed.WaitIdle"] = mustLane(t, p, 1).WaitIdle, mustKeyed[int](t, p, 1).WaitIdle
	for name, call := range calls {
		assert.ErrorContains(t, call(nil), "context is nil", name)
	}
	assert.Zero(t, p.Stats())
	assert.NoError(t, p.Submit(func() {}), "the failed Shutdown closed the pool")
}

func TestEndedContextIsRefusedWithItsCause(t *testing.T) {
	p := newPool(t)
	cause := errors.New("too late")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	for name, call := range contextCalls(t, p, func(context.Context) {}) {
		assert.Equal(t, cause, call(ctx), name)
	}
	assert.Zero(t, p.Stats())
}

func TestAcceptedTaskRunsThoughItsContextHasEnded(t *testing.T) {
	p := newPool(t, gatepool.WithWorkers(1))
	release := occupy(t, p, 1)
	ctx, cancel := context.WithCancel(t.Context())
	var seen []error
	for _, call := range contextCalls(t, p, func(ctx context.Context) { seen = append(seen, ctx.Err()) }) {
		assert.NoError(t, call(ctx))
	}
	cancel()
	release()
	mustIdle(t, p)
	assert.Equal(t, []error{context.Canceled, context.Canceled, context.Canceled}, seen)
}
