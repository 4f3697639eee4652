package gatepool

import (
	"example.com/gatepool/internal/glocal"
	"example.com/gatepool/internal/prim"
)

// A chute biases the pool's lock towards an outsider that submits task after task.
// It lets that one goroutine, its owner, queue a task with one atomic operation in
// place of the lock's two, and on cache lines of its own. It leads to the global
// fifo, or to the lanes of a Keyed whose keys are of type K.
//
// The owner opens the chute, under the lock, when its next pushes would need no
// check and wake nobody. Only a holder of the lock could change that, and p.lock
// shuts the chute and makes those pushes before anything else. So no holder can tell
// that they were put off, and at most one of a pool's chutes is open. Workers that come
// for a batch may leave it open: see lockPastChute.
type chute[K any] struct {
	owner  glocal.Caller
	outlet outlet[K]

	// The owner fills a slot and then counts it. Only the owner reopens the chute,
	// so a slot that it was filling as the chute was shut is still its own.
	filled prim.Uint32 // since the chute was opened, or shut
	limit  uint32      // how far it may fill without another look; owner only
	room   uint32      // how far the queue limit lets it fill; owner only
	slots              // a ring of blocks
	keys   []K         // one for each slot
	_      prim.Pad

	// Workers empty the full blocks of an open chute, so that its owner can go on.
	posted  prim.Uint32 // catches up with filled at the end of each block
	emptied prim.Uint32 // catches up with posted; written with the pool's lock held
	used    uint32      // filled, when it was last shut; under the pool's lock
	_       prim.Pad
}

const shut = ^uint32(0)

// An outlet is where a chute leads.
type outlet[K any] interface {
	// receive takes a task, already booked, from each slot that has a key. p.mu is held.
	receive(tasks slots, keys []K)
}

// noKey is the key of every task that is bound for the global fifo.
type noKey struct{}

func (p *Pool) receive(tasks slots, keys []noKey) { p.global.pushAll(&tasks, len(keys), outside) }

// chuteState is the pool's side of its chutes, under the pool's lock.
type chuteState struct {
	open     openChute     // or nil
	producer glocal.Caller // the last outsider to add to a backlog,
	streak   int           // and how many times in a row it has without a chute
}

// An openChute is a chute of any key, to a holder of the pool's lock.
type openChute interface {
	shut(p *Pool)

	// collect makes the pushes of the full blocks, and reports whether there were any.
	collect(p *Pool) bool
}

func (c *chute[K]) belongsTo(caller glocal.Caller) bool { return c != nil && c.owner == caller }

// put queues t, if the chute is the caller's, is open and has room. c may be nil.
func (c *chute[K]) put(caller glocal.Caller, key K, t task) bool {
	if !c.belongsTo(caller) {
		return false
	}
	n := c.filled.Load()
	switch {
	case !c.fits(t):
		return false
	case n >= c.limit:
		return c.nextBlock(n) && c.put(caller, key, t)
	}
	i := int(n % chuteSlots)
	c.slots.put(i, t)
	c.keys[i] = key
	if c.filled.CompareAndSwap(n, n+1) {
		return true
	}
	c.take(i)
	clear(c.keys[i : i+1])
	return false
}

// nextBlock posts the n slots that are filled, and reports whether more may be.
func (c *chute[K]) nextBlock(n uint32) bool {
	if n >= c.room || n-c.emptied.Load() == chuteSlots {
		return false
	}
	c.posted.Store(n)
	c.limit = min(n+chuteBlock, c.room)
	tasks, keys := c.block(n, chuteBlock)
	tasks.fetch(chuteBlock)
	clear(keys)
	return true
}

// block returns n slots of the block that begins at the given count.
func (c *chute[K]) block(at, n uint32) (slots, []K) {
	lo, hi := int(at%chuteSlots), int(at%chuteSlots+n)
	return c.slice(lo, hi), c.keys[lo:hi]
}

// offerChute opens the chute to an outlet, if it is the caller's or the caller has
// earned it. The caller holds p.mu, and adds t to a backlog before releasing it.
func offerChute[K any](p *Pool, current *prim.Pointer[chute[K]], to outlet[K], caller glocal.Caller, t task) {
	s, c := &p.chuting, current.Load()
	if s.producer != caller {
		s.producer, s.streak = caller, 0
	}
	if !c.belongsTo(caller) {
		if s.streak++; s.streak < chuteStreak || caller == (glocal.Caller{}) {
			return
		}
		s.streak = 0
		c = &chute[K]{owner: caller, outlet: to, slots: slots{jobs: make([]job, chuteSlots)}, keys: make([]K, chuteSlots)}
		current.Store(c)
	}
	if !c.fits(t) {
		c.widen()
	}
	c.fetch(int(min(c.used, chuteBlock)))
	c.room = uint32(max(0, p.spareRoom()))
	c.limit, s.open = min(chuteBlock, c.room), c
	if c.posted.Load() != 0 { // or else emptied is 0 too
		c.posted.Store(0)
		c.emptied.Store(0)
	}
	c.filled.Store(0)
}

func (c *chute[K]) shut(p *Pool) {
	p.chuting.open, c.used = nil, c.filled.Swap(shut)
	c.empty(p, c.emptied.Load(), c.used)
}

func (c *chute[K]) collect(p *Pool) bool {
	from, to := c.emptied.Load(), c.posted.Load()
	if from < to {
		c.empty(p, from, to)
		c.emptied.Store(to)
	}
	return from < to
}

// awaitBlock lingers, without the lock, until there is a full block to collect.
func (c *chute[K]) awaitBlock() {
	for i := 0; i < blockPolls && c.emptied.Load() == c.posted.Load(); i++ {
		prim.Spin(lingerSpins / blockPolls)
	}
}

// empty makes the pushes that were put off, between two counts.
func (c *chute[K]) empty(p *Pool, from, to uint32) {
	p.book(outside, int(to-from))
	for ; from < to; from += chuteBlock {
		tasks, keys := c.block(from, min(to-from, chuteBlock))
		c.outlet.receive(tasks, keys)
		clear(keys)
	}
}
