package gatepool

import (
	"context"
	"fmt"

	"example.com/gatepool/internal/prim"
	"example.com/gatepool/internal/table"
)

// keptLanes bounds the lanes that a Keyed keeps for reuse.
const keptLanes = 256

// A Keyed is a [Lane] for each key, all with the same limit. It keeps nothing for
// a key that has no tasks. Its methods are safe for concurrent use.
//
// A key that cannot be a map's, being a NaN or holding a slice, map or function,
// is refused with an error.
type Keyed[K comparable] struct {
	chute prim.Pointer[chute[table.Key[K]]] // read for every submission
	_     prim.Pad

	// Under the pool's lock.
	set   laneSet
	idle  milestone
	lanes table.Table[K, lane]
	spare []*table.Node[K, lane]
}

// NewKeyed returns a Keyed that runs at most limit tasks of one key at once.
func NewKeyed[K comparable](p *Pool, limit int) (*Keyed[K], error) {
	if err := atLeast("NewKeyed: the limit", limit, 1); err != nil {
		return nil, err
	}
	k := new(Keyed[K])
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
	hashed, ok := table.KeyOf(key)
	if !ok {
		return fmt.Errorf("gatepool: Keyed: key %v is a NaN or is not comparable", key)
	}
	w, caller := currentWorkers.Lookup()
	if k.chute.Load().put(caller, hashed, t) {
		return nil
	}
	p := k.set.pool
	a, err := p.lockAndAdmit(ctx, w, m)
	if err != nil {
		return err
	}
	// With a chute open, a runner could find every lane empty and tell WaitIdle so.
	if a == outside && p.backlogged() && k.idle.wanted == 0 {
		offerChute(p, &k.chute, k, caller, t)
	}
	p.unlockIf(k.laneOf(hashed).push(t, a))
	return nil
}

func (k *Keyed[K]) receive(tasks slots, keys []table.Key[K]) {
	for i, key := range keys {
		// Behind others in its lane, a task changes nothing that the lane's push looks at.
		if l, t := k.laneOf(key), tasks.take(i); !l.queue.pushBehind(t, outside) {
			l.push(t, outside)
		}
	}
}

func (k *Keyed[K]) laneOf(key table.Key[K]) *lane {
	n := k.lanes.Find(key)
	if n == nil {
		n = k.unusedLane()
		k.lanes.Insert(key, n)
	}
	return &n.Value
}

func (k *Keyed[K]) unusedLane() *table.Node[K, lane] {
	if n := popLast(&k.spare); n != nil {
		n.Value.batch = 0 // the next key's tasks may be slow
		return n
	}
	n := new(table.Node[K, lane])
	n.Value.init(&k.set)
	n.Value.emptied = func() { k.forget(n) }
	return n
}

// forget drops a lane that has no tasks. Tickets that still point at it will
// serve its next key.
func (k *Keyed[K]) forget(n *table.Node[K, lane]) {
	k.lanes.Remove(n)
	if len(k.spare) < keptLanes {
		k.spare = append(k.spare, n)
	}
}
