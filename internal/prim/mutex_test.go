//go:build !gatepool_explore

package prim

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMutexExcludesEvenWhenItsHolderYields(t *testing.T) {
	const goroutines, rounds = 32, 500
	var (
		m     Mutex
		count int
		wg    sync.WaitGroup
	)
	for range goroutines {
		wg.Go(func() {
			for i := range rounds {
				m.Lock()
				before := count
				if i%16 == 0 {
					runtime.Gosched() // sends the others into the line
				}
				count = before + 1
				m.Unlock()
			}
		})
	}
	wg.Wait()
	assert.Equal(t, goroutines*rounds, count)
	assert.Zero(t, m.InLine())
}

func TestMutexWakesAWaiterThatHasStoppedSpinning(t *testing.T) {
	var m Mutex
	m.Lock()
	locked := make(chan struct{})
	go func() {
		m.Lock()
		close(locked)
	}()
	for m.state.Load() != awaited {
		runtime.Gosched()
	}
	assert.Equal(t, 1, m.InLine())
	m.Unlock()
	<-locked
	assert.EqualValues(t, held, m.state.Load())
}
