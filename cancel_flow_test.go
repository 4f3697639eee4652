package gatepool_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestSuppressedTokenKeepsItsErrorAndCause(t *testing.T) {
	forEachTokenEnding(t, func(t *testing.T, token gatepool.Token) []context.Context {
		return tokenDescendants(gatepool.SuppressFlow(token), t)
	})
}

func TestSuppressedTokenKeepsItsDeadlineAndHidesItsValues(t *testing.T) {
	deadline := time.Now().Add(time.Hour)
	parent, cancel := context.WithDeadline(context.WithValue(t.Context(), tokenKey("user"), "ann"), deadline)
	defer cancel()
	suppressed := gatepool.SuppressFlow(gatepool.NewCancelSource(parent).Token())

	for _, ctx := range []context.Context{suppressed, gatepool.NewCancelSource(suppressed).Token()} {
		assert.Nil(t, ctx.Value(tokenKey("user")))
		got, ok := ctx.Deadline()
		assert.True(t, ok)
		assert.Equal(t, deadline, got)
	}
	assert.Nil(t, gatepool.SuppressFlow(gatepool.None()).Done())
}

func TestDerivingFromASuppressedTokenStartsNoGoroutine(t *testing.T) {
	assertTokenUseStartsNoGoroutine(t, func() {
		s := gatepool.NewCancelSource(t.Context())
		tokenDescendants(gatepool.SuppressFlow(s.Token()), t)
		s.CancelAfter(0)
	})
}

func TestCancelAfterNeedsNoFreeWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, err := gatepool.New(gatepool.WithWorkers(1))
		require.NoError(t, err)
		defer pool.Close()
		s, start := gatepool.NewCancelSource(), time.Now()
		s.CancelAfter(time.Second)

		_, err = gatepool.Run(s.Token(), pool, func(ctx context.Context) (struct{}, error) {
			<-ctx.Done()
			return struct{}{}, ctx.Err()
		}).Result()
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
	})
}
