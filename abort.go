package gatepool

// Abort closes the pool, drops every task that has not started, and returns how
// many that was. Their futures, groups and loops end with [ErrClosed], as does
// every later submission, even a task's own. Joins still run both halves.
//
// Running tasks go on, and can watch [Pool.Context]. Abort does not wait for
// them; [Pool.Shutdown] does.
func (p *Pool) Abort() (dropped int) {
	if p.permanent {
		return 0
	}

	// Seize everything before anyone is told: a task that ended on the news would
	// free its worker to start what has not been seized yet.
	watched := fifo{stock: new(stock)} // a slice of millions would be copied many times over
	drop := func(t task) {
		if ticket, ok := t.job.(ticket); ok && !ticket.seize(p) {
			return
		}
		dropped++
		if _, ok := t.job.(dropper); ok {
			watched.push(t, unbooked)
		}
	}
	p.lock()
	p.beginDrain()
	p.publish(p.published | hintAborted)
	p.emptyDeques(drop)
	p.emptyFifo(&p.urgent, drop)
	p.emptyFifo(&p.global, drop)
	p.emptyLanes(drop)
	p.emptySchedule(drop)
	p.totals.dropped += uint64(dropped)
	p.goroutines++ // Shutdown waits for the telling
	p.unlock()

	p.cancel(ErrClosed)
	for t := range watched.drain {
		t.job.(dropper).dropped(t.arg)
	}
	p.leave()
	return dropped
}

func (p *Pool) emptyDeques(drop func(task)) {
	empty := func(w *worker) {
		w.moving.Lock()
		defer w.moving.Unlock()
		w.deque.steal(everything, drop)
	}
	for w := range p.stocked.All() { // retired workers among them
		empty(w)
	}
	for w := range p.workers.All() { // thieves that are not listed yet among them
		empty(w)
	}
}

// emptyFifo returns the number of entries that it took.
func (p *Pool) emptyFifo(q *fifo, drop func(task)) (n int) {
	for t, account := range q.drain {
		p.vacate(account, 1)
		drop(t)
		n++
	}
	return n
}
