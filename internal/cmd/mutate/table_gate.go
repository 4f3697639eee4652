package main

var policy = suite{pkg: "./internal/policy"}

// gateBugs are in what decides the number of workers.
var gateBugs = []mutation{
	{
		name: "gate: a new worker spends no allowance",
		file: "wake.go",
		old:  "p.allowance--",
		new:  "_ = p.allowance",
	},
	{
		name: "gate: urgent tasks are not a backlog",
		file: "gate.go",
		old:  "p.urgent.size > 0 || ",
		new:  "",
	},
	{
		name: "gate: tasks in deques are not a backlog",
		file: "gate.go",
		old:  " || p.findVictim() != nil",
		new:  "",
	},
	{
		name: "gate: a pool of fixed size never reports a stall",
		file: "gate.go",
		old:  " || p.observer != nil",
		new:  "",
	},
	{
		name: "gate: threads stay scarce after it has gone to rest",
		file: "gate.go",
		old:  "= false, false, 0",
		new:  "= false, p.threadsScarce, 0",
	},
	{
		name: "gate: a lost event's own losses are forgotten",
		file: "event.go",
		old:  "q.pending[0].Missed + 1",
		new:  "1",
	},
	{
		name:  "policy: a step need not wait for the blocking delay",
		file:  "internal/policy/step.go",
		old:   "reason == None || t.untilStep() > 0",
		new:   "reason == None",
		suite: policy,
	},
	{
		name:  "policy: a stall is reported in every period",
		file:  "internal/policy/starve.go",
		old:   "if !h.stalled {",
		new:   "if true {",
		suite: policy,
	},
	{
		name:  "policy: the start of an injected worker counts as progress",
		file:  "internal/policy/starve.go",
		old:   "progress: h.progress + 1",
		new:   "progress: h.progress",
		suite: policy,
	},
	{
		name:  "policy: the guard on threads leaves the allowance",
		file:  "internal/policy/policy.go",
		old:   "t.d.Allowance, t.d.Extra = 0, 0",
		new:   "t.d.Extra = 0",
		suite: policy,
	},
	{
		name:  "policy: the gate counts itself as busy",
		file:  "internal/policy/policy.go",
		old:   "max(o.Sched.Running-1, 0)",
		new:   "o.Sched.Running",
		suite: policy,
	},
	{
		name:  "policy: a failed probe keeps its workers",
		file:  "internal/policy/probe.go",
		old:   "min(t.d.Extra, p.extra), Restraint",
		new:   "t.d.Extra, Restraint",
		suite: policy,
	},
	{
		name:  "policy: a backoff has no cap",
		file:  "internal/policy/tally.go",
		old:   "min(max(b.periods, 1)*factor, limit)",
		new:   "max(b.periods, 1) * factor",
		suite: policy,
	},
	{
		name:  "policy: an unspent allowance is lost at rest",
		file:  "internal/policy/pace.go",
		old:   "t.d.Allowance = max(t.d.Allowance, t.steps.unspent)",
		new:   "",
		suite: policy,
	},
}
