package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

func TestEveryPageIsFetchedOnceWithinTheLimit(t *testing.T) {
	for _, limit := range []int{1, 2, 8} {
		var out strings.Builder
		s := &site{pages: 100, latency: time.Millisecond}
		require.NoError(t, run(&out, s, limit, time.Minute))
		assert.Contains(t, out.String(), "fetched 100 of 100 pages")
		assert.LessOrEqual(t, s.peak(), limit)
	}
}

func TestDeadlineEndsTheCrawl(t *testing.T) {
	endless := &site{pages: 1 << 28}
	assert.ErrorIs(t, run(io.Discard, endless, 4, 20*time.Millisecond), context.DeadlineExceeded)
}

// crawlWith crawls a site, four pages at a time, where special serves the given
// paths.
func crawlWith(ctx context.Context, special http.HandlerFunc, paths ...string) error {
	mux := http.NewServeMux()
	mux.Handle("/", &site{pages: 100})
	for _, path := range paths {
		mux.Handle(path, special)
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	lane, err := gatepool.Default().NewLane(4)
	if err != nil {
		return err
	}
	_, err = crawl(ctx, lane, server.Client(), server.URL)
	return err
}

func TestLimitIsReached(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(4)
	assert.NoError(t, crawlWith(t.Context(), func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}, "/20", "/40", "/60", "/80"))
}

func TestBrokenLinkIsTheError(t *testing.T) {
	assert.ErrorContains(t, crawlWith(t.Context(), http.NotFound, "/7"), "/7: 404")
}

func TestCancellationReachesARequestInFlight(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("enough")
	assert.ErrorIs(t, crawlWith(ctx, func(_ http.ResponseWriter, r *http.Request) {
		cancel(cause)
		<-r.Context().Done()
		panic(http.ErrAbortHandler) // Returning would send an empty page.
	}, "/7"), cause)
}

func TestBadLimitIsRefused(t *testing.T) {
	assert.ErrorContains(t, run(io.Discard, &site{}, 0, time.Minute), "limit")
}
