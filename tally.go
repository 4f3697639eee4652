package gatepool

import "example.com/gatepool/internal/prim"

// totals are the counts made with the pool's lock held, and those of retired
// workers.
type totals struct {
	submitted, started, completed, chained, dropped, stolen uint64
}

func (t *totals) starts() uint64 { return t.started + t.chained }
func (t *totals) ends() uint64   { return t.completed + t.chained }

// sumTotals adds the workers' counts to the pool's. It reads submissions last,
// so that it never sees a task start without seeing it submitted.
func (p *Pool) sumTotals() totals {
	p.stock.settleAll()
	t := p.totals
	for w := range p.workers.All() {
		t.addProgress(&w.tally)
	}
	for w := range p.workers.All() {
		t.submitted += w.tally.submitted.Load()
	}
	return t
}

func (t *totals) addProgress(w *tally) {
	t.completed += w.completed.Load()
	t.chained += w.chained.Load()
	t.started += w.started.Load()
	t.stolen += w.stolen.Load()
}

// absorb takes over the counts of a worker that is retiring.
func (t *totals) absorb(w *tally) {
	t.addProgress(w)
	t.submitted += w.submitted.Load()
}

// collectDebt counts the end of a task that its worker has not.
func (t *totals) collectDebt(w *tally) {
	if w.owes {
		w.owes = false
		t.completed++
	}
}

// A tally is one worker's counts, which only it writes. An atomic add costs as
// much as the rest of a task's dispatch, so the end of a task is owed until the
// next one starts, and one add to chained then counts both.
type tally struct {
	submitted, started, completed, chained, stolen prim.Uint64

	// Owner only.
	depth int  // tasks started and not ended: a waiter runs them one inside another
	owes  bool // a task has ended and is not counted yet
}

func (t *tally) begin() {
	if t.owes {
		t.chained.Inc()
	} else {
		t.started.Inc()
	}
	t.beginCounted()
}

// beginCounted is begin for a task whose start, and any debt, is counted elsewhere.
func (t *tally) beginCounted() {
	t.owes = false
	t.depth++
}

// endDownTo ends the innermost task, if it is deeper than depth.
func (t *tally) endDownTo(depth int) {
	if t.depth > depth {
		t.depth, t.owes = depth, true
	}
}

// pay counts what is owed, so that a waiter who is told next finds it counted.
func (t *tally) pay() {
	if t.owes {
		t.owes = false
		t.completed.Inc()
	}
}

// finish ends and counts the innermost task.
func (t *tally) finish() {
	t.depth--
	t.completed.Inc()
}

// countWhole counts a piece of work that was never queued as a task.
func (t *tally) countWhole() {
	t.submitted.Inc()
	t.chained.Inc()
}
