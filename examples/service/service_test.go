package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// client uses each connection once, so that it never holds a spare one, for
// which a stopping server would wait.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// post submits a job, and returns the status, or 0 if there was no answer.
func post(url, account, text string) int {
	resp, err := client.Post(url+"/accounts/"+account+"/jobs", "text/plain", strings.NewReader(text))
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

// A heldService is a running service with room for two waiting jobs. No job ends
// until release is called.
type heldService struct {
	url     string
	started chan context.Context // each job's, as it starts
	release func()
	stop    func() error
}

func startHeld(t *testing.T, deadline time.Duration) heldService {
	held, release := context.WithCancel(t.Context())
	started := make(chan context.Context, 10)
	s, err := newService(2, func(ctx context.Context, _ job) {
		started <- ctx
		<-held.Done()
	})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- s.serve(ctx, listener, deadline) }()
	return heldService{"http://" + listener.Addr().String(), started, release, func() error {
		cancel()
		return <-served
	}}
}

// backUp leaves one job running and two waiting behind it.
func (s heldService) backUp(t *testing.T) {
	require.Equal(t, http.StatusAccepted, post(s.url, "ada", "running"))
	<-s.started
	for range 2 {
		require.Equal(t, http.StatusAccepted, post(s.url, "ada", "waiting"))
	}
}

func TestJobOutlivesItsRequestAndHoldsUpNoOtherAccount(t *testing.T) {
	s := startHeld(t, time.Minute)
	for _, account := range []string{"ada", "brian"} {
		require.Equal(t, http.StatusAccepted, post(s.url, account, "job"))
		ctx := <-s.started
		assert.NoError(t, ctx.Err())
		assert.NotNil(t, ctx.Value(http.ServerContextKey))
	}
	s.release()
	assert.NoError(t, s.stop())
}

func TestFullQueueAnswers503AndShowsInStats(t *testing.T) {
	s := startHeld(t, time.Minute)
	s.backUp(t)
	assert.Equal(t, http.StatusServiceUnavailable, post(s.url, "brian", "refused"))

	resp, err := client.Get(s.url + "/stats")
	require.NoError(t, err)
	defer resp.Body.Close()
	var stats gatepool.Stats
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&stats))
	assert.Equal(t, 2, stats.Queued)
	assert.EqualValues(t, 3, stats.Submitted)
	assert.EqualValues(t, 1, stats.Rejected)

	s.release()
	assert.NoError(t, s.stop())
	assert.Len(t, s.started, 2, "the waiting jobs ran, and the refused one did not")
}

func TestMissedDeadlineCountsTheJobsLost(t *testing.T) {
	s := startHeld(t, time.Millisecond)
	s.backUp(t)
	err := s.stop()
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "dropped: 2, still running: 1")
}

func TestOversizedJobIsRefused(t *testing.T) {
	s := startHeld(t, time.Minute)
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(s.url, "ada", strings.Repeat("x", maxJobBytes+1)))
	s.release()
	assert.NoError(t, s.stop())
	assert.Empty(t, s.started)
}
