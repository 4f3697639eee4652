package workload

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"example.com/gatepool"
)

// spawnTree runs a full binary tree in which each task submits its children and
// returns. The tasks are made beforehand, and each node counts down its own
// children, so that neither the allocator nor one hot counter sets the pace.
func spawnTree(open Open) Trial {
	return func(m *Meter, n int) error {
		type node struct {
			run      func()
			finished atomic.Int32 // children whose subtrees have ended
		}
		p := open()
		defer p.Close()
		nodes := make([]node, 1<<treeLevels(n)) // from 1; the parent of i is i/2
		done := make(chan struct{})
		visit := func(i int) {
			if 2*i < len(nodes) {
				p.Submit(nodes[2*i].run)
				p.Submit(nodes[2*i+1].run)
				return
			}
			for i /= 2; i > 0; i /= 2 {
				if nodes[i].finished.Add(1) != 2 {
					return
				}
			}
			close(done)
		}
		for i := range nodes {
			nodes[i].run = func() { visit(i) }
		}
		m.Start()
		p.Submit(nodes[1].run)
		<-done
		m.Stop(len(nodes) - 1)

		finished := 0
		for i := range nodes {
			finished += int(nodes[i].finished.Load())
		}
		return expect("the number of subtrees", finished, len(nodes)-2)
	}
}

// treeSize is the number of tasks in a full binary tree whose root has depth 0.
func treeSize(depth int) int { return 2<<depth - 1 }

// treeLevels is the number of levels in the largest such tree of at most n tasks.
func treeLevels(n int) int { return bits.Len(uint(n+1)) - 1 }

// A Fork returns fn(a) and fn(b), which it may compute side by side.
type Fork func(fn func(int) int, a, b int) (int, int)

// A Forker lends use a Fork, and cleans up after it.
type Forker func(use func(Fork))

func forkSerially(use func(Fork)) {
	use(func(fn func(int) int, a, b int) (int, int) { return fn(a), fn(b) })
}

// half is the forked half of a Fork, in one allocation.
type half struct {
	sync.WaitGroup
	result int
}

// forkGoroutines starts one half with a go statement and keeps the other.
func forkGoroutines(use func(Fork)) {
	use(func(fn func(int) int, a, b int) (int, int) {
		var h half
		h.Add(1)
		go func() {
			h.result = fn(a)
			h.Done()
		}()
		y := fn(b)
		h.Wait()
		return h.result, y
	})
}

// forkOn is forkGoroutines with a pool in place of the go statement.
func forkOn(open Open) Forker {
	return func(use func(Fork)) {
		p := open()
		defer p.Close()
		use(func(fn func(int) int, a, b int) (int, int) {
			var h half
			h.Add(1)
			p.Submit(func() {
				h.result = fn(a)
				h.Done()
			})
			y := fn(b)
			h.Wait()
			return h.result, y
		})
	}
}

// onPool is the Forker of one of gatepool's calls, used from outside the pool.
func onPool(fork func(*gatepool.Pool) Fork) Forker {
	return func(use func(Fork)) {
		p := newPool()
		defer p.Close()
		use(fork(p))
	}
}

// inPool is onPool, used from a task.
func inPool(fork func(*gatepool.Pool) Fork) Forker {
	return func(use func(Fork)) {
		p := newPool()
		defer p.Close()
		_, err := gatepool.Run(context.Background(), p, func(context.Context) (int, error) {
			use(fork(p))
			return 0, nil
		}).Result()
		Must(err)
	}
}

func byForkJoin(p *gatepool.Pool) Fork {
	return func(fn func(int) int, a, b int) (int, int) { return gatepool.ForkJoin(p, fn, a, b) }
}

// byJoin allocates three times for itself: two closures and their results.
func byJoin(p *gatepool.Pool) Fork {
	return func(fn func(int) int, a, b int) (int, int) {
		var r [2]int
		p.Join(func() { r[0] = fn(a) }, func() { r[1] = fn(b) })
		return r[0], r[1]
	}
}

// byFuture allocates once for itself, a closure.
func byFuture(p *gatepool.Pool) Fork {
	return func(fn func(int) int, a, b int) (int, int) {
		f := gatepool.Run(context.Background(), p, func(context.Context) (int, error) { return fn(a), nil })
		y := fn(b)
		x, err := f.Result()
		Must(err)
		return x, y
	}
}

// allocatingOnly is the least that any pool could take for a Fork of fib, if its call
// must allocate as inPlace does. Only the few largest halves get a goroutine, which
// is enough to use every core.
func allocatingOnly(inPlace Fork) Entry[Forker] {
	const large = 20
	return Entry[Forker]{Name: "its allocations alone", Aside: true, Use: func(use func(Fork)) {
		forkGoroutines(func(apart Fork) {
			use(func(fn func(int) int, a, b int) (int, int) {
				if a >= large {
					return apart(fn, a, b)
				}
				return inPlace(fn, a, b)
			})
		})
	}}
}

// These stand for a pool's queue: what is passed to them escapes to the heap.
var (
	offerHalves = func(_, _ func()) {}
	offerFuture = func(*bareFuture) {}
)

// likeJoin allocates what byJoin does.
func likeJoin(fn func(int) int, a, b int) (int, int) {
	var r [2]int
	first, second := func() { r[0] = fn(a) }, func() { r[1] = fn(b) }
	offerHalves(first, second)
	first()
	second()
	return r[0], r[1]
}

// likeFuture allocates what byFuture does, and the smallest of futures.
func likeFuture(fn func(int) int, a, b int) (int, int) {
	f := &bareFuture{ctx: context.Background(), fn: func() int { return fn(a) }}
	offerFuture(f)
	y := fn(b)
	f.value = f.fn()
	Must(f.err)
	return f.value, y
}

type bareFuture struct {
	ctx   context.Context
	fn    func() int
	value int
	err   error
}

// fibForks is the number of forks in fib(27).
const fibForks = 317_810

// timeFib times the largest Fibonacci number that takes at most n forks.
// A fork counts as a task.
func timeFib(m *Meter, n int, fib func(int) int) error {
	arg, want, next := 2, 1, 2 // fib(arg) takes fib(arg+1)-1 forks
	for want+next-1 <= n {
		arg, want, next = arg+1, next, want+next
	}
	m.Start()
	got := fib(arg)
	m.Stop(next - 1)
	return expect("the Fibonacci number", got, want)
}

func fibonacci(forker Forker) Trial {
	return func(m *Meter, n int) (err error) {
		forker(func(fork Fork) {
			var fib func(int) int
			fib = func(n int) int {
				if n < 2 {
					return n
				}
				a, b := fork(fib, n-1, n-2)
				return a + b
			}
			err = timeFib(m, n, fib)
		})
		return err
	}
}

// forkJoinFibonacci is fibonacci without the call through a Fork, which is
// lost in the cost of a goroutine but would be a good part of a ForkJoin's.
func forkJoinFibonacci(m *Meter, n int) error {
	p := newPool()
	defer p.Close()
	var fib func(int) int
	fib = func(n int) int {
		if n < 2 {
			return n
		}
		a, b := gatepool.ForkJoin(p, fib, n-1, n-2)
		return a + b
	}
	return timeFib(m, n, fib)
}

// joinTree splits n leaves until they stand alone. The first half of each
// split gets one part in parts.
func joinTree(parts int, leaf func()) func(Forker) Trial {
	return func(forker Forker) Trial {
		return func(m *Meter, n int) (err error) {
			forker(func(fork Fork) {
				var count func(int) int
				count = func(n int) int {
					if n == 1 {
						leaf()
						return 1
					}
					first := max(n/parts, 1)
					a, b := fork(count, first, n-first)
					return a + b
				}
				m.Start()
				got := count(n)
				m.Stop(n)
				err = expect("the number of leaves", got, n)
			})
			return err
		}
	}
}
