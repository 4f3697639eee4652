package gatepool

// park makes a running worker idle until it is recruited, retired or handed a
// task. It is called with p.mu held, and releases it. There is no second look at
// the queues here: unlock takes it, and recruits this very worker if it finds work.
func (w *worker) park() (handed task, ok bool) {
	p := w.pool
	w.global.giveBack(p)
	p.totals.collectDebt(&w.tally)
	w.unwinding = unwinding{}
	if w.stocked.List() != nil {
		w.delist()
	}
	w.stopSearching()
	p.running--
	if p.workers.Len() > p.maxWorkers {
		p.retire(w)
	} else {
		w.parkedAt = p.now()
		p.parked.PushBack(&w.parked)
		if !p.reaper.armed {
			p.setAlarm(&p.reaper, p.idleTimeout, (*Pool).reap)
		}
	}
	p.unlock()
	<-w.unpark
	handed, w.handed = w.handed, task{}
	return handed, handed.job != nil
}

// retire ends a worker that is not running. Any tasks in its deque stay listed,
// for thieves.
func (p *Pool) retire(w *worker) {
	w.retired = true
	w.parked.Remove()
	w.member.Remove()
	p.totals.absorb(&w.tally)
	w.unpark.ring()
}

// reap retires the workers that have been idle too long. One alarm serves them
// all, because a timer of its own would double what parking costs a worker.
func (p *Pool) reap() {
	before := p.workers.Len()
	for now := p.now(); p.parked.Len() > 0; {
		w := p.parked.Front()
		if idle := now - w.parkedAt; idle < p.idleTimeout {
			p.setAlarm(&p.reaper, p.idleTimeout-idle, (*Pool).reap)
			break
		}
		p.retire(w)
	}
	if p.workers.Len() < before {
		p.stock.dropSpares()
		p.emit(ReasonRetirement)
	}
}
