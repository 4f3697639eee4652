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
	slot      *groupLimit // whose lane it is running, unless the function is in a wait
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
	w := &worker{
		pool:   p,
		stripe: p.workers.Len() % releaseStripes,
		labels: labelState{recent: p.labels},
		unpark: newBell(),
	}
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
