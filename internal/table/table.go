// Package table is an intrusive hash table, for use under a contended lock. Unlike a
// map, it lets a key be hashed before the lock is taken, and it shrinks as it empties.
//
// It grows and shrinks a bucket at a time (linear hashing), so that no one call
// holds the lock for a pass over all the nodes.
package table

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// A Key is a K and its hash.
type Key[K comparable] struct {
	key  K
	hash uint32
}

var seed = maphash.MakeSeed()

// KeyOf hashes key. It reports false for a key that could never be found again,
// being a NaN, or on which a map would panic.
func KeyOf[K comparable](key K) (hashed Key[K], ok bool) {
	defer func() {
		if !ok {
			_ = recover()
		}
	}()
	same := key
	return Key[K]{key, uint32(maphash.Comparable(seed, key))}, key == same
}

// A Node is a value's place in a Table.
type Node[K comparable, V any] struct {
	key   Key[K]
	next  *Node[K, V]
	Value V
}

// A Table holds nodes by their keys. The zero value is empty.
type Table[K comparable, V any] struct {
	buckets []*Node[K, V]
	len     int
}

const (
	// There are between minSpread and maxSpread buckets for each node,
	minSpread = 4
	maxSpread = 16

	// except that keptBuckets are not worth giving back.
	keptBuckets = 512
)

// Find returns the node that has key, or nil.
func (t *Table[K, V]) Find(key Key[K]) *Node[K, V] {
	if t.len == 0 {
		return nil
	}
	n := *t.bucket(key.hash)
	for n != nil && (n.key.hash != key.hash || n.key.key != key.key) {
		n = n.next
	}
	return n
}

// Insert adds n, which is in no table, under a key that is not in t.
func (t *Table[K, V]) Insert(key Key[K], n *Node[K, V]) {
	for t.len++; len(t.buckets) < minSpread*t.len; {
		t.addBucket()
	}
	n.key = key
	t.link(n)
}

// Remove takes n out of t, and lets go of its key.
func (t *Table[K, V]) Remove(n *Node[K, V]) {
	at := t.bucket(n.key.hash)
	for *at != n {
		at = &(*at).next
	}
	*at, n.next, n.key = n.next, nil, Key[K]{}
	for t.len--; len(t.buckets) > max(keptBuckets, maxSpread*t.len); {
		t.dropBucket()
	}
}

// bucket picks by the low bits of hash: by one fewer, if that bucket is yet to be added.
func (t *Table[K, V]) bucket(hash uint32) **Node[K, V] {
	last := uint32(len(t.buckets) - 1)
	mask := uint32(1)<<bits.Len32(last) - 1
	if hash&mask > last {
		mask >>= 1
	}
	return &t.buckets[hash&mask]
}

func (t *Table[K, V]) addBucket() {
	var sharing *Node[K, V] // the nodes that may belong in it
	if n := len(t.buckets); n > 0 {
		from := t.bucket(uint32(n) &^ (1 << (bits.Len(uint(n)) - 1)))
		sharing, *from = *from, nil
	}
	t.buckets = append(t.buckets, nil)
	t.relink(sharing)
}

func (t *Table[K, V]) dropBucket() {
	last := len(t.buckets) - 1
	homeless := t.buckets[last]
	t.buckets[last], t.buckets = nil, t.buckets[:last]
	if last < cap(t.buckets)/4 {
		t.buckets = slices.Clone(t.buckets)
	}
	t.relink(homeless)
}

func (t *Table[K, V]) relink(chain *Node[K, V]) {
	for chain != nil {
		n := chain
		chain = n.next
		t.link(n)
	}
}

func (t *Table[K, V]) link(n *Node[K, V]) {
	at := t.bucket(n.key.hash)
	n.next, *at = *at, n
}
