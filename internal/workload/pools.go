package workload

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/gatepool"
)

// A Pool is anything that runs submitted functions.
type Pool struct {
	Submit func(func())
	Drain  func() // waits for every task; nothing is submitted afterwards
	Close  func() // ends the pool's goroutines, with or without a Drain before
}

// An Open makes a fresh Pool.
type Open func() Pool

// Closing returns a Pool whose only way to wait for its tasks is to close.
func Closing(submit func(func()), closeAndWait func()) Pool {
	once := sync.OnceFunc(closeAndWait)
	return Pool{Submit: submit, Drain: once, Close: once}
}

// Channel is the pool that people write by hand.
func Channel(workers, buffer int) Open {
	return func() Pool {
		tasks := make(chan func(), buffer)
		var wg sync.WaitGroup
		for range workers {
			wg.Go(func() {
				for task := range tasks {
					task()
				}
			})
		}
		return Closing(func(task func()) { tasks <- task }, func() {
			close(tasks)
			wg.Wait()
		})
	}
}

// Goroutines is a bare go statement. It drains by watching the number of
// goroutines, which spares it the cost of a WaitGroup.
func Goroutines() Pool {
	before := runtime.NumGoroutine()
	return Closing(func(task func()) { go task() }, func() {
		YieldUntil(func() bool { return runtime.NumGoroutine() <= before })
	})
}

// YieldUntil polls done, for what offers no way to wait.
func YieldUntil(done func() bool) {
	for !done() {
		runtime.Gosched()
	}
}

func newPool(opts ...gatepool.Option) *gatepool.Pool {
	p, err := gatepool.New(opts...)
	Must(err)
	return p
}

func adapt(p *gatepool.Pool, submit func(func())) Pool {
	return Pool{
		Submit: submit,
		Drain:  func() { Must(p.WaitIdle(context.Background())) },
		Close:  func() { Must(p.Close()) },
	}
}

// submitting is gatepool, fed through Submit.
func submitting(opts ...gatepool.Option) Open {
	return func() Pool {
		p := newPool(opts...)
		return adapt(p, func(task func()) { Must(p.Submit(task)) })
	}
}

// through is gatepool, fed through another of its methods.
func through(submit func(*gatepool.Pool, func()) error) Open {
	return func() Pool {
		p := newPool()
		return adapt(p, func(task func()) { Must(submit(p, task)) })
	}
}

func lane(limit int) Open {
	return func() Pool {
		p := newPool()
		l, err := p.NewLane(limit)
		Must(err)
		return adapt(p, func(task func()) { Must(l.Submit(task)) })
	}
}

// keyed is gatepool's Keyed. Its one producer takes the keys in turn.
func keyed(keys int) Open {
	return func() Pool {
		p := newPool()
		k, err := gatepool.NewKeyed[int](p, 1)
		Must(err)
		next := cycle(keys)
		return adapt(p, func(task func()) { Must(k.Submit(next(), task)) })
	}
}

// channelPerKey is keyed by hand: a goroutine and a channel for each key, in a
// locked map.
func channelPerKey(keys, buffer int) Open {
	return func() Pool {
		var mu sync.Mutex
		pools := map[int]Pool{}
		next := cycle(keys)
		return Closing(func(task func()) {
			key := next()
			mu.Lock()
			p, ok := pools[key]
			if !ok {
				p = Channel(1, buffer)()
				pools[key] = p
			}
			mu.Unlock()
			p.Submit(task)
		}, func() {
			for _, p := range pools {
				p.Close()
			}
		})
	}
}

// cycle returns a function that counts from 0 to n-1, over and over.
func cycle(n int) func() int {
	i := -1
	return func() int {
		if i++; i == n {
			i = 0
		}
		return i
	}
}

// A group is what errgroup's and gatepool's have in common.
type group interface {
	Go(func() error)
	SetLimit(int)
	Wait() error
}

// Infallible gives a task the type that a group takes.
func Infallible(task func()) func() error {
	return func() error {
		task()
		return nil
	}
}

// A grouper lends use a source of groups, and cleans up after it.
type grouper func(use func(newGroup func() group))

// noLimit is the limit of a group that has none.
const noLimit = -1

func limited(g group, limit int) group {
	if limit != noLimit {
		g.SetLimit(limit)
	}
	return g
}

func poolGroups(limit int) grouper {
	return func(use func(func() group)) {
		p := newPool()
		defer p.Close()
		use(func() group {
			g, _ := p.NewGroup(context.Background())
			return limited(g, limit)
		})
	}
}

func errGroups(limit int) grouper {
	return func(use func(func() group)) {
		use(func() group {
			g, _ := errgroup.WithContext(context.Background())
			return limited(g, limit)
		})
	}
}
