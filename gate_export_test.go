package gatepool

import "example.com/gatepool/internal/policy"

// StageIdleCPUs makes the gate see a process in which nothing else runs.
func (p *Pool) StageIdleCPUs() {
	p.lock()
	defer p.unlock()
	p.gate.staged = &policy.Sched{Running: 1}
}

// StageScarceThreads makes the gate see a process at its limit of system calls.
func (p *Pool) StageScarceThreads() {
	p.lock()
	defer p.unlock()
	p.gate.staged = &policy.Sched{Running: 1, InSyscall: policy.SyscallLimit}
}
