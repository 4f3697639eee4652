package gatepool

import (
	"context"
	"errors"
	"fmt"
)

// SetLimit limits the group to n active functions, or if n is negative removes the
// limit. At 0, TryGo accepts nothing. SetLimit panics if any function is active.
func (g *Group) SetLimit(n int) {
	if active := g.active(); active > 0 {
		if l := g.limit; l != nil {
			g.pool.lock()
			active = max(l.count(), 1) // the rest are being dropped
			g.pool.unlock()
		}
		panic(fmt.Errorf("gatepool: Group.SetLimit called while %d functions are active", active))
	}
	g.limit = nil
	if n >= 0 {
		l := &groupLimit{group: g}
		l.set.init(g.pool, n, &g.awaited)
		l.lane.init(&l.set)
		l.set.group, l.lane.emptied = l, l.emptied
		g.limit = l
	}
}

// A groupLimit runs a group's functions in a lane, and holds back those who would
// add to a full one. It is under the pool's lock.
//
// The lane knows how many functions are active, so the group does not count them one
// by one. It counts one for as long as the lane has any.
type groupLimit struct {
	group     *Group
	lane      lane
	set       laneSet
	atMost    int // functions are active; it runs high until the next count
	suspended int // functions that hold a slot and are in one of the library's waits

	// The callers of Go at the limit. Tasks have more reasons to wake than outsiders,
	// of whom there may be thousands.
	outsiders, tasks waitList
}

var errAtLimit = errors.New("gatepool: group is at its limit")

func (l *groupLimit) submit(fn func() error, m mode) error {
	if l.set.limit == 0 && m == patient {
		panic("gatepool: Group.Go would wait for ever at a limit of 0")
	}
	p, w := l.set.pool, currentWorker()
	p.lock()
	a, err := l.findSlotAndRoom(w, m)
	changed := false
	if err == nil {
		p.book(a, 1)
		if l.atMost++; l.set.isIdle() {
			l.group.accepted.Inc()
		}
		changed = l.lane.push(task{limitedJob(fn), l}, a)
	}
	if l.tasks.occupied() && l.overfull() {
		l.tasks.wakeAll()
	}
	l.passOn()
	p.unlockIf(changed)
	return err
}

func (l *groupLimit) emptied() {
	l.group.ended.Inc()
	l.group.awaited.waiters.wakeAll()
}

// findSlotAndRoom waits for both at once, and holds neither while it waits for the
// other: a function that had its place in the group but no room would keep a
// worker in Wait from the very tasks that would make room.
func (l *groupLimit) findSlotAndRoom(w *worker, m mode) (account, error) {
	p := l.group.pool
	if w == nil && l.atMost < l.set.limit && p.hasRoom() {
		return outside, nil
	}
	for {
		if !l.hasSlot() {
			if m == hasty {
				return unbooked, errAtLimit
			}
			l.waitForSlot(w)
		}
		if p.owns(w) {
			return p.findRoom(l.group.parent, w, m)
		}
		l.passOn()
		if a, err := p.findRoom(l.group.parent, w, m); err != nil || l.hasSlot() {
			return a, err
		}
	}
}

// count returns the number of active functions. One that has ended is among them
// until its runner starts the next, or leaves.
func (l *groupLimit) count() int {
	l.atMost = l.lane.running + l.lane.queue.len()
	return l.atMost
}

func (l *groupLimit) exceeds(n int) bool { return l.atMost > n && l.count() > n }

func (l *groupLimit) hasSlot() bool { return !l.exceeds(l.set.limit - 1) }

// overfull reports whether functions are queued beyond the limit. Then the slots
// that come free are theirs, and the group's own functions do not wait for one:
// they would all end up waiting, and a crawl would go on one page at a time.
func (l *groupLimit) overfull() bool { return l.exceeds(l.set.limit) }

// passOn wakes the next waiter if there is a slot for it. One end of a function
// wakes one waiter, who may not use the slot, or may find more.
func (l *groupLimit) passOn() {
	if l.hasSlotWaiters() && l.hasSlot() {
		l.outsiders.wakeOne()
		l.tasks.wakeOne()
	}
}

func (l *groupLimit) hasSlotWaiters() bool { return l.outsiders.occupied() || l.tasks.occupied() }

// vacated offers the slot of w, which has left the lane.
func (l *groupLimit) vacated(w *worker) {
	w.slot = nil
	l.tasks.wakeAll()
	l.passOn()
}

// dropping keeps the group from ending until n functions that Abort has taken from
// the lane have each been recorded as dropped.
func (l *groupLimit) dropping(n int) {
	l.group.accepted.Add(uint32(n))
	l.tasks.wakeAll()
}

// waitForSlot returns when there is a slot, the pool would refuse the caller, or
// the caller is a task and the wait might never end.
func (l *groupLimit) waitForSlot(w *worker) {
	p := l.group.pool
	waiters, stance := &l.outsiders, forOutcome
	ready := func() bool { return l.hasSlot() || p.phase != open }
	if p.owns(w) {
		waiters, stance = &l.tasks, forExhaustion
		holder := w.slot == l
		ready = func() bool { return l.hasSlot() || p.hinted(hintAborted) || l.stuck() || holder && l.overfull() }
	}
	if ready() {
		return
	}
	if w.holdsSlot() { // which may be under another pool's lock
		p.unlock()
		held := w.suspendSlot()
		p.lock()
		defer func() {
			p.unlock()
			w.resumeSlot(held)
			p.lock()
		}()
	}
	for !ready() {
		p.sleep(context.Background(), w, waiters, stance, ready)
	}
}

// stuck reports whether no holder of a slot is sure to end by itself.
func (l *groupLimit) stuck() bool {
	return l.lane.running == l.suspended && (!l.lane.startable() || l.set.pool.exhausted())
}

// holdsSlot reports whether w, which may be nil, is running a function of a limited
// group, and is not yet in a wait. Every wait of the library then suspends the slot.
func (w *worker) holdsSlot() bool { return w != nil && w.slot != nil }

func (w *worker) suspendSlot() *groupLimit {
	l := w.slot
	w.slot = nil
	w.pool.lock()
	l.suspended++
	if l.stuck() {
		l.tasks.wakeAll()
	}
	w.pool.unlock()
	return l
}

func (w *worker) resumeSlot(l *groupLimit) {
	w.slot = l
	w.pool.lock()
	l.suspended--
	w.pool.unlock()
}

// limitedJob is a function of a limited group. Its arg is the groupLimit.
type limitedJob func() error

func (fn limitedJob) run(w *worker, arg any) {
	l := arg.(*groupLimit)
	if w.slot == l && l.hasSlotWaiters() { // the runner's last function has left a place
		w.pool.lock()
		l.passOn()
		w.pool.unlock()
	}
	w.slot = l
	l.group.call(w, fn, func() {})
}

func (limitedJob) dropped(arg any) { arg.(*groupLimit).group.drop() }
