package glocal

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachGoroutineSeesOnlyItsOwnValueAsTheTableResizes(t *testing.T) {
	const n = 4 * minBuckets
	var m Map[int]
	var set, done sync.WaitGroup
	set.Add(n)
	for i := range n {
		done.Go(func() {
			assert.Nil(t, m.Get())
			m.Set(&i)
			assert.Same(t, &i, m.Get())
			set.Done()
			set.Wait()
			assert.Same(t, &i, m.Get())
			m.Clear()
			assert.Nil(t, m.Get())
		})
	}
	done.Wait()
	assert.Len(t, m.table.Load().buckets, minBuckets)
}

func TestOnlyATrueSourceOfIDsIsTrusted(t *testing.T) {
	assert.True(t, verify(slowID))
	var first int64
	assert.False(t, verify(func() int64 { // right on one goroutine, by chance
		if first == 0 {
			first = slowID()
		}
		return first
	}))
}
