//go:build !gatepool_explore

package prim

import (
	"sync"

	"go.uber.org/atomic"
)

// A contended Lock spins between tries, twice as long each time, from about half
// a microsecond up to about ten.
const (
	minBackoff = 1 << 11
	maxBackoff = 1 << 15

	// Once there is a line, it looks often and gives up within a microsecond.
	minPoll = 1 << 6
	maxPoll = 1 << 11
)

// Mutex is a lock for sections of a few nanoseconds. The zero value is unlocked.
//
// A sync.Mutex suits them badly. It puts a loser to sleep at once if other
// goroutines are runnable, so that each Unlock pays to wake one; and after one
// preempted holder it hands itself down a line of thousands, which never ends.
// Here a loser backs off, which leaves the winner the cache line for a run of
// sections, and those who give up wait in a line that newcomers may pass.
type Mutex struct {
	state  atomic.Uint32
	lining atomic.Uint32 // goroutines in the line
	line   sync.Mutex    // held by the first of them
	bed    sync.Mutex    // where that one sleeps; locked while state is awaited
}

const (
	free = iota
	held
	awaited // held, and Unlock must wake the first in line
)

// Lock locks m.
func (m *Mutex) Lock() {
	if !m.state.CompareAndSwap(free, held) {
		m.lockSlow()
	}
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	if m.state.Swap(free) == awaited {
		m.wake()
	}
}

// InLine returns the number of goroutines that have given up spinning for m.
func (m *Mutex) InLine() int { return int(m.lining.Load()) }

//go:noinline
func (m *Mutex) wake() { m.bed.Unlock() }

func (m *Mutex) lockSlow() {
	if m.lining.Load() > 0 { // others have tried for long, in vain
		if m.backOff(minPoll, maxPoll) {
			return
		}
	} else if m.backOff(minBackoff, maxBackoff) {
		return
	}
	m.lining.Inc()
	m.line.Lock()
	for !m.backOff(minPoll, maxPoll) {
		m.bed.Lock()
		if m.state.CompareAndSwap(held, awaited) {
			m.bed.Lock()
		}
		m.bed.Unlock()
	}
	m.line.Unlock()
	m.lining.Dec()
}

func (m *Mutex) backOff(shortest, longest int) (locked bool) {
	for spins := shortest; spins <= longest && !locked; spins *= 2 {
		Spin(spins)
		locked = m.try()
	}
	return locked
}

func (m *Mutex) try() bool { return m.state.Load() == free && m.state.CompareAndSwap(free, held) }
