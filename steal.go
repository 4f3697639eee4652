package gatepool

import "time"

// find returns the worker's next task, counted as started. If there is none for
// it, the worker parks, and find returns false if it is then woken without one.
func (w *worker) find() (task, bool) {
	if w.pool.hinted(hintsPressing) {
		if w.pool.lockIfSurplus() {
			return w.park()
		}
		if t, ok := w.takeUrgent(); ok {
			return t, true
		}
	}
	w.urgentRun = 0
	if w.tick++; w.tick%globalTurn == 0 {
		if t, ok := w.takeTurn(); ok {
			return t, true
		}
	}
	if t, ok := w.deque.pop(); ok {
		w.beginUnlessTicket(t)
		return t, true
	}
	if t, ok := w.global.next(w); ok {
		return t, true
	}
	return w.search()
}

// calledAway reports whether a ticket that runs task after task should return to
// find, which then has something to do first.
func (w *worker) calledAway() bool {
	if (w.tick+1)%globalTurn == 0 || w.pool.hinted(hintsPressing) {
		return true
	}
	w.tick++
	return false
}

func (w *worker) beginUnlessTicket(t task) {
	if _, ok := t.job.(ticket); !ok {
		w.tally.begin()
	}
}

func (w *worker) takeUrgent() (task, bool) {
	if w.urgentRun == maxUrgentRun || !w.pool.hinted(hintUrgent) {
		return task{}, false
	}
	w.urgentRun++
	return w.takeOne(&w.pool.urgent)
}

// takeOne takes the oldest task of q and leases none.
func (w *worker) takeOne(q *fifo) (task, bool) {
	p := w.pool
	p.lock()
	defer p.unlock()
	t, account, _, ok := q.take(1, true)
	w.beginBooked(account)
	return t, ok
}

// takeTurn takes a task that the usual order might never reach.
func (w *worker) takeTurn() (task, bool) {
	p := w.pool
	w.resetLabels()
	if w.tick%oldEndTurn == 0 && p.hinted(hintStocked) {
		w.shrinkDeque()
		p.lock()
		victim := p.findVictim()
		if victim != nil {
			p.stocked.PushBack(&victim.stocked) // the next turn is another's
		}
		p.unlock()
		if victim != nil {
			return w.steal(victim, 1)
		}
	}
	if t, ok := w.global.next(w); ok {
		return t, true
	}
	if p.hinted(hintBacklog) {
		return w.takeOne(&p.global)
	}
	return task{}, false
}

// search steals, or else takes a batch from the global fifo, or else parks.
func (w *worker) search() (task, bool) {
	p := w.pool
	w.shrinkDeque()
	w.resetLabels()
	w.global.endGlobalBatch(p)
	for victim := p.findVictim(); victim != nil; victim = p.findVictim() {
		p.unlock()
		if t, ok := w.steal(victim, w.stealBatch()); ok {
			return t, true
		}
		p.lock()
	}
	t, ok := w.global.take(w, &p.global, w.searching)
	if !ok {
		return w.park()
	}
	if w.tally.depth > 0 { // not a ticket
		w.stopSearching()
	}
	p.unlock()
	return t, true
}

// stopSearching passes on the duty to look for work, at the next unlock.
func (w *worker) stopSearching() {
	if w.searching {
		w.searching, w.pool.searching = false, false
	}
}

// endSearch is stopSearching without p.mu held. It comes before a task, which may
// block, but after the task's claim: a waiter who saw the pool exhausted any sooner
// would take a task that had a worker.
func (w *worker) endSearch() {
	if w.searching {
		w.pool.lock()
		w.stopSearching()
		w.pool.unlock()
	}
}

// findVictim returns a worker whose deque has tasks, or nil. While the list is
// short it leaves empty deques on it, which spares their owners the lock on their
// next push.
func (p *Pool) findVictim() *worker {
	for w := range p.stocked.All() {
		if w.deque.len() > 0 || (p.stocked.Len() > p.procs || w.retired) && !w.delist() {
			return w
		}
	}
	return nil
}

// delist takes w off the list of deques, unless its deque has tasks. The owner
// pushes and then reads listed, so either it lists itself again or this sees the
// task. p.mu is held.
func (w *worker) delist() bool {
	w.listed.Store(false)
	if w.deque.len() > 0 {
		w.listed.Store(true)
		return false
	}
	w.stocked.Remove()
	return true
}

// A stealRecord is what a worker remembers of its last steal.
type stealRecord struct {
	tasks int
	at    time.Duration
}

// stealBatch returns the most tasks that the next steal should take: many if the
// last ones were quick, and one if they were slow or were the roots of subtrees.
func (w *worker) stealBatch() int {
	now := w.pool.now()
	n := pace{w.lastSteal.tasks, now - w.lastSteal.at}.next(batchTime, keptRing)
	w.lastSteal.at = now
	return n
}

// steal takes the oldest half of victim's tasks, up to most. It returns the
// oldest of all and moves the others to w's deque, in order.
func (w *worker) steal(victim *worker, most int) (first task, ok bool) {
	w.moving.Lock()
	if w.pool.hinted(hintAborted) {
		most = 1 // Abort may have been through this deque already
	}
	n := victim.deque.steal(
		func(queued int) int { return min((queued+1)/2, most) },
		func(t task) {
			if !ok {
				first, ok = t, true
				return
			}
			for !w.deque.push(t) {
				w.deque.makeRoom(t)
			}
		})
	w.moving.Unlock()
	if !ok {
		return task{}, false
	}

	w.lastSteal.tasks = n
	if victim != w {
		w.tally.stolen.Add(uint64(n))
	}
	if n > 1 {
		w.announce()
	}
	w.beginUnlessTicket(first)
	return first, true
}
