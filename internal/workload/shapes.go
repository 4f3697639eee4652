package workload

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"example.com/gatepool"
)

// Shapes returns rows without targets. They show how gatepool does on loads
// and calls that it was not tuned for.
func (s Suite) Shapes() []Row {
	rows := slices.Concat(s.loadShapes(), s.callShapes())
	for i := range rows {
		rows[i].Goals = []Goal{{}}
	}
	return rows
}

func (s Suite) loadShapes() []Row {
	work := busy(time.Microsecond)
	smallFor := append(slices.Clone(s.For), chunks)
	return []Row{
		{Name: "10 tasks, cold pool", Size: 20_000, Field: s.onPools(lifetimes(10), Needs{Backlog: 10})},
		{Name: "10 tasks, warm pool", Size: 200_000, Field: s.onPools(bursts(10, empty), Needs{Backlog: 10, StaysOpen: true})},
		{Name: "10 million tasks", Size: 10_000_000, Heat: flatSize / 5, Field: s.onPools(emptyTasks, Needs{})},
		{Name: "Tasks of 0 to 100 µs", Size: 50_000, Field: s.onPools(flat(uneven(), empty), Needs{})},
		{Name: "8 producers that are tasks", Size: flatSize, Nested: true, Field: s.onPools(flat(producingTasks(8), empty), nested)},
		{Name: "ForkJoin split 1:15, empty leaves", Size: 100_000, Field: field(joinTree(16, empty), onPool(byForkJoin), goForks, serialForks)},
		{Name: "ForkJoin split 1:15, leaves of 1 µs", Size: 50_000, Field: field(joinTree(16, work), onPool(byForkJoin), goForks, serialForks)},
		{Name: "ForkJoin chain, leaves of 1 µs", Size: 10_000, Field: field(joinTree(math.MaxInt, work), onPool(byForkJoin), goForks, serialForks)},
		{Name: "A Group at each fork of fib", Size: 50_000, Field: field(groupFibonacci, poolGroups(noLimit), errGroupsAt(noLimit)...)},
		{Name: "A Group that its tasks add to", Size: treeSize(16), Field: field(groupTree, poolGroups(noLimit), errGroupsAt(noLimit)...)},
		{Name: "Groups of 4", Size: 50_000, Field: field(groupsOf(4, empty), poolGroups(noLimit), errGroupsAt(noLimit)...)},
		{Name: "Group with limit 8, 1 µs of work", Size: 30_000, Field: field(groupsOf(10_000, work), poolGroups(8), errGroupsAt(8)...)},
		{Name: "Group with limit 8, 100 µs of work", Size: 1_000, Field: field(groupsOf(1_000, busy(100*time.Microsecond)), poolGroups(8), errGroupsAt(8)...)},
		{Name: "For over 8 items", Size: 100_000, Field: field(loops(8), looping(byFor), smallFor...)},
		{Name: "For over 1,000 items", Size: 2_000_000, Field: field(loops(1000), looping(byFor), smallFor...)},
		{Name: "One Run and Result from outside", Size: 50_000, Field: field(roundTrips, onPool(byFuture), append(slices.Clone(s.Futures), goForks)...)},
		{Name: "One Join from outside", Size: 50_000, Field: field(roundTrips, onPool(byJoin), goForks)},
	}
}

func (s Suite) callShapes() []Row {
	const smallQueue, manyKeys = 64, 1_000_000
	flatThrough := func(submit func(*gatepool.Pool, func()) error) []Entry[Trial] {
		return field(emptyTasks, through(submit), s.pools(Needs{})...)
	}
	afterFunc := func() Pool {
		return Closing(func(task func()) { time.AfterFunc(time.Millisecond, task) }, empty)
	}
	channel := Entry[Open]{Name: "channel", Config: "buffer 64", Use: Channel(runtime.GOMAXPROCS(0), smallQueue)}
	byKey := func(keys int, more ...Entry[Open]) []Entry[Trial] {
		return field(emptyTasks, keyed(keys), append(more, Entry[Open]{Name: "queue per key", Use: queuePerKey(keys)})...)
	}
	nap := func() { time.Sleep(time.Millisecond) }
	return []Row{
		{Name: "TrySubmit", Size: flatSize, Field: flatThrough((*gatepool.Pool).TrySubmit)},
		{Name: "SubmitUrgent", Size: flatSize, Field: flatThrough((*gatepool.Pool).SubmitUrgent)},
		{Name: "SubmitAfter 1 ms", Size: 100_000, Field: field(coldBurst(empty), through(submitAfter), Entry[Open]{Name: "time.AfterFunc", Use: afterFunc})},
		{Name: "Block around nothing", Size: flatSize, Field: versus(flat(oneProducer, func() { gatepool.Block(empty) })(submitting()), "no Block", emptyTasks(submitting()))},
		{Name: "Block around sleeps of 1 ms", Size: 10_000, Field: versus(coldBurst(func() { gatepool.Block(nap) })(submitting()), "go", coldBurst(nap)(Goroutines))},
		{Name: "Queue limit 64", Size: flatSize / 2, Field: field(emptyTasks, submitting(gatepool.WithQueueLimit(smallQueue)), channel)},
		{Name: "Keyed, 2 keys", Size: flatSize, Field: byKey(2, channelsPerKey(2)...)},
		{Name: "Keyed, a million keys", Size: manyKeys, Field: byKey(manyKeys)},
		{Name: "Token.Canceled", Size: 10_000_000, Field: versus(pollToken, "context.Err", pollContext)},
	}
}

// uneven makes every 10th task take 1 µs and every 100th take 100 µs.
func uneven() feed {
	short, long := busy(time.Microsecond), busy(100*time.Microsecond)
	return func(p Pool, n int, task func()) {
		tasks := slices.Repeat([]func(){task}, 100)
		for i := 0; i < len(tasks); i += 10 {
			tasks[i] = func() { short(); task() }
		}
		tasks[0] = func() { long(); task() }
		for i := range n {
			p.Submit(tasks[i%len(tasks)])
		}
	}
}

// producingTasks is producers, run as tasks of the pool that they feed.
func producingTasks(count int) feed {
	return func(p Pool, n int, task func()) {
		var wg sync.WaitGroup
		wg.Add(count)
		for i := range count {
			p.Submit(func() {
				oneProducer(p, share(n, i, count), task)
				wg.Done()
			})
		}
		wg.Wait()
	}
}

// groupFibonacci runs both halves of each fork in a group of their own.
func groupFibonacci(groups grouper) Trial {
	return fibonacci(func(use func(Fork)) {
		groups(func(newGroup func() group) {
			use(func(fn func(int) int, a, b int) (x, y int) {
				g := newGroup()
				g.Go(func() error { x = fn(a); return nil })
				g.Go(func() error { y = fn(b); return nil })
				Must(g.Wait())
				return x, y
			})
		})
	})
}

// groupTree is spawnTree within one group.
func groupTree(groups grouper) Trial {
	return func(m *Meter, n int) (err error) {
		groups(func(newGroup func() group) {
			g := newGroup()
			submit := func(task func()) { g.Go(Infallible(task)) }
			err = spawnTree(func() Pool { return Closing(submit, func() { Must(g.Wait()) }) })(m, n)
		})
		return err
	}
}

// roundTrips forks n times, one after another, with nothing to do in either half.
func roundTrips(forker Forker) Trial {
	return func(m *Meter, n int) error {
		sum := 0
		forker(func(fork Fork) {
			m.Start()
			for range n {
				a, b := fork(func(x int) int { return x }, 1, 2)
				sum += a + b
			}
			m.Stop(n)
		})
		return expect("the sum", sum, 3*n)
	}
}

func submitAfter(p *gatepool.Pool, task func()) error {
	_, err := p.SubmitAfter(time.Millisecond, task)
	return err
}

// queuePerKey is keyed by hand for keys that come and go: a key has a queue and
// a goroutine only while it has tasks.
func queuePerKey(keys int) Open {
	return func() Pool {
		var mu sync.Mutex
		var wg sync.WaitGroup
		queues := map[int][]func(){}
		take := func(key int) []func() {
			mu.Lock()
			defer mu.Unlock()
			tasks := queues[key]
			if len(tasks) == 0 {
				delete(queues, key)
			} else {
				queues[key] = nil
			}
			return tasks
		}
		serve := func(key int) {
			defer wg.Done()
			for tasks := take(key); len(tasks) > 0; tasks = take(key) {
				for _, task := range tasks {
					task()
				}
			}
		}
		next := cycle(keys)
		return Closing(func(task func()) {
			key := next()
			mu.Lock()
			tasks, served := queues[key]
			queues[key] = append(tasks, task)
			mu.Unlock()
			if !served {
				wg.Add(1)
				go serve(key)
			}
		}, wg.Wait)
	}
}

// pollToken and pollContext each have their own loop, since a call through a
// func value would cost more than the poll.
func pollToken(m *Meter, n int) error {
	source := gatepool.NewCancelSource()
	defer source.Cancel()
	token, polls := source.Token(), 0
	m.Start()
	for polls < n && !token.Canceled() {
		polls++
	}
	m.Stop(n)
	return expect("the number of polls", polls, n)
}

func pollContext(m *Meter, n int) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	polls := 0
	m.Start()
	for polls < n && ctx.Err() == nil {
		polls++
	}
	m.Stop(n)
	return expect("the number of polls", polls, n)
}
