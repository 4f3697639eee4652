package policy

import "time"

// Starvation: the last resort under both policies, which needs no inference.

// hunger follows a backlog that does not move.
type hunger struct {
	watching  bool
	progress  uint64 // starts and ends so far, with the start that an injection will cause
	checkedAt time.Duration
	periods   int // checks that found no progress, since the last injection
	stalled   bool
}

func (t *turn) untilHungerCheck() time.Duration { return t.c.Period - t.since(t.hunger.checkedAt) }

// relieveStarvation adds one worker for each gate period in which work waited
// and no task started or finished.
func (t *turn) relieveStarvation() {
	h, o := &t.hunger, &t.o
	if progress := o.Started + o.Completed; !h.watching || progress > h.progress || t.d.Reason != None {
		*h = hunger{watching: o.Backlog, progress: progress, checkedAt: o.Now}
		return
	}
	if t.untilHungerCheck() > 0 {
		return
	}
	h.checkedAt = o.Now
	h.periods++
	switch {
	case !o.Backlog:
		h.watching = false
	case t.full():
		if !h.stalled {
			h.stalled, t.d.Reason = true, Stalled
		}
	case o.busy() >= o.Procs && h.periods <= o.Running-o.Min:
		// The tasks may just be long. Each surplus worker adds a period to the wait.
	default:
		t.d.Extra = max(t.d.Extra, t.extraWithin(o.active()+1))
		t.d.Allowance = max(t.d.Allowance, 1-o.Idle)
		t.d.Reason = Starvation
		*h = hunger{watching: true, progress: h.progress + 1, checkedAt: o.Now}
	}
}
