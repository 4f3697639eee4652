package gatepool_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

// hangTimeout turns a hang into a failure. No passing test waits this long, and
// in a synctest bubble it passes at once.
const hangTimeout = time.Minute

// newPool returns a pool that is closed when the test ends, and whose books must
// balance then.
func newPool(t testing.TB, opts ...gatepool.Option) *gatepool.Pool {
	t.Helper()
	p, err := gatepool.New(opts...)
	require.NoError(t, err)
	t.Cleanup(func() { closePool(t, p) })
	return p
}

// closePool drains p and checks its books.
func closePool(t testing.TB, p *gatepool.Pool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), hangTimeout)
	defer cancel()
	err := p.Shutdown(ctx)
	s := p.Stats()
	require.NoError(t, err, "the pool did not drain: %+v", s)
	assert.Equal(t, s.Submitted, s.Completed+s.Dropped, "submitted = completed + dropped: %+v", s)
	assert.Zero(t, s.Queued, "tasks queued after the drain")
	assert.Zero(t, s.Workers, "workers after the drain")
}

// occupy returns once n workers are each held in a task, in an unsignalled wait.
// They go on when release is called, which may be done twice, or the test ends.
func occupy(t testing.TB, p *gatepool.Pool, n int) (release func()) {
	t.Helper()
	started, hold := make(chan struct{}, n), make(chan struct{})
	release = sync.OnceFunc(func() { close(hold) })
	t.Cleanup(release)
	for range n {
		require.NoError(t, p.Submit(func() {
			started <- struct{}{}
			<-hold
		}))
		receive(t, started)
	}
	return release
}

// receive returns the next value from c, and fails the test if none comes.
func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	timeout := time.NewTimer(hangTimeout)
	defer timeout.Stop()
	select {
	case v := <-c:
		return v
	case <-timeout.C:
		require.FailNow(t, "nothing was received")
		panic("unreachable")
	}
}

// A journal records values from any goroutine, in order of arrival.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// collectPanics returns a panic handler, and a function that lists what it has
// heard so far.
func collectPanics() (handler gatepool.Option, heard func() []*gatepool.PanicError) {
	var panics journal[*gatepool.PanicError]
	return gatepool.WithPanicHandler(panics.add), panics.all
}

const childTestVariable = "GATEPOOL_TEST_CHILD"

// inChildProcess runs the calling test again in a new process, where this call
// runs body and exits. It returns that process's output, and an error unless it
// exited with status 0. The child exits with 1 if body fails the test.
func inChildProcess(t *testing.T, body func()) (output string, err error) {
	t.Helper()
	if os.Getenv(childTestVariable) == t.Name() {
		body()
		if t.Failed() {
			t.FailNow() // the testing package prints the failure and exits
		}
		os.Exit(0)
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run="+strings.Join(levels, "/"), "-test.timeout="+hangTimeout.String())
	// Without atexit_sleep_ms the race detector lingers for a second.
	cmd.Env = append(os.Environ(), childTestVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}
