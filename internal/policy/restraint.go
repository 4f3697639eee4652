package policy

// Restraint: the last step did not raise the rate at which tasks finish, so
// more workers would only lengthen a queue somewhere else.

const (
	// retryShare makes a probe under restraint a quarter of the active workers,
	// the least whose effect on the rate can be told from noise in a second or so.
	retryShare = 4

	// slightRise is a gain that justifies keeping a step, though not another.
	slightRise = 0.05

	// A rate that was higher by collapse times the present one belonged to another
	// load, which the restraint says nothing about.
	collapse = 4

	// Probes that cannot be undone are smaller, and their number is logarithmic
	// in time.
	lastingShare      = 6
	lastingBackoff    = 4
	lastingMaxPeriods = 1 << 20
)

type restraint struct {
	ceiling int // on active workers; 0 when there is no restraint
	probing bool
	undone  baseline // the throughput before the last undoing
	backoff backoff
}

// lasting reports whether added workers would stay. Among signalled waits they
// do, since an idle worker replaces a blocked one whatever the gate says.
func (t *turn) lasting() bool { return t.o.Blocked > t.o.Running }

// retrySize is the size of a probe. Workers that are idle anyway make it bolder.
func (t *turn) retrySize() int {
	active, share := t.o.active(), retryShare
	if t.lasting() {
		share = lastingShare
	}
	return max(active/share, min(t.o.Idle, active/2), t.o.cpus())
}

// restrain ends a run of steps, or a probe under restraint, that brought too
// little. What brought nothing is undone.
func (t *turn) restrain() {
	s, r := &t.steps, &t.restraint
	r.ceiling, r.probing, r.undone = t.o.active(), false, baseline{}
	if !s.after.late.exceeds(s.before.tally, slightRise) {
		r.ceiling, r.undone = max(s.before.workers, 1), baseline{s.after.late, t.o.active()}
	}
	if t.lasting() {
		r.backoff.fail(t.o.Now, s.after.late, lastingBackoff, lastingMaxPeriods)
	} else {
		r.backoff.fail(t.o.Now, s.after.late, 2, maxPeriods)
	}
	s.size = 0
	t.remeasure()
	t.d.Allowance, t.d.Reason = 0, Restraint
	t.d.Extra = min(t.d.Extra, t.extraWithin(r.ceiling))
}

// collapsed reports whether the rate is far below those that led to restraint.
func (t *turn) collapsed() bool {
	now := t.steps.after.all
	return now.span >= shortestTrial && (t.steps.before.exceeds(now, collapse) || t.restraint.backoff.load.exceeds(now, collapse))
}

// retry probes for a gain now and then, and goes back to steps if it finds one.
func (t *turn) retry(reason Reason) {
	s, r, active := &t.steps, &t.restraint, t.o.active()
	switch {
	case t.collapsed():
		t.rebase(s.after.all)
		s.doubtful = true
		t.grow(stepFactor, reason)
	case !s.after.complete:
	case r.probing && s.before.beatenBy(s.after.late, active),
		!r.probing && baseline{s.after.late, active}.beatenBy(r.undone.tally, r.undone.workers):
		t.rebase(s.after.late)
		s.size = active / retryShare
		t.grow(stepFactor, reason)
	case r.probing:
		t.restrain()
	case r.undone.workers > active && r.undone.exceeds(s.after.late, slightRise):
		r.ceiling, r.undone = r.undone.workers, baseline{}
		t.remeasure()
	case r.backoff.over(t.o.Now, t.c.Period, s.after.late):
		added := t.retrySize()
		s.before = baseline{s.after.late, active}
		r.ceiling, r.probing = active+added, true
		t.remeasure()
		t.d.Allowance, t.d.Reason = max(added-t.o.Idle, 0), Probe
	default:
		s.after, r.undone = trial{}, baseline{} // keep the next probe's baseline recent
	}
}
