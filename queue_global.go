package gatepool

import (
	"math/bits"
	"slices"

	"example.com/gatepool/internal/list"
)

// A fifo is a queue under the pool's lock: the global one, the urgent one, or a
// lane's. It is a chain of segments, so it never copies as it grows, and gives
// storage back as it drains. Workers take its entries in batches (see lease).
type fifo struct {
	tail  *segment
	write int // index in tail
	size  int // entries not yet taken or leased

	head   *segment
	read   int // index in head
	litter int // tickets whose work was taken early; some may be gone

	leases list.List[*lease] // oldest first
	cuts   uint              // batches cut so far: the clock by which leases age

	stock *stock
}

type segment struct {
	slots
	account  account   // that every entry is on, or mixed
	accounts []account // one for each slot, if mixed
	next     *segment
	holds    int // one for being in a fifo's chain, and one for each lease
}

const maxSegment = minSegment << (segmentSizes - 1)

// mixed is the account of a segment whose entries are on several.
const mixed = accounts

// A span is a run of entries in one segment that are all on one account.
type span struct {
	seg     *segment
	lo, hi  int
	account account
}

// push appends t, which is already booked to a.
func (q *fifo) push(t task, a account) {
	if q.size == 0 && q.head != nil && q.head.holds == 1 {
		q.read, q.write = 0, 0 // so a queue that is never long needs no large segment
	}
	if q.tail == nil || q.write == len(q.tail.jobs) {
		q.extend()
	}
	seg := q.tail
	if !seg.fits(t) {
		seg.widen() // earlier leases keep their own, narrow view
	}
	if q.write == 0 {
		seg.account = a
	} else if seg.account != a {
		seg.mix(q.write, a)
	}
	seg.put(q.write, t)
	q.write++
	q.size++
}

// pushBehind is the common case of push, small enough to be inlined: t has no arg, and
// goes next to a waiting entry on the same account. It reports whether that was so.
func (q *fifo) pushBehind(t task, a account) bool {
	seg := q.tail
	if q.size == 0 || q.write == len(seg.jobs) || seg.account != a || t.arg != nil {
		return false
	}
	seg.jobs[q.write] = t.job
	q.write++
	q.size++
	return true
}

// pushAll moves the first n tasks of from, which are booked to a, to the queue.
func (q *fifo) pushAll(from *slots, n int, a account) {
	for i := 0; i < n; {
		q.push(from.take(i), a)
		i++
		if seg := q.tail; seg.account == a {
			moved := from.move(i, n, &seg.slots, q.write)
			i, q.write, q.size = i+moved, q.write+moved, q.size+moved
		}
	}
}

// mix records that slot i is on a, whatever those before it are on.
func (s *segment) mix(i int, a account) {
	if s.account != mixed {
		if s.accounts == nil {
			s.accounts = make([]account, len(s.jobs))
		}
		for j := range i {
			s.accounts[j] = s.account
		}
		s.account = mixed
	}
	s.accounts[i] = a
}

func (q *fifo) extend() {
	if q.tail == nil {
		q.tail = q.stock.newSegment(minSegment)
		q.head, q.read = q.tail, 0
	} else {
		q.tail.next = q.stock.newSegment(min(2*len(q.tail.jobs), maxSegment))
		q.tail = q.tail.next
	}
	q.write = 0
}

// cut removes up to want of the oldest entries that are not leased, of which
// there must be one. Their segment stays valid until the next cut or push.
func (q *fifo) cut(want int) span {
	if q.read == len(q.head.jobs) {
		done := q.head
		q.head, q.read = done.next, 0
		done.next = nil // or a lease on it would keep all later segments alive
		q.stock.release(done)
	}
	seg := q.head
	s := span{seg, q.read, min(q.read+min(want, q.size), len(seg.jobs)), seg.account}
	if s.account == mixed {
		s.account = seg.accounts[s.lo]
		if n := slices.IndexFunc(seg.accounts[s.lo:s.hi], func(a account) bool { return a != s.account }); n >= 0 {
			s.hi = s.lo + n
		}
	}
	q.read = s.hi
	q.size -= s.hi - s.lo
	q.cuts++
	return s
}

// shed lets go of an empty queue's segment if it is large, for a lane that may
// now be idle for long.
func (q *fifo) shed() {
	if q.head != nil && len(q.head.jobs) > keptLaneSegment {
		q.stock.release(q.head)
		q.head, q.tail = nil, nil
	}
}

// len returns the number of entries that are waiting, leased or not. Until a recall,
// holders may be making that fewer.
func (q *fifo) len() int {
	n := q.size
	for l := range q.leases.All() {
		n += l.remaining()
	}
	return n
}

// hasWork reports whether any entry is waiting, leased or not.
func (q *fifo) hasWork() bool {
	return q.size > 0 || q.leases.Len() > 0 && q.oldestLease() != nil
}

// drain removes and yields every entry that is waiting now, leased or not, oldest
// first. The loop's body may push.
func (q *fifo) drain(yield func(task, account) bool) {
	q.recall()
	for range q.len() {
		if t, a, _, _ := q.take(1, true); !yield(t, a) {
			return
		}
	}
}

// noteLitter records that a ticket in q has lost its work. Once half the queue
// may be litter it is filtered, so that waiters who always get there first do
// not leave it to grow without bound.
func (q *fifo) noteLitter() {
	if q.litter++; q.litter < max(minLitter, q.size/2) {
		return
	}
	q.litter = 0
	for range q.size {
		s := q.cut(1)
		if t := s.seg.take(s.lo); s.account != unbooked || !isLitter(t) {
			q.push(t, s.account)
		}
	}
}

// keptSegments, of each size, bounds the storage that a pool keeps between bursts,
// at about 600 KB.
const keptSegments = 32

// A stock is what the fifos of one pool share. It is under the pool's lock.
type stock struct {
	leases        list.List[*lease] // every lease that may have unsettled claims
	spareLeases   []*lease
	spareSegments [segmentSizes][]*segment

	settled func(a account, claims int) // hears of tasks started from leases
}

func (s *stock) spares(size int) *[]*segment {
	return &s.spareSegments[bits.TrailingZeros(uint(size/minSegment))]
}

func (s *stock) newSegment(size int) *segment {
	seg := popLast(s.spares(size))
	if seg == nil {
		return &segment{slots: slots{jobs: make([]job, size)}, holds: 1}
	}
	seg.fetch(size)
	seg.holds = 1
	return seg
}

// release drops one hold on seg. By the last, every slot has been emptied.
func (s *stock) release(seg *segment) {
	if seg.holds--; seg.holds > 0 {
		return
	}
	kept := keptSegments
	if seg.args != nil {
		kept /= 2 // they are twice the size
	}
	if spares := s.spares(len(seg.jobs)); len(*spares) < kept {
		*spares = append(*spares, seg)
	}
}

func (s *stock) dropSpares() {
	s.spareLeases = nil
	clear(s.spareSegments[:])
}

// popLast removes and returns the last pointer of a stack, or nil.
func popLast[T any](stack *[]*T) *T {
	n := len(*stack) - 1
	if n < 0 {
		return nil
	}
	last := (*stack)[n]
	(*stack)[n], *stack = nil, (*stack)[:n]
	return last
}
