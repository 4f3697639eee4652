package workload

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/gatepool"
)

// checked makes a Trial of a load that runs a task n times. Counting the runs
// would cost more than an empty task does, so an untimed pass comes first, with
// a task that counts.
func checked(task func(), load func(m *Meter, n int, task func())) Trial {
	return func(m *Meter, n int) error {
		sample := min(n, 1000)
		var ran atomic.Int64
		load(nil, sample, func() { ran.Add(1) })
		// A peer without a call to wait may leave its drain a few tasks early.
		deadline := time.Now().Add(time.Second)
		YieldUntil(func() bool { return ran.Load() >= int64(sample) || time.Now().After(deadline) })
		if err := expect("the number of tasks run", ran.Load(), int64(sample)); err != nil {
			return err
		}
		load(m, n, task)
		return nil
	}
}

// A feed submits task n times.
type feed func(p Pool, n int, task func())

// flat feeds a fresh pool and waits with the pool's own call.
func flat(f feed, task func()) func(Open) Trial {
	return func(open Open) Trial {
		return checked(task, func(m *Meter, n int, task func()) {
			p := open()
			defer p.Close()
			m.Start()
			f(p, n, task)
			p.Drain()
			m.Stop(n)
		})
	}
}

func oneProducer(p Pool, n int, task func()) {
	for range n {
		p.Submit(task)
	}
}

func freshClosures(p Pool, n int, task func()) {
	for i := range n {
		p.Submit(func() {
			if i >= 0 {
				task()
			}
		})
	}
}

func producers(count int) feed {
	return func(p Pool, n int, task func()) {
		var wg sync.WaitGroup
		for i := range count {
			wg.Go(func() { oneProducer(p, share(n, i, count), task) })
		}
		wg.Wait()
	}
}

// share is the size of the i'th of count nearly equal parts of n.
func share(n, i, count int) int { return (n + i) / count }

// serially runs the tasks on the caller, and charges them as if spread
// perfectly over the given number of cores.
func serially(task func(), cores int) Trial {
	return checked(task, func(m *Meter, n int, task func()) {
		m.Start()
		for range n {
			task()
		}
		m.Stop(n * cores)
	})
}

// inBursts submits n tasks, width at a time, and waits for each burst with the
// pool open. Few pools have a call for that, so all use a WaitGroup.
func inBursts(p Pool, n, width int, task func()) {
	var wg sync.WaitGroup
	counted := func() {
		task()
		wg.Done()
	}
	for ; n > 0; n -= width {
		wg.Add(min(n, width))
		oneProducer(p, min(n, width), counted)
		wg.Wait()
	}
}

// bursts times inBursts on one pool.
func bursts(width int, task func()) func(Open) Trial {
	return func(open Open) Trial {
		return checked(task, func(m *Meter, n int, task func()) {
			p := open()
			defer p.Close()
			m.Start()
			inBursts(p, n, width, task)
			m.Stop(n)
		})
	}
}

// coldBurst times one burst together with the making of its pool, since some
// pools start their workers then and others on demand.
func coldBurst(task func()) func(Open) Trial {
	return func(open Open) Trial {
		return checked(task, func(m *Meter, n int, task func()) {
			m.Start()
			p := open()
			defer p.Close()
			inBursts(p, n, n, task)
			m.Stop(n)
		})
	}
}

// lifetimes opens, feeds and closes a pool for every width tasks.
func lifetimes(width int) func(Open) Trial {
	return func(open Open) Trial {
		return checked(empty, func(m *Meter, n int, task func()) {
			m.Start()
			for left := n; left > 0; left -= width {
				p := open()
				oneProducer(p, min(left, width), task)
				p.Close()
			}
			m.Stop(n)
		})
	}
}

// direct is flat for the calls of gatepool that take another type of task.
func direct(f func(p *gatepool.Pool, n int, task func())) Trial {
	return checked(empty, func(m *Meter, n int, task func()) {
		p := newPool()
		defer p.Close()
		m.Start()
		f(p, n, task)
		Must(p.WaitIdle(context.Background()))
		m.Stop(n)
	})
}

func viaSubmit(p *gatepool.Pool, n int, task func()) {
	fn := func() { task() } // the extra call that the other forms pay
	for range n {
		Must(p.Submit(fn))
	}
}

// viaContext uses a context like a request's: it has a value and can end.
func viaContext(p *gatepool.Pool, n int, task func()) {
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), key{}, 1))
	defer cancel()
	fn := func(context.Context) { task() }
	for range n {
		Must(p.SubmitContext(ctx, fn))
	}
	Must(p.WaitIdle(ctx))
}

func viaWorkItem(p *gatepool.Pool, n int, task func()) {
	fn := func(task *func()) { (*task)() }
	for range n {
		Must(gatepool.QueueUserWorkItem(p, fn, &task))
	}
}

// groupsOf runs task in one group after another, width times in each.
func groupsOf(width int, task func()) func(grouper) Trial {
	return func(groups grouper) Trial {
		return checked(task, func(m *Meter, n int, task func()) {
			fn := Infallible(task)
			groups(func(newGroup func() group) {
				m.Start()
				for left := n; left > 0; left -= width {
					g := newGroup()
					for range min(left, width) {
						g.Go(fn)
					}
					Must(g.Wait())
				}
				m.Stop(n)
			})
		})
	}
}
