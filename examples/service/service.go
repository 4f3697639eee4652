package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"example.com/gatepool"
)

const (
	maxJobBytes = 4 << 10 // with the queue limit, bounds the memory of waiting jobs
	maxAtOnce   = 64      // spares a slow downstream, for which the pool would keep growing
)

type job struct{ account, text string }

// A service runs each account's jobs one at a time, in the order accepted.
type service struct {
	pool     *gatepool.Pool
	accounts *gatepool.Keyed[string]
	do       func(context.Context, job)
}

func newService(queueLimit int, do func(context.Context, job)) (*service, error) {
	pool, err := gatepool.New(
		gatepool.WithName("jobs"),
		gatepool.WithQueueLimit(queueLimit),
		gatepool.WithMaxWorkers(maxAtOnce),
	)
	if err != nil {
		return nil, err
	}
	accounts, err := gatepool.NewKeyed[string](pool, 1)
	if err != nil {
		return nil, err
	}
	return &service{pool, accounts, do}, nil
}

// serve answers requests until ctx ends, and then stops within the deadline.
func (s *service) serve(ctx context.Context, listener net.Listener, deadline time.Duration) error {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /accounts/{account}/jobs", s.postJob)
	mux.HandleFunc("GET /stats", s.getStats)
	server := &http.Server{Handler: mux, ReadTimeout: 5 * time.Second}
	defer server.Close()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, s.stop(server, deadline))
	case <-ctx.Done():
		return s.stop(server, deadline)
	}
}

// stop drains the pool before the server, so that meanwhile a new job gets a
// clear refusal and /stats shows the backlog going down.
func (s *service) stop(server *http.Server, deadline time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	if err := s.pool.Shutdown(ctx); err != nil {
		dropped := s.pool.Abort()
		stats := s.pool.Stats()
		return fmt.Errorf("draining for %v: %w (jobs dropped: %d, still running: %d)",
			deadline, err, dropped, stats.Running+stats.Blocked)
	}
	if err := server.Shutdown(ctx); err != nil {
		return fmt.Errorf("every job is done, but closing connections: %w", err)
	}
	return nil
}

func (s *service) postJob(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxJobBytes))
	if err != nil {
		status := http.StatusBadRequest
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, err.Error(), status)
		return
	}
	j := job{r.PathValue("account"), string(text)}

	// The request's context ends with the response. The job outlives that, and
	// keeps only the values.
	ctx := context.WithoutCancel(r.Context())
	if err := s.accounts.TrySubmit(j.account, func() { s.do(ctx, j) }); err != nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable) // full or closed
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

func (s *service) getStats(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.pool.Stats()) // It fails only if the client has gone.
}
