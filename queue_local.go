package gatepool

import (
	"math/bits"

	"example.com/gatepool/internal/prim"
)

// A deque holds the tasks that one worker's tasks have submitted. The owner
// pushes and pops at the head, newest first; thieves take from the tail, oldest
// first. No operation takes a lock.
//
// Chase and Lev's deque reads a slot before it wins it, so a slot can be only one
// atomic word, and cannot safely be cleared. Here both indices share a word, and
// a slot is touched only by whoever has moved an index past it. That allows wide
// slots, clearing, and stealing many tasks with one CAS.
type deque struct {
	shared prim.Pointer[ring] // for thieves; the owner stores

	// Owner only.
	ring   *ring  // the same as shared; nil until the first push
	head   uint32 // the same as the ring's head, which only the owner moves
	limit  uint32 // pushes may bring head this far without looking at the ring
	litter int    // tickets whose work the owner has taken; some may be gone
}

// A ring is a deque's storage. Indices wrap, and are reduced by mask.
type ring struct {
	ends  prim.Uint64 // an ends value
	freed prim.Uint32 // catches up with the tail as thieves empty their slots
	mask  uint32
	slots
	_ prim.Pad
}

// ends packs a ring's indices. Tasks lie in [tail, head). The head has the high
// bits, so that adding to it cannot carry into the tail.
type ends uint64

const oneHead = 1 << 32

func makeEnds(head, tail uint32) ends { return ends(head)<<32 | ends(tail) }

func (e ends) head() uint32 { return uint32(e >> 32) }
func (e ends) tail() uint32 { return uint32(e) }
func (e ends) len() int     { return int(e.head() - e.tail()) }

func (r *ring) load() ends { return ends(r.ends.Load()) }

func (r *ring) swap(old, next ends) bool {
	return r.ends.CompareAndSwap(uint64(old), uint64(next))
}

// len may be called by anyone.
func (d *deque) len() int {
	if r := d.shared.Load(); r != nil {
		return r.load().len()
	}
	return 0
}

// empty is for the owner.
func (d *deque) empty() bool { return d.ring == nil || d.ring.load().len() == 0 }

// push adds t at the head, if that takes no more than a slot that is known to be
// free. Otherwise the owner calls makeRoom and tries again.
func (d *deque) push(t task) bool {
	r := d.ring
	if d.head == d.limit || !r.fits(t) {
		return false
	}
	r.put(int(d.head&r.mask), t)
	d.head++
	r.ends.Add(oneHead) // the slot is now anyone's to win
	return true
}

// pop removes the newest task. Owner only.
func (d *deque) pop() (task, bool) {
	for r := d.ring; r != nil; {
		e := r.load()
		if e.len() == 0 {
			break
		}
		if r.swap(e, e-oneHead) {
			d.head--
			return r.take(int(d.head & r.mask)), true
		}
	}
	return task{}, false
}

// steal removes the oldest tasks and passes them to yield, oldest first. It asks
// share how many to take of those that are there. Anyone may call it.
func (d *deque) steal(share func(queued int) int, yield func(task)) int {
	for r := d.shared.Load(); r != nil; {
		e := r.load()
		if e.len() == 0 {
			break
		}
		n := uint32(share(e.len()))
		if !r.swap(e, makeEnds(e.head(), e.tail()+n)) {
			continue
		}
		for i := range n {
			yield(r.take(int((e.tail() + i) & r.mask)))
		}
		r.freed.Add(n) // the slots are the owner's again
		return int(n)
	}
	return 0
}

func everything(queued int) int { return queued }

// makeRoom ensures that push(t) succeeds. Owner only. Tasks are out of thieves'
// sight while they move to a new ring.
func (d *deque) makeRoom(t task) {
	r := d.ring
	if r != nil && r.fits(t) {
		// freed is read first and never passes the tail, so if they are equal, no
		// thief was still reading. If one is, a new ring saves waiting for it.
		if freed := r.freed.Load(); freed == r.load().tail() {
			if d.limit = freed + r.mask + 1; d.limit != d.head {
				return
			}
		}
	}
	d.rebuild(t.arg != nil)
}

// oversized reports whether rebuild would give back a useful amount of storage.
func (d *deque) oversized() bool {
	r := d.ring
	return r != nil && len(r.jobs) > keptRing && r.load().len() < len(r.jobs)/8
}

// rebuild moves the tasks, less the litter, to a ring with half as much again to
// spare, and with a column for args if wide or if the old one had it.
func (d *deque) rebuild(wide bool) {
	old, live := d.ring, uint32(0)
	var e ends
	if old != nil {
		wide = wide || old.args != nil
		for e = old.load(); !old.swap(e, makeEnds(e.head(), e.head())); {
			e = old.load()
		}
		var seen ticketSet
		for i := e.tail(); i != e.head(); i++ {
			if t := old.take(int(i & old.mask)); !isLitter(t) && !seen.repeats(t) {
				old.put(int((e.tail()+live)&old.mask), t)
				live++
			}
		}
	}

	size := max(minRing, uint32(1)<<bits.Len32(live+live/2))
	r := &ring{mask: size - 1, slots: slots{jobs: make([]job, size)}}
	if wide {
		r.widen()
	}
	tail := d.head - live
	for i := range live {
		r.put(int((tail+i)&r.mask), old.take(int((e.tail()+i)&old.mask)))
	}
	r.ends.Store(uint64(makeEnds(d.head, tail)))
	r.freed.Store(tail)
	d.ring, d.limit, d.litter = r, tail+size, 0
	d.shared.Store(r)
}

func (d *deque) noteLitter() { d.litter++ }

func isLitter(t task) bool {
	ticket, ok := t.job.(ticket)
	return ok && ticket.discard()
}

// A ticketSet is the reusable tickets that a rebuild has kept.
type ticketSet map[reusable]bool

// repeats reports whether t is one more way to work that has a ticket in the set,
// and adds it if it is the first.
func (s *ticketSet) repeats(t task) bool {
	ticket, ok := t.job.(reusable)
	if !ok || (*s)[ticket] {
		return ok
	}
	if *s == nil {
		*s = ticketSet{}
	}
	(*s)[ticket] = true
	return false
}
