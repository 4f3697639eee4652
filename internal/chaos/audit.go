package chaos

import "example.com/gatepool"

// audit checks the books of a pool at rest.
func (r *round) audit() {
	unrun := map[fate]int{}
	failures := int(r.exits.Load())
	for _, t := range r.script.tasks {
		r.auditTask(t)
		if !t.ran() {
			unrun[t.fate]++
		}
		failures += int(t.reports.Load())
	}
	r.check(r.exits.Load() == r.exitsReported.Load(), "%v calls of Goexit got %v reports", &r.exits, &r.exitsReported)

	// Abort's count includes tasks whose submission gave no verdict, and each
	// loop's request for a helper.
	dropped := int(r.dropped.Load())
	least := unrun[accepted] + int(r.floodAccepted.Load()-r.floodRan.Load())
	most := least + unrun[uncertain] + int(r.loops.Load()*r.aborts.Load())
	r.check(least <= dropped && dropped <= most, "Abort dropped %d tasks, but %d to %d never ran", dropped, least, most)

	s, before := r.pool.Stats(), r.before
	r.checkStats(s)
	_, maximum := r.pool.WorkerLimits()
	rejected, full := int32(s.Rejected-before.Rejected), r.full.Load()
	r.check(s.Running == 0 && s.Blocked == 0 && s.Queued == 0, "work is left at rest: %+v", s)
	r.check(s.Workers <= maximum, "a maximum of %d left %+v", maximum, s)
	r.check(s.Submitted == s.Completed+s.Dropped, "the counts do not add up at rest: %+v", s)
	r.check(int(s.Dropped-before.Dropped) == dropped+int(r.cancelled.Load()), "%d dropped and %v cancelled, but %+v", dropped, &r.cancelled, s)
	r.check(int(s.Panicked-before.Panicked) == failures, "%d panics, but %+v after %+v", failures, s, before)
	r.check(full <= rejected && rejected <= full+r.perhapsFull.Load(), "%d refused as full, but %+v after %+v", full, s, before)
}

func (r *round) auditTask(t *task) {
	r.check(!t.ran() || t.fate != refused, "%v ran after it was refused or cancelled", t)
	r.check(!t.ran() || t.ended, "%v is running in an idle pool", t)

	reports := int32(0)
	if t.panicked {
		reports = 1
	}
	r.check(t.reports.Load() == reports, "%v was reported %v times, not %d", t, &t.reports, reports)

	if first := t.follows; first != nil && first.ran() && t.ran() && t.serial.limit.Load() == 1 {
		r.check(first.position.Load() < t.position.Load(), "%v overtook %v", t, first)
	}
	if t.future == nil {
		return
	}
	select {
	case <-t.future.Done():
		id, err := t.future.Result()
		r.checkFuture(t, id, err)
	default:
		r.check(false, "the future of %v never ended", t)
	}
}

// checkStats checks what holds at any moment.
func (r *round) checkStats(s gatepool.Stats) {
	r.check(min(s.Running, s.Blocked, s.Idle, s.Queued) >= 0 &&
		s.Workers == s.Running+s.Blocked+s.Idle &&
		s.Completed+s.Dropped+uint64(s.Queued) <= s.Submitted &&
		s.Panicked <= s.Completed, "impossible counts: %+v", s)
	r.check(s.Workers <= int(r.workers.limit.Load()), "a maximum of %v was passed: %+v", &r.workers.limit, s)
}
