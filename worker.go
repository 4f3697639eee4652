package gatepool

import (
	"time"

	"example.com/gatepool/internal/glocal"
	"example.com/gatepool/internal/list"
	"example.com/gatepool/internal/prim"
)

// currentWorkers maps each worker's goroutine to it. A handle or a context would
// leak to other goroutines, giving a deque two owners, and a plain func() has
// neither.
var currentWorkers glocal.Map[worker]

// currentWorker returns the caller's worker, in whichever pool, or nil.
func currentWorker() *worker { return currentWorkers.Get() }

func (p *Pool) owns(w *worker) bool { return w != nil && w.pool == p }

// A worker runs tasks on one goroutine, or after a Goexit on that one's successor.
type worker struct {
	pool   *Pool
	stripe int // of room.released
	deque  deque
	tally  tally

	// Owner only.
	global    reader
	lastSteal stealRecord
	tick      uint // ordinary tasks looked for, which times the turns
	urgentRun int  // urgent tasks taken in a row
	inBlock   bool // counted as blocked
	lanes     []*lane
	slot      *groupLimit // of the running function, unless that is in a wait
	ends      groupEnds
	joins     joinState
	labels    labelState
	unwinding unwinding

	listed prim.Bool  // stocked is on the pool's list; written with the pool's lock held
	moving prim.Mutex // held while tasks are between rings, where Abort would miss them

	// Under the pool's lock. Others write the flags only while the worker is parked,
	// so it reads them freely.
	started, searching, retired bool
	handed                      task // to a parked worker, already counted as started
	parkedAt                    time.Duration
	member, parked, stocked     list.Node[*worker]

	unpark  bell // rung once for each park
	sleeper sleeper

	_ prim.Pad
}

func (p *Pool) newWorker() *worker {
	w := &worker{pool: p, stripe: p.workers.Len() % releaseStripes, unpark: newBell(), labels: labelState{recent: p.labels}}
	w.member.Value, w.parked.Value, w.stocked.Value = w, w, w
	w.sleeper.init()
	p.workers.PushBack(&w.member)
	p.goroutines++
	return w
}

// main is the worker's goroutine. One recovery covers all of its tasks, so that
// none pays for a defer.
func (w *worker) main() {
	currentWorkers.Set(w)
	defer func() {
		currentWorkers.Clear()
		if w.retired {
			w.pool.leave()
		} else { // a task called Goexit
			w.unwinding = unwinding{}
			go w.main()
		}
	}()
	for !w.retired {
		w.resetLabels()
		w.pool.attempt(w.serve, func(*PanicError) {
			w.tally.endDownTo(0)
			w.reportEnds()
		})
	}
}

// serve runs tasks until the worker retires.
func (w *worker) serve() {
	for !w.retired {
		t, ok := w.find()
		if !ok {
			continue
		}
		if w.searching && w.tally.depth > 0 { // a ticket does this once it has won its task
			w.endSearch()
		}
		t.job.run(w, t.arg)
		w.tally.endDownTo(0)
		if w.global.lease != nil {
			w.global.runLease(w, 0)
		}
		w.reportEnds()
	}
}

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
		w.list()
	}
}

func (w *worker) list() {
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
