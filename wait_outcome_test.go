package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/petermattis/goid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// An outcomeCase is one cell of the table in TestEveryWaitEndsWithTheDocumentedResult.
type outcomeCase struct {
	call   waitCall
	ending string
	route  string
	state  string
	queued bool // the state changes, and the context ends, before the task starts
}

func TestEveryWaitEndsWithTheDocumentedResult(t *testing.T) {
	for _, call := range waitCalls {
		for _, ending := range []string{"return", "error", "panic", "Goexit", "cancelled"} {
			for _, route := range []string{"waiter", "stolen", "global"} {
				for _, state := range []string{"open", "draining", "aborted"} {
					for when, queued := range map[string]bool{"queued": true, "running": false} {
						runBubbled(t, fmt.Sprintf("%s/%s/%s/%s while %s", call.name, ending, route, state, when),
							outcomeCase{call, ending, route, state, queued}.run)
					}
				}
			}
		}
	}
}

// The clock of the bubble orders each case.
const (
	changeWhileQueued  = 1 * time.Second
	waitBegins         = 2 * time.Second
	changeWhileRunning = 3 * time.Second
	subjectTakes       = 4 * time.Second
)

// observedOutcome is what happened in a case.
type observedOutcome struct {
	waiter, runner int64 // goroutines; 0 if the subject never ran
	returned       bool  // the wait did
	err            error // from the wait, or else from the task that it was in
	reports        []*gatepool.PanicError
}

func (c outcomeCase) run(t *testing.T) {
	handler, heard := collectPanics()
	workers := 1
	if c.route == "stolen" {
		workers = 2
	}
	p := newPool(t, gatepool.WithWorkers(workers), handler)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)

	changeAt, release := changeWhileRunning, func() {}
	if c.queued {
		if changeAt = changeWhileQueued; c.route != "waiter" {
			release = occupy(t, p, 1)
		}
	}
	time.AfterFunc(changeAt, func() {
		defer release()
		if c.ending == "cancelled" {
			cancel(errGaveUp)
		}
		switch c.state {
		case "draining":
			_ = p.Shutdown(givenUp())
		case "aborted":
			p.Abort()
		}
	})

	var o observedOutcome
	wait := func() {
		o.waiter = goid.Get()
		o.err = c.call.do(ctx, p, func(ctx context.Context) error {
			o.runner = goid.Get()
			time.Sleep(subjectTakes)
			return c.end(ctx)
		}, func() { time.Sleep(waitBegins) })
		o.returned = true
	}
	if c.route == "global" {
		done := make(chan struct{})
		go func() {
			defer close(done)
			wait()
		}()
		receive(t, done)
	} else {
		f := runFunc(context.Background(), p, wait)
		receive(t, f.Done())
		if _, err := f.Result(); err != nil {
			o.err = err
		}
	}
	closePool(t, p)
	o.reports = heard()
	assert.EqualValues(t, len(o.reports), p.Stats().Panicked)
	c.check(t, o)
}

func (c outcomeCase) end(ctx context.Context) error {
	switch c.ending {
	case "error":
		return errAwaited
	case "panic":
		panic(errAwaited)
	case "Goexit":
		runtime.Goexit()
	}
	return context.Cause(ctx)
}

func (c outcomeCase) check(t *testing.T, o observedOutcome) {
	dropped := c.queued && c.state == "aborted"
	skipped := c.queued && c.ending == "cancelled" && c.call.skips
	if dropped && !c.call.cannotFail || skipped {
		assert.Zero(t, o.runner, "the task ran")
		assert.Empty(t, o.reports)
		assert.True(t, dropped && errors.Is(o.err, gatepool.ErrClosed) || skipped && errors.Is(o.err, errGaveUp), "the wait returned %v", o.err)
		return
	}

	require.NotZero(t, o.runner, "the task never ran")
	byWaiter := c.route == "waiter" || dropped // Abort leaves a half to its joiner
	assert.Equal(t, byWaiter, o.runner == o.waiter, "its waiter ran it")
	assert.Equal(t, !byWaiter || c.ending != "Goexit", o.returned, "the wait returned")

	want := map[string]error{"error": errAwaited, "cancelled": errGaveUp, "panic": errAwaited, "Goexit": gatepool.ErrGoexit}[c.ending]
	if c.ending != "panic" && c.ending != "Goexit" {
		assert.Equal(t, want, o.err)
		assert.Empty(t, o.reports)
		return
	}
	require.Len(t, o.reports, 1)
	assert.Equal(t, want, o.reports[0].Value)
	assert.Contains(t, string(o.reports[0].Stack), "outcomeCase.end")
	if o.returned || c.route != "global" { // an outsider that Goexit took has nobody to tell
		assert.Same(t, o.reports[0], o.err)
	}
}
