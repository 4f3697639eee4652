package gatepool

import (
	"example.com/gatepool/internal/list"
	"example.com/gatepool/internal/prim"
)

// maxLeaseAge bounds how many batches may overtake a lease whose holder is stuck.
const maxLeaseAge = 128

// A lease is a batch of a fifo's entries that one worker claims without the
// pool's lock, in order, for one atomic add each. The entries stay where they
// are and stay the fifo's: other workers split a lease that lags, and take over
// one whose holder has left. Moving the batch to the holder's deque would cost a
// copy, put it out of order on a turn at the old end, and lose count of the room
// that it occupies.
type lease struct {
	next prim.Uint32 // whoever moves it past a slot owns that slot; may pass hi

	// Fixed from grant to return.
	span
	view slots // seg's columns as they were: a push may widen seg meanwhile

	// Under the pool's lock.
	settled int  // claims below this index have been counted
	cut     uint // the fifo's cuts when these entries left it
	held    bool
	inFifo  list.Node[*lease]
	inStock list.Node[*lease]
	_       prim.Pad
}

func (l *lease) remaining() int { return max(0, l.hi-int(l.next.Load())) }

// take removes the oldest entry, with the account that it was on, and leases up
// to want-1 more to the caller. It passes over a lease whose holder seems to be
// getting on with it, unless strict or nothing else is left.
func (q *fifo) take(want int, strict bool) (t task, a account, l *lease, ok bool) {
	for {
		var s span
		from := q.oldestLease()
		switch {
		case from != nil && (strict || q.size == 0 || q.lags(from)):
			n := from.remaining()
			if from.held {
				n = (n + 1) / 2
			}
			if s = q.split(from, min(n, want)); s.lo == s.hi {
				continue // its holder got there first
			}
		case q.size > 0:
			s, from = q.cut(want), nil
		default:
			return task{}, 0, nil, false
		}

		t = s.seg.take(s.lo)
		if s.lo++; s.lo < s.hi {
			l = q.grant(s, from)
			l.held = true
		}
		return t, s.account, l, true
	}
}

// lags reports whether the other holders have each had time for two batches
// since l was cut.
func (q *fifo) lags(l *lease) bool {
	return !l.held || q.cuts-l.cut > uint(min(2*q.leases.Len(), maxLeaseAge))
}

// split takes up to n entries from the front of l.
func (q *fifo) split(l *lease, n int) span {
	s := l.span
	s.lo = min(int(l.next.Add(uint32(n)))-n, l.hi)
	s.hi = min(s.lo+n, l.hi)
	q.stock.settleTo(l, s.lo)
	l.settled = s.hi
	return s
}

// grant makes a lease of s, which was split from parent or, if that is nil, cut.
func (q *fifo) grant(s span, parent *lease) *lease {
	l := popLast(&q.stock.spareLeases)
	if l == nil {
		l = new(lease)
		l.inFifo.Value, l.inStock.Value = l, l
	}
	l.span, l.view, l.settled, l.cut = s, s.seg.slots, s.lo, q.cuts
	l.next.Store(uint32(s.lo))
	s.seg.holds++
	q.stock.leases.PushBack(&l.inStock)
	if parent == nil {
		q.leases.PushBack(&l.inFifo)
	} else {
		l.cut = parent.cut
		q.leases.InsertBefore(&l.inFifo, &parent.inFifo)
	}
	return l
}

// recall leaves every holder with nothing, so that each must come for the lock.
func (q *fifo) recall() {
	for l := range q.leases.All() {
		if !l.held {
			continue
		}
		if s := q.split(l, l.remaining()); s.lo < s.hi {
			q.grant(s, l)
		}
	}
}

// oldestLease returns the oldest lease that has entries left, or nil.
func (q *fifo) oldestLease() *lease {
	for q.leases.Len() > 0 {
		l := q.leases.Front()
		if l.remaining() > 0 {
			return l
		}
		q.stock.expire(l)
	}
	return nil
}

// giveBack ends the holder's use of l. What is left goes to the next taker.
func (s *stock) giveBack(l *lease) {
	l.held = false
	if l.remaining() == 0 {
		s.expire(l)
	} else {
		s.settle(l)
	}
}

// expire retires a lease that has no entries left. A holder may still be reading
// the last, so then the segment is kept until giveBack.
func (s *stock) expire(l *lease) {
	s.settle(l)
	l.inFifo.Remove()
	l.inStock.Remove()
	if !l.held {
		s.release(l.seg)
		l.seg, l.view = nil, slots{}
		s.spareLeases = append(s.spareLeases, l)
	}
}

// settleAll brings the pool's books up to date with every holder's claims.
func (s *stock) settleAll() {
	for l := range s.leases.All() {
		if l.remaining() == 0 {
			s.expire(l)
		} else {
			s.settle(l)
		}
	}
}

func (s *stock) settle(l *lease) { s.settleTo(l, l.hi-l.remaining()) }

func (s *stock) settleTo(l *lease, i int) {
	if n := i - l.settled; n > 0 && l.account != unbooked {
		s.settled(l.account, n)
	}
	l.settled = i
}
