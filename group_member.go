package gatepool

import "slices"

// A member is the ticket of a function of a group with no limit, unless that is a
// plainJob. It is queued like any other task, and listed in its group, where a waiter
// can find it.
type member struct {
	claim
	group *Group
	fn    func() error // the winner of the claim clears it
}

// Members are allocated together: few at first, and up to 1.5 KB of them.
const (
	minFresh = 4
	maxFresh = 64
)

// enrol makes a member of a function that is counted as accepted.
func (g *Group) enrol(fn func() error, a account) *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.fresh) == 0 {
		g.fresh = make([]member, min(max(g.accepted.Load(), minFresh), maxFresh))
	}
	m := &g.fresh[0]
	g.fresh = g.fresh[1:]
	m.group, m.fn, m.account = g, fn, a
	if len(g.members) == cap(g.members) {
		// Forget the started ones, or a long-lived group would grow for ever.
		g.members = slices.DeleteFunc(g.members, (*member).discard)
		g.members = slices.Grow(g.members, len(g.members)+minFresh)
	}
	g.members = append(g.members, m)
	return m
}

func (g *Group) has(t task) bool {
	switch job := t.job.(type) {
	case plainJob:
		return t.arg == g
	case *member:
		return job.group == g
	}
	return false
}

// newestOpen returns the newest member that has not started, or nil.
func (g *Group) newestOpen() *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.members) > 0 {
		if m := g.members[len(g.members)-1]; m.open() {
			return m
		}
		popLast(&g.members)
	}
	return nil
}

// oldestOpen returns the oldest member that has not started, or nil.
func (g *Group) oldestOpen() *member {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.members) > 0 {
		if m := g.members[0]; m.open() {
			return m
		}
		g.members[0], g.members = nil, g.members[1:]
	}
	return nil
}

// helpMembers runs members in the order of a deque, its turns at the old end included.
func (g *Group) helpMembers(w *worker) (helped bool) {
	for turn := uint(1); g.active() > 0; turn++ {
		var m *member
		if turn%oldEndTurn == 0 {
			m = g.oldestOpen()
		} else {
			m = g.newestOpen()
		}
		if m == nil {
			break
		}
		if m.startEarly(w) {
			helped = true
			m.execute(w, func() {
				w.tally.finish()
				g.end(1)
			})
		}
	}
	return helped
}

func (m *member) run(w *worker, _ any) {
	if m.start(w) {
		m.execute(w, func() { w.endInGroup(m.group) })
	}
}

func (m *member) execute(w *worker, ended func()) {
	fn := m.fn
	m.fn = nil
	m.group.call(w, fn, ended)
}

func (m *member) dropped(any) {
	m.fn = nil
	m.group.drop()
}

// groupEnds is the functions that a worker has run in a row and not yet reported.
// While it runs another, the group is not over anyway, so it reports only before it
// does anything else. That keeps a shared counter off each function's path.
type groupEnds struct {
	group *Group
	count uint32
}

// endInGroup ends a function of g that the worker drew from a queue.
func (w *worker) endInGroup(g *Group) {
	w.tally.endDownTo(0)
	w.ends = groupEnds{g, w.ends.count + 1}
}

func (w *worker) reportEnds() {
	if w.ends.group != nil {
		w.ends.report(&w.tally)
	}
}

func (e *groupEnds) report(t *tally) {
	ends := *e
	*e = groupEnds{}
	t.pay()
	ends.group.end(ends.count)
}
