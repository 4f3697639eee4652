//go:build unix

package gatepool_test

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
	"example.com/gatepool/internal/policy"
)

// The runtime ends a process at 10,000 threads, and each of these tasks holds one.
func TestTasksStuckInSystemCallsDoNotKillTheProcess(t *testing.T) {
	const tasks = 15_000
	for name, c := range map[string]struct {
		idle      int
		signalled bool
	}{
		"cold":                    {},
		"idle workers, signalled": {idle: tasks, signalled: true},
		"idle workers":            {idle: tasks},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // each has a process of its own
			output, err := inChildProcess(t, func() {
				guarded := make(chan struct{})
				guard := sync.OnceFunc(func() { close(guarded) })
				r := newGateRig(t, gatepool.WithBlockingDelay(0), gatepool.WithObserver(func(e gatepool.Event) {
					if e.Reason == gatepool.ReasonRestraint && e.Stats.Running+e.Stats.Blocked >= policy.SyscallLimit {
						guard()
					}
				}))
				startIdleWorkers(t, r.Pool, c.idle)
				if c.signalled {
					r.wait = gatepool.Block
				}

				// Unlike os.Pipe's, these descriptors block in the kernel.
				var pipe [2]int
				require.NoError(t, syscall.Pipe(pipe[:]))
				r.submit(tasks, func() { _, _ = syscall.Read(pipe[0], make([]byte, 1)) }) // it ends with the pipe
				receive(t, guarded)
				// Nothing signals that growth has stopped. Unguarded, it would pass
				// this mark in a fraction of the time.
				overrun := func() bool { return r.Stats().Queued < tasks-policy.SyscallLimit*11/10 }
				assert.Never(t, overrun, 500*time.Millisecond, 20*time.Millisecond)

				require.NoError(t, syscall.Close(pipe[1]))
				closePool(t, r.Pool)
			})
			require.NoError(t, err, output)
		})
	}
}

func startIdleWorkers(t *testing.T, p *gatepool.Pool, n int) {
	var all sync.WaitGroup
	all.Add(n)
	for range n {
		require.NoError(t, p.Submit(func() {
			all.Done()
			gatepool.Block(all.Wait)
		}))
	}
	require.NoError(t, p.WaitIdle(t.Context()))
	require.GreaterOrEqual(t, p.Stats().Idle, n)
}
