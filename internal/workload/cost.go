package workload

import (
	"context"
	"runtime"
	"sync"
	"time"

	"example.com/gatepool"
)

// memoryInUse is the live heap and the stacks, in bytes.
func memoryInUse() float64 {
	runtime.GC()
	s := memStats()
	return float64(s.HeapAlloc + s.StackInuse)
}

// occupy returns once n tasks of p are each inside wait, where they stay until
// release is called.
func occupy(p *gatepool.Pool, n int, wait func(func())) (release func()) {
	var started sync.WaitGroup
	started.Add(n)
	released := make(chan struct{})
	stay := func() {
		started.Done()
		<-released
	}
	task := func() { wait(stay) }
	for range n {
		Must(p.Submit(task))
	}
	started.Wait()
	return func() { close(released) }
}

// queuedBytes weighs a backlog. The pool has one worker, which is held, so that
// the backlog stays.
func queuedBytes(m *Meter, n int) error {
	p := newPool(gatepool.WithWorkers(1))
	defer p.Close()
	defer occupy(p, 1, func(stay func()) { stay() })()
	before := memoryInUse()
	for range n {
		Must(p.Submit(empty))
	}
	m.Figure = (memoryInUse() - before) / float64(n)
	return expect("the number of queued tasks", p.Stats().Queued, n)
}

// newEagerPool returns a pool that replaces blocked workers at once, which
// changes only how long it takes to have thousands of them.
func newEagerPool() *gatepool.Pool { return newPool(gatepool.WithBlockingDelay(0)) }

// blockedBytes weighs blocked workers. The runtime never frees a goroutine's
// descriptor, so only the first trial in a process includes those.
func blockedBytes(m *Meter, n int) error {
	p := newEagerPool()
	defer p.Close()
	before := memoryInUse()
	defer occupy(p, n, gatepool.Block)()
	m.Figure = (memoryInUse() - before) / float64(n)
	return expect("the number of blocked workers", p.Stats().Blocked, n)
}

// besideBlocked is a pool with n blocked workers. It is never idle, so it
// drains by waiting for one last task and then for an empty queue.
func besideBlocked(n int) Open {
	return func() Pool {
		p := newEagerPool()
		release := occupy(p, n, gatepool.Block)
		pool := adapt(p, func(task func()) { Must(p.Submit(task)) })
		pool.Drain = func() {
			inBursts(pool, 1, 1, empty)
			YieldUntil(func() bool { return p.Stats().Queued == 0 })
		}
		pool.Close = func() {
			release()
			Must(p.Close())
		}
		return pool
	}
}

// peakQueued finds the longest backlog of a spawn tree, as seen by each task
// halfway down.
func peakQueued(m *Meter, n int) error {
	p := newPool()
	defer p.Close()
	var mu sync.Mutex
	peak := 0
	depth := treeLevels(n) - 1
	root := empty
	for height := range depth {
		child := root
		root = func() {
			Must(p.Submit(child))
			Must(p.Submit(child))
			if height == depth/2 {
				queued := p.Stats().Queued
				mu.Lock()
				peak = max(peak, queued)
				mu.Unlock()
			}
		}
	}
	Must(p.Submit(root))
	Must(p.WaitIdle(context.Background()))
	m.Figure = float64(peak)
	return expect("the number of tasks run", p.Stats().Completed, uint64(treeSize(depth)))
}

// trickle finds the processor time of the whole process for each task, at one
// task a millisecond.
func trickle(open Open) Trial {
	return func(m *Meter, n int) error {
		p := open()
		defer p.Close()
		ran := make(chan struct{}, n)
		task := func() { ran <- struct{}{} }
		m.Start()
		before := processorTime()
		for range n {
			p.Submit(task)
			time.Sleep(time.Millisecond)
		}
		p.Drain()
		used := processorTime() - before
		m.Stop(n)
		m.Figure = float64(used) / float64(n)
		return expect("the number of tasks run", len(ran), n)
	}
}

// tenfold runs t with ten times the tasks.
func tenfold(t Trial) Trial {
	return func(m *Meter, n int) error { return t(m, 10*n) }
}
