package gatepool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"example.com/gatepool"
)

func TestLinkedSourceHasTheFirstValuesAndTheEarliestDeadline(t *testing.T) {
	soon := time.Now().Add(time.Hour)
	first, cancelFirst := context.WithDeadline(context.WithValue(t.Context(), tokenKey("first"), 1), soon.Add(time.Hour))
	defer cancelFirst()
	second, cancelSecond := context.WithDeadline(context.WithValue(t.Context(), tokenKey("second"), 2), soon)
	defer cancelSecond()

	s := gatepool.NewCancelSource(first, second, t.Context(), first)
	linked := gatepool.NewCancelSource(s.Token())
	check := func() {
		for _, token := range []gatepool.Token{s.Token(), linked.Token()} {
			assert.Equal(t, 1, token.Value(tokenKey("first")))
			assert.Nil(t, token.Value(tokenKey("second")))
			deadline, ok := token.Deadline()
			assert.True(t, ok)
			assert.Equal(t, soon, deadline)
		}
	}
	check()
	s.CancelAfter(0)
	s.Detach()
	check()
}

func TestLinkedSourceDoesNotCancelItsParent(t *testing.T) {
	parent := gatepool.NewCancelSource()
	sibling := gatepool.NewCancelSource(parent.Token())
	gatepool.NewCancelSource(parent.Token()).Cancel()
	assertTokenLive(t, parent.Token())
	assertTokenLive(t, sibling.Token())
}

func TestLinkedSourceIsBornEndedByItsFirstEndedParent(t *testing.T) {
	ended, cancel := context.WithCancelCause(t.Context())
	cancel(errCancelReason)
	expired := gatepool.NewCancelSource()
	expired.CancelAfter(-1)

	assertTokenEnded(gatepool.NewCancelSource(t.Context(), ended, expired.Token()).Token(), t,
		context.Canceled, errCancelReason)

	assertTokenEnded(gatepool.NewCancelSource(t.Context(), expired.Token(), ended).Token(), t,
		context.DeadlineExceeded, context.DeadlineExceeded)

}

func TestCancelDoesNotReplaceTheCauseOfAParentThatEndedFirst(t *testing.T) {
	for range 100 {
		parent, cancel := context.WithCancelCause(t.Context())
		s := gatepool.NewCancelSource(parent)
		cancel(errCancelReason)
		s.Cancel()
		require.Equal(t, errCancelReason, context.Cause(s.Token()))
	}
}

// tokenForeignParent is a context that package context knows nothing of.
type tokenForeignParent struct {
	context.Context
	done chan struct{}
	err  error
}

func (c tokenForeignParent) Done() <-chan struct{} { return c.done }

func (c tokenForeignParent) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

func TestLinkedSourceFollowsAnyKindOfContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := fmt.Errorf("peer left: %w", context.Canceled)
		parent := tokenForeignParent{context.Background(), make(chan struct{}), err}
		descendants := tokenDescendants(gatepool.NewCancelSource(parent).Token(), t)
		close(parent.done)
		synctest.Wait()
		for _, ctx := range descendants {
			assertTokenEnded(ctx, t, err, err)
		}
	})
}

func TestLongChainOfLinkedSourcesNeedsNoDeepStack(t *testing.T) {
	const length = 30_000
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	root := gatepool.NewCancelSource(context.WithValue(t.Context(), tokenKey("root"), true))
	last, calls := root, 0
	for range length {
		last = gatepool.NewCancelSource(last.Token())
		last.Token().Register(func() { calls++ })
	}
	assert.Equal(t, true, last.Token().Value(tokenKey("root")))
	root.CancelCause(errCancelReason)
	assertTokenEnded(last.Token(), t, context.Canceled, errCancelReason)
	assert.Equal(t, length, calls)
}

func TestEveryConcurrentCancelReturnsWithItsLinkedSourcesEnded(t *testing.T) {
	const size = 24
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		sources := []*gatepool.CancelSource{gatepool.NewCancelSource()}
		var linked [size][]gatepool.Token
		var calls atomic.Int32
		for i := 1; i < size; i++ {
			a, b := random.IntN(i), random.IntN(i)
			s := gatepool.NewCancelSource(sources[a].Token(), sources[b].Token())
			s.Token().Register(func() { calls.Inc() })
			sources = append(sources, s)
			linked[a], linked[b] = append(linked[a], s.Token()), append(linked[b], s.Token())
		}
		var wg sync.WaitGroup
		for _, i := range []int{0, 0, random.IntN(size), random.IntN(size), random.IntN(size)} {
			wg.Go(func() {
				late := gatepool.NewCancelSource(sources[i].Token(), sources[size-1].Token())
				sources[i].Cancel()
				for _, token := range append([]gatepool.Token{late.Token()}, linked[i]...) {
					assert.True(t, token.Canceled())
				}
			})
		}
		wg.Wait()
		require.EqualValues(t, size-1, calls.Load())
	}
}

// tokenHookedParent never ends. It lets a test act while a source links to it or
// unlinks from it.
type tokenHookedParent struct {
	context.Context
	onLink, onUnlink func()
}

func (tokenHookedParent) Done() <-chan struct{} { return make(chan struct{}) }

func (c tokenHookedParent) AfterFunc(func()) (stop func() bool) {
	c.onLink()
	return func() bool { c.onUnlink(); return true }
}

func TestSourceThatEndsWhileLinkingLetsGoOfEveryParent(t *testing.T) {
	parent, unlinked := gatepool.NewCancelSource(), false
	hooked := tokenHookedParent{context.Background(), parent.Cancel, func() { unlinked = true }}
	assert.True(t, gatepool.NewCancelSource(parent.Token(), hooked).Token().Canceled())
	assert.True(t, unlinked)
}

func TestParentThatEndsDuringDetachIsNotFollowed(t *testing.T) {
	parent := gatepool.NewCancelSource()
	hooked := tokenHookedParent{context.Background(), func() {}, parent.Cancel}
	s := gatepool.NewCancelSource(hooked, parent.Token())
	s.Detach()
	assert.True(t, parent.Token().Canceled())
	assertTokenLive(t, s.Token())
}

func TestSourceLinkedDuringItsParentsCancelIsNotMissed(t *testing.T) {
	for range 500 {
		parent := gatepool.NewCancelSource()
		var linked []gatepool.Token
		var wg sync.WaitGroup
		wg.Go(parent.Cancel)
		for !parent.Token().Canceled() && len(linked) < 100 {
			linked = append(linked, gatepool.NewCancelSource(parent.Token()).Token())
		}
		wg.Wait()
		require.False(t, slices.ContainsFunc(linked, func(token gatepool.Token) bool { return !token.Canceled() }))
	}
}
