package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

var errCancelReason = errors.New("the reason")

type tokenKey string

// assertTokenEnded checks every way of observing that ctx has ended.
func assertTokenEnded(ctx context.Context, t *testing.T, err, cause error) {
	t.Helper()
	assert.Equal(t, err, ctx.Err())
	assert.Equal(t, cause, context.Cause(ctx))
	select {
	case <-ctx.Done():
	default:
		assert.Fail(t, "Done is open")
	}
	if token, ok := ctx.(gatepool.Token); ok {
		assert.True(t, token.Canceled())
	}
}

func assertTokenLive(t *testing.T, token gatepool.Token) {
	t.Helper()
	assert.False(t, token.Canceled())
	assert.NoError(t, token.Err())
	assert.NoError(t, context.Cause(token))
	select {
	case <-token.Done():
		assert.Fail(t, "Done is closed")
	default:
	}
}

// tokenDescendants derives a context from ctx in each way that package context
// offers.
func tokenDescendants(ctx context.Context, t *testing.T) []context.Context {
	valued := context.WithValue(ctx, tokenKey("derived"), true)
	child, cancelChild := context.WithCancel(ctx)
	t.Cleanup(cancelChild)
	grandchild, cancelGrandchild := context.WithTimeout(valued, 24*time.Hour)
	t.Cleanup(cancelGrandchild)
	return []context.Context{ctx, valued, child, grandchild}
}

// tokenEndings lists the ways in which a token ends. Each start runs in a
// synctest bubble, and the token has ended when its end returns.
var tokenEndings = []struct {
	name       string
	err, cause error
	start      func() (s *gatepool.CancelSource, end func())
}{
	{"Cancel", context.Canceled, context.Canceled, func() (*gatepool.CancelSource, func()) {
		s := gatepool.NewCancelSource()
		return s, s.Cancel
	}},
	{"zero source", context.Canceled, context.Canceled, func() (*gatepool.CancelSource, func()) {
		var s gatepool.CancelSource
		return &s, s.Cancel
	}},
	{"CancelCause", context.Canceled, errCancelReason, func() (*gatepool.CancelSource, func()) {
		s := gatepool.NewCancelSource()
		return s, func() { s.CancelCause(errCancelReason) }
	}},
	{"countdown", context.DeadlineExceeded, context.DeadlineExceeded, func() (*gatepool.CancelSource, func()) {
		s := gatepool.NewCancelSource()
		s.CancelAfter(time.Second)
		return s, func() { cancelClockAdvance(time.Second) }
	}},
	{"countdown of zero", context.DeadlineExceeded, context.DeadlineExceeded, func() (*gatepool.CancelSource, func()) {
		s := gatepool.NewCancelSource()
		return s, func() { s.CancelAfter(0) }
	}},
	{"second parent token", context.Canceled, errCancelReason, func() (*gatepool.CancelSource, func()) {
		parent := gatepool.NewCancelSource()
		s := gatepool.NewCancelSource(gatepool.NewCancelSource().Token(), parent.Token())
		return s, func() { parent.CancelCause(errCancelReason) }
	}},
	{"parent context", context.Canceled, errCancelReason, func() (*gatepool.CancelSource, func()) {
		parent, cancel := context.WithCancelCause(context.Background())
		return gatepool.NewCancelSource(gatepool.None(), parent), func() { cancel(errCancelReason); synctest.Wait() }
	}},
	{"parent deadline", context.DeadlineExceeded, errCancelReason, func() (*gatepool.CancelSource, func()) {
		parent, cancel := context.WithTimeoutCause(context.Background(), time.Second, errCancelReason)
		return gatepool.NewCancelSource(parent), func() { cancelClockAdvance(time.Second); cancel() }
	}},
}

// cancelClockAdvance moves a bubble's clock, and lets what falls due finish.
func cancelClockAdvance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// forEachTokenEnding checks that the contexts which observe makes from a token
// end with that token's error and cause, whether made before its end or after.
func forEachTokenEnding(t *testing.T, observe func(*testing.T, gatepool.Token) []context.Context) {
	for _, ending := range tokenEndings {
		t.Run(ending.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, end := ending.start()
				early := observe(t, s.Token())
				assertTokenLive(t, s.Token())
				end()
				s.CancelCause(errors.New("too late"))
				s.CancelAfter(0)
				s.CancelAfter(time.Second)
				for _, ctx := range append(early, observe(t, s.Token())...) {
					assertTokenEnded(ctx, t, ending.err, ending.cause)
				}
			})
		})
	}
}

func TestTokenAndDerivedContextsKeepTheFirstErrorAndCause(t *testing.T) {
	forEachTokenEnding(t, func(t *testing.T, token gatepool.Token) []context.Context {
		return tokenDescendants(token, t)
	})
}

func TestLinkedSourceTakesItsParentsErrorAndCause(t *testing.T) {
	forEachTokenEnding(t, func(t *testing.T, token gatepool.Token) []context.Context {
		return tokenDescendants(gatepool.NewCancelSource(token).Token(), t)
	})
}

func TestCallbacksRunOnceHoweverTheTokenEnds(t *testing.T) {
	forEachTokenEnding(t, func(t *testing.T, token gatepool.Token) []context.Context {
		calls := 0
		token.Register(func() { calls++ })
		t.Cleanup(func() { assert.Equal(t, 1, calls) })
		return nil
	})
}

// assertTokenUseStartsNoGoroutine runs use many times, so that a goroutine for
// each stands out from any that the runtime starts.
func assertTokenUseStartsNoGoroutine(t *testing.T, use func()) {
	t.Helper()
	const uses = 1000
	created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(created)
	before := created[0].Value.Uint64()
	for range uses {
		use()
	}
	metrics.Read(created)
	assert.Less(t, created[0].Value.Uint64()-before, uint64(uses/2))
}

func TestDerivingFromATokenStartsNoGoroutine(t *testing.T) {
	assertTokenUseStartsNoGoroutine(t, func() {
		s := gatepool.NewCancelSource(t.Context())
		tokenDescendants(s.Token(), t)
		gatepool.NewCancelSource(s.Token())
		s.CancelAfter(0)
	})
}

func TestNoneIsNeverCancelled(t *testing.T) {
	none := gatepool.None()
	assert.Equal(t, gatepool.Token{}, none)
	assertTokenLive(t, none)
	assert.Nil(t, none.Done())
	assert.Nil(t, none.Value(tokenKey("any")))
	_, ok := none.Deadline()
	assert.False(t, ok)

	unregister := none.Register(func() { assert.Fail(t, "the callback ran") })
	assert.True(t, unregister())
	assert.False(t, unregister())
}

func TestTokensPrintTheirName(t *testing.T) {
	assert.Equal(t, "gatepool.None gatepool.Token", fmt.Sprint(gatepool.None(), gatepool.NewCancelSource().Token()))
}

func TestCancelNamesANilArgument(t *testing.T) {
	assert.PanicsWithValue(t, "gatepool: NewCancelSource: parents[1] is a nil context", func() {
		gatepool.NewCancelSource(t.Context(), nil)
	})
	for _, token := range []gatepool.Token{gatepool.None(), gatepool.NewCancelSource().Token()} {
		assert.PanicsWithValue(t, "gatepool: Token.Register: fn is a nil function", func() { token.Register(nil) })
	}
}

func TestCanceledAgreesWithErrWhileCancelRuns(t *testing.T) {
	for range 2000 {
		s := gatepool.NewCancelSource()
		token := s.Token()
		go s.Cancel()
		for {
			before, canceled, after := token.Err(), token.Canceled(), token.Err()
			if canceled {
				require.Error(t, after)
				break
			}
			require.NoError(t, before)
			runtime.Gosched()
		}
	}
}

func TestCancelAfterRestartsItsCountdownAndSetsNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := gatepool.NewCancelSource()
		s.CancelAfter(time.Hour)
		for range 3 {
			s.CancelAfter(time.Second)
			cancelClockAdvance(time.Second - 1)
			assertTokenLive(t, s.Token())
		}
		_, ok := s.Token().Deadline()
		assert.False(t, ok)
		cancelClockAdvance(1)
		assertTokenEnded(s.Token(), t, context.DeadlineExceeded, context.DeadlineExceeded)
	})
}

func TestCountdownThatLostToARestartOrDetachStaysLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i := range 2000 {
			s := gatepool.NewCancelSource()
			s.CancelAfter(time.Second)
			time.Sleep(time.Second) // wakes together with the countdown
			if i%2 == 0 {
				s.CancelAfter(time.Hour)
			} else {
				s.Detach()
			}
			canceled := s.Token().Canceled()
			synctest.Wait()
			require.Equal(t, canceled, s.Token().Canceled())
			s.Cancel()
		}
	})
}

func TestDetachLetsGoOfParentsCountdownAndCallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), tokenKey("kept"), true), time.Second)
		defer cancel()
		parent := gatepool.NewCancelSource()
		s := gatepool.NewCancelSource(ctx, parent.Token())
		s.CancelAfter(time.Second)
		unregister := s.Token().Register(func() { assert.Fail(t, "a dropped callback ran") })
		linked := gatepool.NewCancelSource(s.Token())

		s.Detach()
		s.Detach()
		timeout, cancelTimeout := context.WithTimeout(s.Token(), time.Minute)
		defer cancelTimeout()
		parent.Cancel()
		cancelClockAdvance(time.Minute)
		assertTokenLive(t, s.Token())
		assert.Equal(t, true, s.Token().Value(tokenKey("kept")))
		assert.Error(t, timeout.Err(), "a timeout relied on the deadline of a former parent")

		ran := false
		s.Token().Register(func() { ran = true })
		s.CancelCause(errCancelReason)
		assert.True(t, ran)
		assert.False(t, unregister())
		assertTokenEnded(linked.Token(), t, context.Canceled, errCancelReason)
	})
}

func TestParentThatLostToDetachStaysLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 2000 {
			ctx, cancel := context.WithCancel(t.Context())
			parent := gatepool.NewCancelSource()
			s := gatepool.NewCancelSource(ctx, parent.Token())
			go parent.Cancel()
			cancel()
			s.Detach()
			canceled := s.Token().Canceled()
			synctest.Wait()
			require.Equal(t, canceled, s.Token().Canceled())
		}
	})
}

func TestFinishedSourcesAndCallbacksLeaveTheHeapFlat(t *testing.T) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	longLived := gatepool.NewCancelSource()
	link := func(others ...context.Context) *gatepool.CancelSource {
		s := gatepool.NewCancelSource(append([]context.Context{t.Context(), longLived.Token()}, others...)...)
		s.CancelAfter(time.Hour)
		return s
	}
	ended := link()
	ended.Cancel()

	for name, c := range map[string]struct {
		rounds int
		round  func()
	}{
		"cancelled":    {100_000, func() { link().Cancel() }},
		"detached":     {100_000, func() { link().Detach() }},
		"born ended":   {10_000, func() { link(ended.Token()) }},
		"unregistered": {10_000, func() { longLived.Token().Register(func() {})() }},
		"ended by another parent": {10_000, func() {
			other := gatepool.NewCancelSource()
			link(other.Token())
			other.Cancel()
		}},
	} {
		before := liveHeap()
		for range c.rounds {
			c.round()
		}
		assert.Less(t, liveHeap()-before, int64(200<<10), name)
	}
	runtime.KeepAlive(longLived)
}

func BenchmarkTokenCanceled(b *testing.B) {
	token := gatepool.NewCancelSource().Token()
	for b.Loop() {
		token.Canceled()
	}
}

func BenchmarkCancelLinkedSource(b *testing.B) {
	parent := gatepool.NewCancelSource().Token()
	b.ReportAllocs()
	for b.Loop() {
		gatepool.NewCancelSource(parent).Cancel()
	}
}
