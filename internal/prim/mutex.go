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

//go:noinline
func (m *Mutex) wake() { m.bed.Unlock() }

func (m *Mutex) lockSlow() {
	longest := maxBackoff
	if m.lining.Load() > 0 {
		longest = minBackoff // others have tried for longer, in vain
	}
	if m.backOff(longest) {
		return
	}
	m.lining.Inc()
	m.line.Lock()
	for !m.try() && !m.backOff(minBackoff) {
		m.bed.Lock()
		if m.state.CompareAndSwap(held, awaited) {
			m.bed.Lock()
		}
		m.bed.Unlock()
	}
	m.line.Unlock()
	m.lining.Dec()
}

func (m *Mutex) backOff(longest int) (locked bool) {
	for spins := minBackoff; spins <= longest && !locked; spins *= 2 {
		Spin(spins)
		locked = m.try()
	}
	return locked
}

func (m *Mutex) try() bool { return m.state.Load() == free && m.state.CompareAndSwap(free, held) }
