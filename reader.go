package gatepool

import (
	"time"

	"example.com/gatepool/internal/prim"
)

const (
	// batchTime is how long a batch of tasks should take: long beside a contended
	// lock, and too short for anyone to notice the tasks that it holds up.
	batchTime = 20 * time.Microsecond

	// A batch that is cut short below minTimed entries is not worth two reads of the clock.
	minTimed = 8

	// A reader on the heels of a producer spins lingerSpins times, about as long as
	// filling a segment takes. If fewer than lingerGain entries come meanwhile, it
	// skips the next lingerBackoff chances.
	lingerSpins   = 24000
	lingerGain    = 16
	lingerBackoff = 256
)

// A reader is one worker's place in a fifo: its lease, and what it has learnt of
// how large a lease to ask for.
type reader struct {
	lease *lease // nil, or held by this reader
	batch int    // entries to ask for; 0 means 1

	timed int           // entries in the batch being timed, or 0
	lapAt time.Duration // when that began, on the pool's clock; 0 if the next must read it

	streaming bool // the last take was not of tasks' own entries,
	left      int  // and left this many behind
	backoff   int
	fed       bool // the last batch was a full block of the pool's chute
}

// next claims an entry from the lease without the pool's lock, and counts it.
func (r *reader) next(w *worker) (task, bool) {
	if l := r.lease; l != nil {
		if i, ok := w.claim(l); ok {
			return l.view.take(i), true
		}
	}
	return task{}, false
}

// runLease is a short cut through the worker's loop, for as long as that would
// only take one entry of the lease after another. The tasks that w was already in
// are depth deep.
func (r *reader) runLease(w *worker, depth int) {
	p, l := w.pool, r.lease
	for l != nil && !p.hinted(hintsPressing) && w.deque.empty() {
		i, ok := w.claim(l)
		if !ok {
			return
		}
		t := l.view.take(i)
		if w.ends.group != nil && !w.ends.group.has(t) {
			w.reportEnds()
		}
		t.job.run(w, t.arg)
		w.tally.endDownTo(depth)
	}
}

// claim wins the next slot of w's own lease. Settling the lease counts each claim
// as the end of one task and the start of the next, so one must have ended.
func (w *worker) claim(l *lease) (slot int, ok bool) {
	booked := l.account != unbooked
	if booked && !w.tally.owes || l.remaining() == 0 {
		return 0, false
	}
	if slot = int(l.next.Inc()) - 1; slot >= l.hi {
		return 0, false
	}
	if booked {
		w.tally.beginCounted()
		w.pool.wakeAll(&w.pool.roomWaiters)
	}
	return slot, true
}

// lap sizes the next batch by the one that has just ended. It is called before
// p.mu is taken, which keeps the clock out of the critical section.
func (r *reader) lap(p *Pool) {
	if r.timed == 0 {
		r.lapAt = 0
		return
	}
	now := p.now()
	r.batch = pace{r.timed, now - r.lapAt}.next(batchTime, maxSegment)
	r.timed, r.lapAt = 0, now
}

// giveBack ends the current batch. p.mu is held.
func (r *reader) giveBack(p *Pool) {
	if r.lease != nil {
		p.stock.giveBack(r.lease)
		r.lease = nil
	}
}

// endBatch takes p.mu, ends the current batch, and reports whether it collected
// tasks from a chute.
func (r *reader) endBatch(p *Pool) (collected bool) {
	r.lap(p)
	collected = p.lockPastChute()
	r.giveBack(p)
	return collected
}

// endGlobalBatch is endBatch for a reader of the global fifo, which keeps in step with
// a producer that streams. It shuts a chute with no full block, whose owner may have
// stopped.
func (r *reader) endGlobalBatch(p *Pool) {
	if r.fed && r.left == 0 {
		p.chute.Load().awaitBlock()
	}
	collected := r.endBatch(p)
	r.fed = collected && p.chuting.open == p.chute.Load() && p.procs > 1
	if !collected {
		p.shutChute()
		r.linger(p, &p.global)
	}
}

// take starts a new batch from q, and returns its first task, counted. A strict
// take is of the very oldest entry. p.mu is held.
func (r *reader) take(w *worker, q *fifo, strict bool) (task, bool) {
	p := w.pool
	r.giveBack(p)
	want := max(1, r.batch)
	t, account, l, ok := q.take(want, strict || want == 1)
	if !ok {
		r.streaming, r.fed = false, false
		return task{}, false
	}
	r.lease, r.left, r.streaming = l, q.size, account != inside
	if l != nil {
		if n := l.hi - l.lo + 1; n >= min(want, minTimed) {
			r.timed = n
		}
	} else if want == 1 && q.size > 0 {
		r.timed = 1
	}
	if r.timed > 0 && r.lapAt == 0 {
		r.lapAt = p.now()
	}
	w.beginBooked(account)
	return t, true
}

// beginBooked counts the start of an entry just taken from a fifo, unless it is a
// ticket. p.mu is held.
func (w *worker) beginBooked(a account) {
	if p := w.pool; a != unbooked {
		p.vacate(a, 1)
		p.totals.collectDebt(&w.tally)
		p.totals.started++
		w.tally.beginCounted()
	}
}

// linger drops p.mu for a moment if a producer is filling the segment that the
// reader would take from. Taking each task as it arrives would move the lock and
// the slots between their cores, which costs the producer many times what a push does.
func (r *reader) linger(p *Pool, q *fifo) {
	found := q.size
	if !r.streaming || found <= r.left || found > q.write || p.procs == 1 {
		return
	}
	if r.backoff > 0 {
		r.backoff--
		return
	}
	p.unlock()
	prim.Spin(lingerSpins)
	p.lock()
	if q.size < found+lingerGain {
		r.backoff = lingerBackoff
	}
}
