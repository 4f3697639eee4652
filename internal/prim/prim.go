//go:build !gatepool_explore

// Package prim names the synchronisation primitives that the scheduler is built
// from. They are the ordinary ones, at no cost, unless the gatepool_explore
// build tag swaps them for ones that a test can interleave.
package prim

import (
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
