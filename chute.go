package gatepool

import (
	"example.com/gatepool/internal/glocal"
	"example.com/gatepool/internal/prim"
)

// A chute biases the pool's lock towards an outsider that submits task after task.
// It lets that one goroutine, its owner, queue a task with one atomic operation in
// place of the lock's two, and on cache lines of its own.
//
// The owner opens the chute, under the lock, when its next pushes to the global
// fifo would need no check and wake nobody. Only a holder of the lock could change
// that, and p.lock shuts the chute and makes those pushes before anything else. So
// no holder can tell that they were put off.
type chute struct {
	owner glocal.Caller

	// The owner fills a slot and then counts it. Only the owner reopens the chute,
	// so a slot that it was filling as the chute was shut is still its own.
	filled prim.Uint32 // or shut
	room   uint32      // how far it may fill; owner only
	slots
	_ prim.Pad
}

const shut = ^uint32(0)

// chuteState is the pool's side of its chute, under the pool's lock.
type chuteState struct {
	open     bool
	emptied  int           // slots, when it was last shut
	producer glocal.Caller // the last outsider to add to a backlog,
	streak   int           // and how many times in a row it has
}

// put queues t, if the chute is the caller's, is open and has room. c may be nil.
func (c *chute) put(caller glocal.Caller, t task) bool {
	if c == nil || c.owner != caller {
		return false
	}
	n := c.filled.Load()
	if n >= c.room || !c.fits(t) {
		return false
	}
	c.slots.put(int(n), t)
	if c.filled.CompareAndSwap(n, n+1) {
		return true
	}
	c.take(int(n))
	return false
}

// offerChute opens the chute for a caller that has just added t to a backlog, if
// the chute is the caller's or the caller has earned it. p.mu is held.
func (p *Pool) offerChute(caller glocal.Caller, t task) {
	s, c := &p.chuting, p.chute.Load()
	if s.producer != caller {
		s.producer, s.streak = caller, 0
	}
	if c == nil || c.owner != caller {
		if s.streak++; s.streak < chuteSize || caller == (glocal.Caller{}) {
			return
		}
		c = &chute{owner: caller, slots: slots{jobs: make([]job, chuteSize)}}
		p.chute.Store(c)
	}
	if !c.fits(t) {
		c.widen()
	}
	c.fetch(s.emptied)
	c.room, s.open = uint32(max(0, min(p.spareRoom(), chuteSize))), true
	c.filled.Store(0)
}

func (p *Pool) shutChute() {
	c := p.chute.Load()
	n := int(c.filled.Swap(shut))
	p.chuting.open, p.chuting.emptied = false, n
	p.book(outside, n)
	p.global.pushAll(&c.slots, n, outside)
}
