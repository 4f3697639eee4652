//go:build !gatepool_explore

// Package prim names the synchronisation primitives that the scheduler is built
// from. They are the ordinary ones, at no cost, unless the gatepool_explore
// build tag swaps them for ones that a test can interleave.
package prim

import (
	"sync"
	std "sync/atomic"

	"go.uber.org/atomic"
)

type (
	// Bool is an atomic bool.
	Bool = atomic.Bool
	// Uint32 is an atomic uint32.
	Uint32 = atomic.Uint32
	// Pointer is an atomic *T.
	Pointer[T any] = atomic.Pointer[T]
)

// Uint64 is an atomic uint64 that is aligned on 32-bit targets too.
type Uint64 struct {
	_ [0]std.Uint64 // lends its alignment
	atomic.Uint64
}

// A contended Lock spins between tries, twice as long each time, from about the
// length of a section up to about 10 µs. Then it sleeps.
const (
	minBackoff = 1 << 11
	maxBackoff = 1 << 15
)

// Mutex is a lock for sections of a few nanoseconds. A sync.Mutex puts a loser to
// sleep at once if other goroutines are runnable, and then each Unlock pays to wake
// one. Backing off instead lets the winner keep the cache line for a run of sections.
type Mutex struct{ sync.Mutex }

// Lock locks m.
func (m *Mutex) Lock() {
	if !m.TryLock() {
		m.backOff()
	}
}

func (m *Mutex) backOff() {
	for spins := minBackoff; spins <= maxBackoff; spins *= 2 {
		Spin(spins)
		if m.TryLock() {
			return
		}
	}
	m.Mutex.Lock()
}
