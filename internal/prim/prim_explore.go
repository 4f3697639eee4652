//go:build gatepool_explore

// Package prim names the scheduler's synchronisation primitives. Under this build
// tag, each operation is a point at which package explore can switch goroutines.
package prim

import "example.com/gatepool/internal/explore"

// The explorer lets one goroutine at a time past a step, so plain memory will do.
// There is a step before every operation. There is one after every write and
// unlock too, so that others can get in ahead of what follows with no step of its
// own: a slot being read, or a bell being rung.

type (
	// Bool is an atomic bool.
	Bool = cell[bool]
	// Uint32 is an atomic uint32.
	Uint32 = counter[uint32]
	// Uint64 is an atomic uint64.
	Uint64 = counter[uint64]
	// Pointer is an atomic *T.
	Pointer[T any] = cell[*T]
)

// Mutex is a mutual exclusion lock.
type Mutex struct{ held bool }

// Lock waits until m is free, and takes it.
func (m *Mutex) Lock() {
	explore.StepUnless(&m.held)
	m.held = true
}

// InLine is always 0: the explorer holds back those who would wait.
func (m *Mutex) InLine() int { return 0 }

// Unlock frees m.
func (m *Mutex) Unlock() {
	if !m.held {
		panic("prim: unlock of unlocked mutex")
	}
	m.held = false
	explore.Step()
}

type cell[T comparable] struct{ value T }

func (c *cell[T]) Load() T {
	explore.Step()
	return c.value
}

func (c *cell[T]) Store(value T) { c.Swap(value) }

func (c *cell[T]) Swap(value T) (old T) {
	explore.Step()
	old, c.value = c.value, value
	explore.Step()
	return old
}

func (c *cell[T]) CompareAndSwap(old, value T) bool {
	explore.Step()
	if c.value != old {
		return false
	}
	c.value = value
	explore.Step()
	return true
}

type counter[T uint32 | uint64] struct{ cell[T] }

func (c *counter[T]) Add(delta T) T {
	explore.Step()
	c.value += delta
	sum := c.value
	explore.Step()
	return sum
}

func (c *counter[T]) Sub(delta T) T { return c.Add(-delta) }
func (c *counter[T]) Inc() T        { return c.Add(1) }
func (c *counter[T]) Dec() T        { return c.Sub(1) }
