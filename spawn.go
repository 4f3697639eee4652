package gatepool

// A worker's side of its own deque: what its tasks submit, and the upkeep of the ring.

// admit accepts a task for the worker's deque.
func (w *worker) admit(m mode) error {
	p := w.pool
	switch queued := w.deque.len(); {
	case p.hinted(hintAborted):
		return ErrClosed
	case queued >= p.ownLimit(m) && w.liveTasks() >= p.ownLimit(m),
		queued%ceilingCheckEvery == ceilingCheckEvery-1 && p.dequesFull():
		return p.reject()
	}
	w.tally.submitted.Inc()
	return nil
}

func (w *worker) submit(t task, m mode) error {
	if err := w.admit(m); err != nil {
		return err
	}
	w.push(t)
	return nil
}

// push queues a task that is already counted as submitted.
func (w *worker) push(t task) {
	for !w.deque.push(t) {
		w.moving.Lock()
		w.deque.makeRoom(t)
		w.moving.Unlock()
	}
	w.announce()
}

// announce is the pusher's half of the wake protocol. It follows anything that
// puts tasks in the deque.
func (w *worker) announce() {
	if !w.listed.Load() || w.pool.hinted(hintWake) {
		w.stock()
	}
}

// stock lists the deque for thieves, and has unlock find a worker for it.
func (w *worker) stock() {
	w.pool.lock()
	w.pool.stocked.PushBack(&w.stocked)
	w.listed.Store(true)
	w.pool.unlock()
}

// sweepLitter pops the spent tickets at the head of the deque, which is where a
// waiter's usually are. The rest go when the ring is next rebuilt.
func (w *worker) sweepLitter() {
	for d := &w.deque; d.litter > 0; d.litter-- {
		t, ok := d.pop()
		if !ok {
			d.litter = 0
			return
		}
		if !isLitter(t) {
			w.push(t)
			return
		}
	}
}

// liveTasks returns the length of the deque, less its litter if it is short. In a
// long one that would be slow to find, and would hardly matter.
func (w *worker) liveTasks() int {
	if w.deque.len() <= keptRing {
		w.rebuildDeque()
	}
	return w.deque.len()
}

// shrinkDeque gives back the storage of a burst.
func (w *worker) shrinkDeque() {
	if w.deque.oversized() {
		w.rebuildDeque()
	}
}

func (w *worker) rebuildDeque() {
	w.moving.Lock()
	w.deque.rebuild(false)
	w.moving.Unlock()
	w.announce()
}
