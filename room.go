package gatepool

import (
	"context"

	"golang.org/x/sync/semaphore"

	"example.com/gatepool/internal/prim"
)

const (
	// A task's own submissions never wait, so a runaway one is refused when its
	// queue holds ownCeiling tasks (256 MB of slots), or the queue limit if that is
	// higher.
	ownCeiling = 1 << 24

	// The deques share one ceiling, or tasks that multiply would fill one on each
	// core. A worker adds them up each time that its own grows by ceilingCheckEvery.
	ceilingCheckEvery = 1 << 16

	// maxQueue is the most that any queue holds, whatever the limit. Twice that must
	// fit in the 32 bits of a deque's indices and of an int.
	maxQueue = 1<<30 - 1
)

// An account says whose room a task occupies until it starts.
type account uint8

const (
	unbooked account = iota // nobody's: a task in a deque, or any ticket in a fifo
	outside                 // an outsider's task, which the queue limit counts
	inside                  // a task's own, in a fifo or on a timer
	accounts
)

// room is the count of booked tasks that have not started.
type room struct {
	// Under the pool's lock.
	booked  [accounts]int // runs high until leases are settled and released is collected
	waiting int           // outsiders in waitForRoom

	turn *semaphore.Weighted // lines up those outsiders; the first holds it

	// Tasks started through a claim, which workers count without the lock.
	released [releaseStripes]struct {
		_     prim.Pad
		tasks [accounts]prim.Uint32
	}
	_ prim.Pad
}

// releaseStripes spreads workers over enough cache lines that few share one, while
// a recount need not visit every worker.
const releaseStripes = 8

// release gives back the room of one task without the lock. The caller then
// wakes roomWaiters.
func (r *room) release(a account, stripe int) { r.released[stripe].tasks[a].Inc() }

// vacate gives back the room of n tasks. p.mu is held.
func (p *Pool) vacate(a account, n int) {
	if a != unbooked {
		p.room.booked[a] -= n
		p.roomWaiters.wakeAll()
	}
}

// recount makes booked exact. Doing so only when the queue seems full keeps
// submitters off the workers' cache lines.
func (p *Pool) recount() {
	p.stock.settleAll()
	for i := range p.room.released {
		for a := outside; a < accounts; a++ {
			if n := &p.room.released[i].tasks[a]; n.Load() != 0 {
				p.room.booked[a] -= int(n.Swap(0))
			}
		}
	}
}

// A mode says what a submission does when there is no room.
type mode bool

const (
	patient mode = true  // an outsider waits; a task is refused only at the ceiling
	hasty   mode = false // refused at the queue limit
)

// ownLimit is the length of queue at which a task's submission is refused.
func (p *Pool) ownLimit(m mode) int {
	if m == hasty {
		return p.queueLimit
	}
	return p.ceiling
}

// lockAndAdmit accepts a task that is bound for a fifo or a timer, from the
// goroutine whose worker is w, if any. Unless it fails, it returns with p.mu held.
func (p *Pool) lockAndAdmit(ctx context.Context, w *worker, m mode) (account, error) {
	p.lock()
	a := outside
	if w != nil || !p.hasRoom() { // findRoom would do, but is a call
		var err error
		if a, err = p.findRoom(ctx, w, m); err != nil {
			p.unlock()
			return a, err
		}
	}
	p.book(a, 1)
	return a, nil
}

func (p *Pool) book(a account, n int) {
	p.room.booked[a] += n
	p.totals.submitted += uint64(n)
}

// spareRoom returns how many outsiders' tasks fit without a recount. A newcomer may
// pass those who wait if that leaves room for them all. Otherwise one full queue
// would send every later task through the turn.
func (p *Pool) spareRoom() int { return p.queueLimit - p.room.booked[outside] - p.room.waiting }

func (p *Pool) hasRoom() bool { return p.phase == open && p.spareRoom() > 0 }

// findRoom returns the account that has room for the caller's task. p.mu is held, but
// dropped while waiting. The room lasts while p.mu stays held.
func (p *Pool) findRoom(ctx context.Context, w *worker, m mode) (account, error) {
	if p.owns(w) {
		return inside, p.findOwnRoom(m)
	}
	if p.hasRoom() {
		return outside, nil
	}
	p.recount()
	switch {
	case p.phase != open:
		return outside, ErrClosed
	case p.hasRoom():
		return outside, nil
	case m == hasty:
		return outside, p.reject()
	}
	return outside, p.waitForRoom(ctx, w)
}

// findOwnRoom treats the fifos and the timers as one queue.
func (p *Pool) findOwnRoom(m mode) error {
	full := func() bool { return p.room.booked[outside]+p.room.booked[inside] >= p.ownLimit(m) }
	if p.hinted(hintAborted) {
		return ErrClosed
	}
	if full() {
		if p.recount(); full() {
			return p.reject()
		}
	}
	return nil
}

// dequesFull reports whether the deques together are at the ceiling.
func (p *Pool) dequesFull() bool {
	p.lock()
	defer p.unlock()
	room := p.ceiling
	for w := range p.stocked.All() {
		if room -= w.deque.len(); room <= 0 {
			return true
		}
	}
	return false
}

// waitForRoom waits, first come first served, until there is room for an
// outsider's task, the pool closes or ctx ends.
func (p *Pool) waitForRoom(ctx context.Context, w *worker) error {
	r := &p.room
	r.waiting++
	defer func() { r.waiting-- }()

	if !r.turn.TryAcquire(1) {
		var err error
		p.unlock()
		w.block(func() { err = r.turn.Acquire(ctx, 1) })
		p.lock()
		if err != nil {
			return context.Cause(ctx)
		}
	}
	defer r.turn.Release(1)

	ready := func() bool {
		p.recount()
		return p.phase != open || r.booked[outside] < p.queueLimit
	}
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		p.sleep(ctx, w, &p.roomWaiters, forOutcome, ready)
	}
	if p.phase != open {
		return ErrClosed
	}
	return nil
}

func (p *Pool) reject() error {
	p.rejected.Inc()
	return ErrFull
}
