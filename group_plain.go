package gatepool

import "example.com/gatepool/internal/glocal"

// A plainJob is a function that an outsider adds to a group with no limit, which an
// outsider made. Its arg is the group. It is queued as Submit's task is, with no
// member and no claim, because the group's waiter will almost always be an outsider
// too, who runs nothing. For one who is not, see listMembers.
type plainJob func() error

func (fn plainJob) run(w *worker, arg any) {
	g := arg.(*Group)
	g.call(w, fn, func() { w.endInGroup(g) })
}

func (plainJob) dropped(arg any) { arg.(*Group).drop() }

// submitPlain is submit for an outsider, whose worker in another pool is w, if any.
func (g *Group) submitPlain(w *worker, caller glocal.Caller, fn func() error, m mode) error {
	p, t := g.pool, task{plainJob(fn), g}
	if c := p.chute.Load(); c.belongsTo(caller) {
		g.accepted.Inc() // before it can end
		if c.put(caller, noKey{}, t) {
			return nil
		}
		g.end(1)
	}
	a, err := p.lockAndAdmit(g.parent, w, m)
	if err != nil {
		return err
	}
	g.accepted.Inc()
	if p.hinted(hintListing) { // since the caller looked
		p.pushAndUnlock(task{job: g.enrol(fn, a)}, unbooked)
		p.wakeHelpers(&g.awaited.waiters)
	} else {
		p.enqueueAdmitted(caller, t, a)
	}
	return nil
}

// listMembers makes a member of every plain function, for a worker who is about to
// wait for a group that may have some, and must be able to find them. That is a pass
// over the global fifo, so it is done once, and the pool queues none from then on.
func (p *Pool) listMembers() {
	if p.hinted(hintListing) {
		return
	}
	p.lock()
	defer p.unlock()
	if p.hinted(hintListing) {
		return
	}
	for t, a := range p.global.drain {
		if fn, ok := t.job.(plainJob); ok {
			t, a = task{job: t.arg.(*Group).enrol(fn, a)}, unbooked
		}
		p.global.push(t, a)
	}
	p.publish(p.published | hintListing)
}
