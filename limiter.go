package gatepool

import (
	"context"
	"slices"

	"example.com/gatepool/internal/list"
)

// A lane is a fifo whose tasks run at most limit at a time. It is the mechanism
// of Lane, Keyed and a Group's limit, and is under the pool's lock.
//
// Its tasks wait in the lane and hold no worker. For those that could start, the
// lane puts itself in the global fifo as a ticket. The worker that draws one takes
// a slot and runs tasks until the lane is empty or other work wants a turn.
type lane struct {
	set     *laneSet
	queue   fifo
	running int // slots taken
	tickets int // in the global fifo; they outlive the tasks that they were issued for
	batch   int // the last runner's, for the next
	node    list.Node[*lane]
	emptied func() // if not nil, called when the lane has no tasks left
}

// A laneSet is lanes that have one limit and are waited for together.
type laneSet struct {
	pool  *Pool
	limit int

	// A lane with tasks is on one of these.
	ready list.List[*lane] // it may have a task that could start
	busy  list.List[*lane] // it has none

	node  list.Node[*laneSet] // in the pool's laneSets while any lane has tasks
	idle  *milestone
	group *groupLimit // whose lane this is, if any
}

func (s *laneSet) init(p *Pool, limit int, idle *milestone) {
	s.pool, s.limit, s.idle, s.node.Value = p, limit, idle, s
}

func (l *lane) init(s *laneSet) {
	l.set, l.queue.stock, l.node.Value = s, &s.pool.stock, l
}

// push queues t, and reports whether that changed anything outside the lane.
func (l *lane) push(t task, a account) bool {
	l.queue.push(t, a)
	if l.running >= l.set.limit || l.tickets > 0 && l.node.List() == &l.set.ready {
		return false
	}
	l.update(1)
	return true
}

func (l *lane) startable() bool { return l.running < l.set.limit && l.queue.hasWork() }

// update files the lane after a change, tells its waiters, and issues up to n more
// tickets if tasks could start.
//
// A ticket for each startable task would mostly be wasted on quick tasks, which
// one runner drains. So a push issues one if there is none, and each runner two as
// it starts and one as it leaves: slow tasks soon have all that they can use.
func (l *lane) update(n int) {
	s := l.set
	p := s.pool
	switch {
	case l.startable():
		s.file(l, &s.ready)
		for usable := min(s.limit-l.running, max(1, l.queue.size)); n > 0 && l.tickets < usable; n-- {
			l.tickets++
			p.global.push(task{job: l}, unbooked)
		}
		if s.idle.waiters.hasHelpers() {
			s.idle.waiters.wakeAll()
		}
	case l.running > 0:
		s.file(l, &s.busy)
	case l.node.List() != nil:
		l.node.Remove()
		l.queue.shed()
		if l.emptied != nil {
			l.emptied()
		}
		if s.isIdle() {
			s.node.Remove()
			s.idle.pass()
		}
	}
}

func (s *laneSet) file(l *lane, to *list.List[*lane]) {
	if l.node.List() != to {
		to.PushBack(&l.node)
	}
	if s.node.List() == nil {
		s.pool.laneSets.PushBack(&s.node)
	}
}

func (s *laneSet) isIdle() bool { return s.ready.Len()+s.busy.Len() == 0 }

// run uses one of the lane's tickets.
func (l *lane) run(w *worker, _ any) {
	w.pool.lockPastChute()
	w.stopSearching()
	l.tickets--
	l.serve(w, func() bool {
		return !w.deque.empty() || w.pool.global.hasWork() || w.calledAway()
	})
}

// discard is called with p.mu held, since a lane's tickets are never in a deque.
func (l *lane) discard() bool {
	if l.queue.hasWork() {
		return false
	}
	l.tickets--
	return true
}

func (l *lane) seize(*Pool) bool {
	l.tickets--
	return false
}

// serve takes a slot, if a task can start, and runs batches of tasks until there
// is none or enough says so. It is called with p.mu held, and releases it.
func (l *lane) serve(w *worker, enough func() bool) {
	p := w.pool
	r := reader{batch: l.batch}
	var t task
	ok := l.running < l.set.limit
	if ok {
		t, ok = r.take(w, &l.queue, true)
	}
	if !ok {
		p.unlock()
		return
	}
	l.running++
	l.update(2)
	p.unlock()

	depth, labels := w.tally.depth-1, w.wear(p.labels)
	w.lanes = append(w.lanes, l)
	p.attempt(func() {
		for ; ok; t, ok = l.nextOrLock(w, &r, enough) {
			t.job.run(w, t.arg)
			w.tally.endDownTo(depth)
			r.runLease(w, depth)
		}
	}, func(failure *PanicError) {
		if failure != nil {
			w.tally.endDownTo(depth)
			r.endBatch(p)
		}
		l.vacateSlot(w, &r)
		p.unlock()
		popLast(&w.lanes)
		w.wear(labels)
	})
}

// nextOrLock returns a runner's next task, from its lease or from a new one. If the
// runner should leave, it returns false, with p.mu held.
func (l *lane) nextOrLock(w *worker, r *reader, enough func() bool) (task, bool) {
	p := w.pool
	pressed := p.hinted(hintsPressing)
	if !pressed {
		if t, ok := r.next(w); ok {
			return t, true
		}
	}
	r.endBatch(p)
	if pressed || enough() {
		return task{}, false
	}
	r.linger(p, &l.queue)
	if l.running > l.set.limit {
		return task{}, false
	}
	t, ok := r.take(w, &l.queue, false)
	if ok {
		l.update(1)
		p.unlock()
	}
	return t, ok
}

// vacateSlot ends a runner's turn. p.mu is held.
func (l *lane) vacateSlot(w *worker, r *reader) {
	w.pool.totals.collectDebt(&w.tally)
	l.batch = r.batch
	l.running--
	if g := l.set.group; g != nil {
		g.vacated(w)
	}
	l.update(1)
}

// firstStartable returns a lane with a task that can start, or nil.
func (s *laneSet) firstStartable() *lane {
	for s.ready.Len() > 0 {
		l := s.ready.Front()
		if l.startable() {
			return l
		}
		l.update(0)
	}
	return nil
}

func (s *laneSet) startable() bool { return s.firstStartable() != nil }

// help runs one batch, so that the waiter can look at its context in between.
func (s *laneSet) help(w *worker) bool {
	p := s.pool
	p.lock()
	l := s.firstStartable()
	if l == nil {
		p.unlock()
		return false
	}
	s.ready.PushBack(&l.node) // the next batch is another lane's
	p.global.noteLitter()
	l.serve(w, func() bool { return true })
	return true
}

// waitIdle is WaitIdle for a Lane or a Keyed.
func (s *laneSet) waitIdle(ctx context.Context) error {
	w := currentWorker()
	switch {
	case ctx == nil:
		return errNilContext
	case w != nil && slices.ContainsFunc(w.lanes, func(l *lane) bool { return l.set == s }):
		return ErrOwnTask
	}
	return s.pool.awaitMilestone(ctx, w, s.idle, s.isIdle, s)
}

func (p *Pool) emptyLanes(drop func(task)) {
	for s := range p.laneSets.All() {
		for _, l := range slices.AppendSeq(slices.Collect(s.ready.All()), s.busy.All()) {
			if n := p.emptyFifo(&l.queue, drop); s.group != nil {
				s.group.dropping(n)
			}
			l.update(0)
		}
	}
}
