package gatepool

import (
	"context"

	"example.com/gatepool/internal/list"
	"example.com/gatepool/internal/prim"
)

// A bell wakes one goroutine. A ring is remembered until it is heard, so it may
// be left over from an earlier wait, and every wait is in a loop.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

func (b bell) wait(ctx context.Context) {
	done := ctx.Done()
	if done == nil {
		<-b // much cheaper than a select
		return
	}
	select {
	case <-b:
	case <-done:
	}
}

// A sleeper is a goroutine's means to be on wait lists. Its places are under the
// lock of the pool that it waits on.
type sleeper struct {
	bell                    bell
	onOutcome, onExhaustion place
}

type place struct {
	node   list.Node[*place]
	bell   bell
	closes bool // the bell is a user's channel, to be closed rather than rung
}

func (s *sleeper) init() {
	s.bell = newBell()
	s.onOutcome.init(s.bell)
	s.onExhaustion.init(s.bell)
}

func (pl *place) init(b bell) { pl.node.Value, pl.bell = pl, b }

// A waitList is the sleepers that wait for one thing, under the pool's lock.
type waitList struct {
	places  list.List[*place]
	stances prim.Uint32 // at least those of the sleepers; read without the lock
}

func (l *waitList) add(pl *place, s stance) {
	l.places.PushBack(&pl.node)
	l.stances.Store(l.stances.Load() | uint32(s) | asleep)
}

// addChannel has the next wake close done.
func (l *waitList) addChannel(done chan struct{}) {
	pl := &place{closes: true}
	pl.init(done)
	l.add(pl, forOutcome)
}

func (l *waitList) remove(pl *place) {
	if pl.node.List() == nil {
		return
	}
	if pl.node.Remove(); l.places.Len() == 0 {
		l.stances.Store(0)
	}
}

func (l *waitList) occupied() bool   { return l.stances.Load() != 0 }
func (l *waitList) hasHelpers() bool { return l.stances.Load()&uint32(forWork) != 0 }

func (l *waitList) wakeOne() {
	if l.places.Len() > 0 {
		pl := l.places.Front()
		if l.remove(pl); pl.closes {
			close(pl.bell)
		} else {
			pl.bell.ring()
		}
	}
}

func (l *waitList) wakeAll() {
	for l.places.Len() > 0 {
		l.wakeOne()
	}
}

// wakeAll is l.wakeAll without p.mu held. It costs a load if nobody waits.
func (p *Pool) wakeAll(l *waitList) {
	if l.occupied() {
		p.lockAndWake(l)
	}
}

// wakeHelpers is wakeAll, if any of the sleepers could run a task.
func (p *Pool) wakeHelpers(l *waitList) {
	if l.hasHelpers() {
		p.lockAndWake(l)
	}
}

func (p *Pool) lockAndWake(l *waitList) {
	p.lock()
	l.wakeAll()
	p.unlock()
}

// A milestone is a state that may not last, such as being idle. Those who wait
// for it are released once it has been passed, even if it no longer holds.
type milestone struct {
	passes  prim.Uint32
	wanted  int // by this many, who wait for the next pass; under the pool's lock
	waiters waitList
}

// pass is called, with the pool's lock held, whenever the state is reached.
func (m *milestone) pass() {
	if m.wanted > 0 {
		m.wanted = 0
		m.passes.Inc()
		m.waiters.wakeAll()
	}
}

// awaitMilestone waits for m to be passed, unless holds reports, with p.mu held,
// that there is no need. A worker helps with work, which may be nil.
func (p *Pool) awaitMilestone(ctx context.Context, w *worker, m *milestone, holds func() bool, work helpable) error {
	p.lock()
	if holds() {
		p.unlock()
		return nil
	}
	m.wanted++
	next := &nextPass{m, m.passes.Load(), work}
	p.unlock()
	err := p.await(ctx, w, &m.waiters, next)
	if err != nil {
		if p.lock(); !next.over() {
			m.wanted--
		}
		p.unlock()
	}
	return err
}

type nextPass struct {
	milestone *milestone
	passes    uint32
	work      helpable
}

func (n *nextPass) over() bool          { return n.milestone.passes.Load() != n.passes }
func (n *nextPass) help(w *worker) bool { return n.work != nil && n.work.help(w) }
func (n *nextPass) startable() bool     { return n.work != nil && n.work.startable() }
