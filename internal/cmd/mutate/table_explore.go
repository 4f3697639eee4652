package main

// explorer is the scenarios whose names match run.
func explorer(run string) suite { return suite{tags: "gatepool_explore", run: "Explore" + run} }

// interleavingBugs need a rare interleaving to show.
var interleavingBugs = []mutation{
	{
		name:  "explore: no recheck of the deques after publishing hintWake",
		file:  "wake.go",
		old:   "p.publish(p.published | hintWake)\n\t\t\twaiting = p.findVictim() != nil",
		new:   "waiting = p.findVictim() != nil",
		suite: explorer("NoWakeUpIsLost"),
	},
	{
		name:  "explore: no recheck of a deque after delisting it",
		file:  "steal.go",
		old:   "if w.deque.len() > 0 {\n\t\tw.listed.Store(true)\n\t\treturn false\n\t}",
		new:   "",
		suite: explorer("NoWakeUpIsLost"),
	},
	{
		name:  "explore: no recheck of the outcome after joining a wait list",
		file:  "wait.go",
		old:   "waiters.add(&s.onOutcome, stance)",
		new:   "done := ready()\nready = func() bool { return done }\nwaiters.add(&s.onOutcome, stance)",
		suite: explorer("EveryWaitEnds/a_future"),
	},
	{
		name:  "explore: no CAS on a deque's ends",
		file:  "queue_local.go",
		old:   "return r.ends.CompareAndSwap(uint64(old), uint64(next))",
		new:   "r.ends.Store(uint64(next))\nreturn true",
		suite: explorer("Deque"),
	},
	{
		name:  "explore: no CAS on a claim",
		file:  "claim.go",
		old:   "c.state.CompareAndSwap(state, claimTaken)",
		new:   "func() bool { c.state.Store(claimTaken); return true }()",
		suite: explorer("EveryWaitEnds/a_future"),
	},
	{
		name:  "explore: the owner reuses a slot that a thief is reading",
		file:  "queue_local.go",
		old:   "freed := r.freed.Load(); freed == r.load().tail()",
		new:   "freed := r.load().tail(); true",
		suite: explorer("Deque"),
	},
	{
		name:  "explore: a lease's holder trusts its first look",
		file:  "reader.go",
		old:   "slot >= l.hi {",
		new:   "false {",
		suite: explorer("QueuedTasksRunOnce"),
	},
	{
		name:  "explore: a thief starts its task as the searcher",
		file:  "worker.go",
		old:   "if w.searching && w.tally.depth > 0 {",
		new:   "if false {",
		suite: explorer("NoWakeUpIsLost"),
	},
	{
		name:  "explore: a claim from a lease wakes nobody who waits for room",
		file:  "reader.go",
		old:   "w.pool.wakeAll(&w.pool.roomWaiters)",
		new:   "",
		suite: explorer("EveryWaitForRoomEnds"),
	},
	{
		name:  "explore: a group looks for waiters before it counts an end",
		file:  "group.go",
		old:   "int32(g.ended.Add(n)-g.wakeAt.Load()) >= 0",
		new:   "before := g.awaited.waiters.occupied(); g.ended.Add(n) > 0 && before",
		suite: explorer("EveryWaitEnds/a_group"),
	},
	{
		name:  "explore: a chute stays open when the backlog is gone",
		file:  "wake.go",
		old:   "c != nil && h&hintBacklog == 0",
		new:   "false",
		suite: explorer("AKeyedsChute"),
	},
	{
		name:  "explore: a Keyed's chute opens while WaitIdle waits",
		file:  "keyed.go",
		old:   " && k.idle.wanted == 0",
		new:   "",
		suite: explorer("AKeyedsChute"),
	},
	{
		name:  "explore: an outsider trusts its first look at hintListing",
		file:  "group_plain.go",
		old:   "if p.hinted(hintListing) { // since the caller looked",
		new:   "if false {",
		suite: explorer("EveryWaitEnds/an_outsider_adds"),
	},
	{
		name:  "explore: a waiter trusts its first look at a group's limit",
		file:  "group.go",
		old:   "g.plain && g.pool.owns(w)",
		new:   "g.plain && g.pool.owns(w) && g.limit == nil",
		suite: explorer("EveryWaitEnds/a_group_loses"),
	},
	{
		name:  "explore: a limited group ends before it hears of a drop",
		file:  "group_limit.go",
		old:   "l.group.accepted.Add(uint32(n))",
		new:   "if n > 0 {\ngo l.group.accepted.Add(uint32(n))\n}",
		suite: explorer("EveryWaitEnds/Abort_races"),
	},
	{
		name:  "explore: Abort misses tasks that a thief is moving",
		file:  "abort.go",
		old:   "w.moving.Lock()\n\t\tdefer w.moving.Unlock()",
		new:   "",
		suite: explorer("ClosingLosesNothing/a_steal"),
	},
}
