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
		panic(fmt.Errorf("gatepool: Group.SetLimit called while %d functions are active", active))
	}
	g.limit = nil
	if n >= 0 {
		l := &groupLimit{group: g}
		l.set.init(g.pool, n, &g.awaited)
		l.lane.init(&l.set)
		g.limit = l
	}
}

// active returns the number of functions accepted and not ended.
func (g *Group) active() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return int(g.accepted - g.ended.Load())
}

// A groupLimit runs a group's functions in a lane, and holds back those who would
// add to a full one. It is under the pool's lock.
type groupLimit struct {
	group     *Group
	lane      lane
	set       laneSet
	suspended int // functions that hold a slot and are in one of the library's waits
}

// slotWaiters are the callers of Go at a group's limit. Tasks have more reasons to
// wake than outsiders, of whom there may be thousands.
type slotWaiters struct {
	outsiders, tasks waitList
}

func (s *slotWaiters) wakeOne() {
	s.outsiders.wakeOne()
	s.tasks.wakeOne()
}

var errAtLimit = errors.New("gatepool: group is at its limit")

func (l *groupLimit) submit(fn func() error, m mode) error {
	if l.set.limit == 0 && m == patient {
		panic("gatepool: Group.Go would wait for ever at a limit of 0")
	}
	g, p, w := l.group, l.group.pool, currentWorker()
	p.mu.Lock()
	defer p.unlock()
	a, err := l.findSlotAndRoom(w, m)
	if err == nil {
		p.book(a)
		g.mu.Lock()
		g.accepted++
		g.mu.Unlock()
		l.lane.push(task{limitedJob(fn), l}, a)
	}
	l.passOn()
	return err
}

// findSlotAndRoom waits for both at once, and holds neither while it waits for the
// other: a function that had its place in the group but no room would keep a
// worker in Wait from the very tasks that would make room.
func (l *groupLimit) findSlotAndRoom(w *worker, m mode) (account, error) {
	p := l.group.pool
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

func (l *groupLimit) hasSlot() bool { return l.group.active() < l.set.limit }

// passOn wakes the next waiter if there is a slot for it. One end of a function
// wakes one waiter, who may not use the slot, or may find more.
func (l *groupLimit) passOn() {
	if l.hasSlotWaiters() && l.hasSlot() {
		l.set.slotWaiters.wakeOne()
	}
}

func (l *groupLimit) hasSlotWaiters() bool {
	return l.set.slotWaiters.outsiders.occupied() || l.set.slotWaiters.tasks.occupied()
}

// slotFreed is passOn without p.mu held.
func (l *groupLimit) slotFreed() {
	if l.hasSlotWaiters() {
		l.set.pool.mu.Lock()
		l.passOn()
		l.set.pool.unlock()
	}
}

// waitForSlot returns when there is a slot, the pool would refuse the caller, or
// the caller is a task and the wait might never end.
func (l *groupLimit) waitForSlot(w *worker) {
	p := l.group.pool
	waiters, stance := &l.set.slotWaiters.outsiders, forOutcome
	ready := func() bool { return l.hasSlot() || p.phase != open }
	if p.owns(w) {
		waiters, stance = &l.set.slotWaiters.tasks, forExhaustion
		ready = func() bool { return l.hasSlot() || p.aborted || l.stuck() }
	}
	if w.holdsSlot() { // which may be under another pool's lock
		p.unlock()
		held := w.suspendSlot()
		p.mu.Lock()
		defer func() {
			p.unlock()
			w.resumeSlot(held)
			p.mu.Lock()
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
	w.pool.mu.Lock()
	l.suspended++
	if l.stuck() {
		l.set.slotWaiters.tasks.wakeAll()
	}
	w.pool.unlock()
	return l
}

func (w *worker) resumeSlot(l *groupLimit) {
	w.slot = l
	w.pool.mu.Lock()
	l.suspended--
	w.pool.unlock()
}

// limitedJob is a function of a limited group. Its arg is the groupLimit.
type limitedJob func() error

func (fn limitedJob) run(w *worker, arg any) {
	l := arg.(*groupLimit)
	w.slot = l
	l.group.call(w, fn, func() { w.slot = nil })
}

func (limitedJob) dropped(arg any) { arg.(*groupLimit).group.end(ErrClosed) }
