package gatepool

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"

	"example.com/gatepool/internal/prim"
)

const (
	// keptLanes bounds the lanes that a Keyed keeps for reuse, and the size of map
	// that is not worth shrinking.
	keptLanes = 256

	// cachedLanes is enough that a few hundred busy keys seldom collide.
	cachedLanes = 1024
)

// A Keyed is a [Lane] for each key, all with the same limit. It keeps nothing for
// a key that has no tasks. Its methods are safe for concurrent use.
//
// A key that cannot be a map's, being a NaN or holding a slice, map or function,
// is refused with an error.
type Keyed[K comparable] struct {
	chute prim.Pointer[chute[hashedKey[K]]] // read for every submission
	_     prim.Pad

	// Under the pool's lock.
	set   laneSet
	idle  milestone
	lanes map[K]*keyedLane[K]
	peak  int // of len(lanes), since the map was made
	spare []*keyedLane[K]
	cache *[cachedLanes]*keyedLane[K] // of lanes, by hash; nil until there is a chute
}

type keyedLane[K comparable] struct {
	lane
	key    K
	cached **keyedLane[K] // its entry in the cache, if it has had one
}

// A hashedKey is a key in a chute. The producer hashes it, which spares whoever holds
// the lock a look in the map: that would cost as much as running the task.
type hashedKey[K comparable] struct {
	key  K
	hash uint32
}

var keySeed = maphash.MakeSeed()

// NewKeyed returns a Keyed that runs at most limit tasks of one key at once.
func NewKeyed[K comparable](p *Pool, limit int) (*Keyed[K], error) {
	if err := atLeast("NewKeyed: the limit", limit, 1); err != nil {
		return nil, err
	}
	k := &Keyed[K]{lanes: map[K]*keyedLane[K]{}}
	k.set.init(p, limit, &k.idle)
	return k, nil
}

// Submit is [Lane.Submit] on the lane of key.
func (k *Keyed[K]) Submit(key K, fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	return k.submit(context.Background(), key, task{job: funcJob(fn)}, patient)
}

// TrySubmit is [Lane.TrySubmit] on the lane of key.
func (k *Keyed[K]) TrySubmit(key K, fn func()) error {
	if fn == nil {
		return ErrNilTask
	}
	return k.submit(context.Background(), key, task{job: funcJob(fn)}, hasty)
}

// SubmitContext is [Lane.SubmitContext] on the lane of key.
func (k *Keyed[K]) SubmitContext(ctx context.Context, key K, fn func(context.Context)) error {
	if err := checkSubmission(ctx, fn == nil); err != nil {
		return err
	}
	return k.submit(ctx, key, task{contextJob(fn), ctx}, patient)
}

// WaitIdle is [Lane.WaitIdle] for all keys together.
func (k *Keyed[K]) WaitIdle(ctx context.Context) error { return k.set.waitIdle(ctx) }

func (k *Keyed[K]) submit(ctx context.Context, key K, t task, m mode) error {
	if !isMapKey(key) {
		return fmt.Errorf("gatepool: Keyed: key %v is a NaN or is not comparable", key)
	}
	w, caller := currentWorkers.Lookup()
	if c := k.chute.Load(); c.belongsTo(caller) &&
		c.put(caller, hashedKey[K]{key, uint32(maphash.Comparable(keySeed, key))}, t) {
		return nil
	}
	p := k.set.pool
	a, err := p.lockAndAdmit(ctx, w, m)
	if err != nil {
		return err
	}
	// A chute of new keys would hold the lock for long, making lanes. And with one open,
	// a runner could find every lane empty, and tell WaitIdle so.
	l := k.laneOf(key)
	if a == outside && p.backlogged() && l.queue.size > 0 && k.idle.wanted == 0 {
		offerChute(p, &k.chute, k, caller, t)
	}
	p.unlockIf(l.push(t, a))
	return nil
}

// isMapKey rules out a key on which the map would panic, with the pool's lock
// held, and one that it could never find again.
func isMapKey[K comparable](key K) (ok bool) {
	defer func() {
		if !ok {
			_ = recover()
		}
	}()
	same := key
	return key == same
}

func (k *Keyed[K]) receive(tasks slots, keys []hashedKey[K]) {
	if k.cache == nil {
		k.cache = new([cachedLanes]*keyedLane[K])
	}
	for i, h := range keys {
		entry := &k.cache[h.hash%cachedLanes]
		l := *entry
		if l == nil || l.key != h.key {
			l = k.laneOf(h.key)
			*entry, l.cached = l, entry
		}
		// Behind others in its lane, a task changes nothing that the lane's push looks at.
		if t := tasks.take(i); !l.queue.pushBehind(t, outside) {
			l.push(t, outside)
		}
	}
}

func (k *Keyed[K]) laneOf(key K) *keyedLane[K] {
	l := k.lanes[key]
	if l != nil {
		return l
	}
	if l = popLast(&k.spare); l == nil {
		l = k.newLane()
	}
	l.key, l.batch = key, 0
	k.lanes[key] = l
	k.peak = max(k.peak, len(k.lanes))
	return l
}

func (k *Keyed[K]) newLane() *keyedLane[K] {
	l := new(keyedLane[K])
	l.init(&k.set)
	l.emptied = func() { k.forget(l) }
	return l
}

// forget drops a lane that has no tasks. Tickets that still point at it will
// serve its next key.
func (k *Keyed[K]) forget(l *keyedLane[K]) {
	delete(k.lanes, l.key)
	if l.cached != nil && *l.cached == l {
		*l.cached = nil
	}
	var none K
	l.key = none
	if len(k.spare) < keptLanes {
		k.spare = append(k.spare, l)
	}
	if k.peak > keptLanes && len(k.lanes) < k.peak/8 { // a map never shrinks
		k.lanes, k.peak = maps.Collect(maps.All(k.lanes)), len(k.lanes)
	}
}
