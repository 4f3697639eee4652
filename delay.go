package gatepool

import (
	"container/heap"
	"context"
	"math"
	"time"
)

// SubmitAfter accepts fn now, as [Pool.Submit] does, and puts it in the global
// queue after d. Meanwhile it holds no worker, but counts against the queue limit,
// and [Pool.WaitIdle] and [Pool.Shutdown] wait for it.
//
// Calling cancel drops the task unless it has started, and reports whether it did.
// It is never nil, even with an error.
func (p *Pool) SubmitAfter(d time.Duration, fn func()) (cancel func() bool, err error) {
	if fn == nil {
		return nothingToCancel, ErrNilTask
	}
	w, now := currentWorker(), p.now()
	t := &delayedTask{pool: p, fn: fn, due: now + min(d, math.MaxInt64-now), index: -1}
	a, err := p.lockAndAdmit(context.Background(), w, patient)
	if err != nil {
		return nothingToCancel, err
	}
	defer p.unlock()
	t.account = a
	if d <= 0 {
		p.global.push(task{job: t}, unbooked)
		return t.cancel, nil
	}
	t.order = p.totals.submitted
	if heap.Push(&p.delayed.tasks, t); t.index == 0 {
		p.releaseDue()
	}
	return t.cancel, nil
}

func nothingToCancel() bool { return false }

// A schedule holds the tasks that are not due, under the pool's lock. One alarm
// serves them all: a timer each would start a goroutine each, in no certain order.
type schedule struct {
	tasks dueHeap
	alarm alarm
}

// releaseDue queues the tasks that are due, and sets the alarm for the next.
func (p *Pool) releaseDue() {
	s := &p.delayed
	for now := p.now(); len(s.tasks) > 0; {
		if wait := s.tasks[0].due - now; wait > 0 {
			p.setAlarm(&s.alarm, wait, (*Pool).releaseDue)
			return
		}
		p.global.push(task{job: heap.Pop(&s.tasks).(*delayedTask)}, unbooked)
	}
	p.stopAlarm(&s.alarm)
}

func (p *Pool) emptySchedule(drop func(task)) {
	for _, t := range p.delayed.tasks {
		t.index = -1
		drop(task{job: t})
	}
	p.delayed.tasks = nil
	p.stopAlarm(&p.delayed.alarm)
}

// A delayedTask is the ticket of SubmitAfter.
type delayedTask struct {
	claim
	pool  *Pool
	fn    func() // the winner of the claim clears it
	due   time.Duration
	order uint64 // breaks ties
	index int    // in the heap, or -1
}

func (t *delayedTask) run(w *worker, _ any) {
	if t.start(w) {
		fn := t.fn
		t.fn = nil
		t.pool.attempt(fn, func(*PanicError) { w.tally.finish() })
	}
}

func (t *delayedTask) dropped(any) { t.fn = nil }

func (t *delayedTask) cancel() bool {
	p := t.pool
	p.lock()
	defer p.unlock()
	if !t.seize(p) {
		return false
	}
	t.fn = nil
	p.totals.dropped++
	if t.index < 0 {
		p.global.noteLitter()
	} else if heap.Remove(&p.delayed.tasks, t.index); len(p.delayed.tasks) == 0 {
		p.stopAlarm(&p.delayed.alarm)
	}
	return true
}

// keptHeap is the capacity below which a dueHeap is not worth shrinking.
const keptHeap = 256

// dueHeap is a heap.Interface, the earliest first.
type dueHeap []*delayedTask

func (h dueHeap) Len() int { return len(h) }

func (h dueHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return a.due < b.due || a.due == b.due && a.order < b.order
}

func (h dueHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *dueHeap) Push(x any) {
	t := x.(*delayedTask)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *dueHeap) Pop() any {
	t := popLast((*[]*delayedTask)(h))
	t.index = -1
	if cap(*h) > keptHeap && len(*h) < cap(*h)/4 {
		*h = append(dueHeap(nil), *h...)
	}
	return t
}
