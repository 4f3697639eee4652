// Package glocal ties a value to the calling goroutine, as a thread-local would.
// The goroutine ids that it relies on never leave the package.
package glocal

import (
	"sync"

	"github.com/petermattis/goid"
	"go.uber.org/atomic"
)

// minBuckets is sparse enough that a goroutine with no value, such as any
// submitter from outside, usually finds an empty bucket.
const minBuckets = 256

// A Map holds at most one *T for each goroutine. Get takes no lock and writes
// nothing. The zero value is empty.
type Map[T any] struct {
	table atomic.Pointer[table[T]] // nil until the first Set

	mu  sync.Mutex // serialises writers
	len int
}

// Ids are handed out in sequence, so their low bits are hash enough.
type table[T any] struct {
	buckets []atomic.Pointer[entry[T]] // a power of two of them
	slow    bool                       // a copy of useSlowID's answer
}

// An entry is immutable: writers replace a bucket's chain.
type entry[T any] struct {
	id    int64
	value *T
	next  *entry[T]
}

// A Caller identifies a goroutine, for comparison only. The zero Caller is none.
type Caller struct{ id int64 }

// Get returns the calling goroutine's value, or nil.
func (m *Map[T]) Get() *T {
	value, _ := m.Lookup()
	return value
}

// Lookup is Get, and also says who is calling, once any goroutine has called Set.
func (m *Map[T]) Lookup() (*T, Caller) {
	t := m.table.Load()
	if t == nil {
		return nil, Caller{}
	}
	id := goid.Get()
	if t.slow {
		id = slowID()
	}
	for e := t.bucket(id).Load(); e != nil; e = e.next {
		if e.id == id {
			return e.value, Caller{id}
		}
	}
	return nil, Caller{id}
}

// Set gives a value to the calling goroutine, which must have none, and must
// call Clear before it ends.
func (m *Map[T]) Set(value *T) {
	id := currentID()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.len++
	m.fit().insert(id, value)
}

// Clear removes the value that the calling goroutine set.
func (m *Map[T]) Clear() {
	id := currentID()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.len--
	bucket := m.fit().bucket(id)
	var others *entry[T]
	for e := bucket.Load(); e != nil; e = e.next {
		if e.id != id {
			others = &entry[T]{e.id, e.value, others}
		}
	}
	bucket.Store(others)
}

// fit returns the table, first replacing it if it is too dense or too sparse.
// A reader may still be using the old one, which has its entry all the same:
// only a goroutine itself changes its own.
func (m *Map[T]) fit() *table[T] {
	old := m.table.Load()
	size := minBuckets
	switch {
	case old == nil:
	case m.len > len(old.buckets)/2:
		size = len(old.buckets) * 4
	case m.len < len(old.buckets)/32 && len(old.buckets) > minBuckets:
		size = len(old.buckets) / 4
	default:
		return old
	}
	t := &table[T]{make([]atomic.Pointer[entry[T]], size), useSlowID()}
	for i := 0; old != nil && i < len(old.buckets); i++ {
		for e := old.buckets[i].Load(); e != nil; e = e.next {
			t.insert(e.id, e.value)
		}
	}
	m.table.Store(t)
	return t
}

func (t *table[T]) bucket(id int64) *atomic.Pointer[entry[T]] {
	return &t.buckets[int(id)&(len(t.buckets)-1)]
}

func (t *table[T]) insert(id int64, value *T) {
	bucket := t.bucket(id)
	bucket.Store(&entry[T]{id, value, bucket.Load()})
}
