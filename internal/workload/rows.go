package workload

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"example.com/gatepool"
)

// A Row is a load, those who run it, and what gatepool aims for.
type Row struct {
	Name  string
	Size  int            // the n of a measured trial
	Field []Entry[Trial] // gatepool, then its rivals
	Goals []Goal

	Heat   int    // the n that is enough to tell slow rivals, if not a fixed part of Size
	Unit   string // of Meter.Figure, if not nanoseconds
	Nested bool   // tasks submit or wait for tasks, so a rival may deadlock
	Once   bool   // a second trial in the same process would add nothing
}

// A Goal is a comparison and its target. Fields left zero ask for nothing.
type Goal struct {
	Against string  // the name of a rival; by default the fastest peer
	Ratio   float64 // the least that the rival's figure over gatepool's may be
	Most    float64 // the most that gatepool's figure may be
	Allocs  float64 // the most allocations per task
}

// amortized is the allocations per task that count as none: a queue has to grow.
const amortized = 0.01

// Needs tells the peers what a load asks of a pool.
type Needs struct {
	Workers   int  // the size of the pool, if the row fixes it
	Backlog   int  // the most tasks that can be waiting, if few
	Shared    bool // several goroutines submit
	StaysOpen bool // tasks are waited for before the pool is drained
	Nested    bool // tasks submit tasks
}

// nested is what a load needs whose tasks submit tasks.
var nested = Needs{Shared: true, StaysOpen: true, Nested: true}

// A Suite makes the tables of rows, for the current GOMAXPROCS. The peers come
// from the caller, which keeps them out of this module; the zero Suite has only
// the rivals that need no other module.
type Suite struct {
	Pools            func(Needs) []Entry[Open]
	Lanes            func(limit int) []Entry[Open]
	For, Map, Stream []Entry[Looper]
	Futures          []Entry[Forker]

	MaxWorkers int // if not 0, caps the rows that call for thousands, for tests
}

func (s Suite) pools(needs Needs) []Entry[Open] {
	if s.Pools == nil {
		return nil
	}
	return s.Pools(needs)
}

func (s Suite) lanes(limit int) []Entry[Open] {
	if s.Lanes == nil {
		return nil
	}
	return s.Lanes(limit)
}

func (s Suite) workers(n int) int {
	if s.MaxWorkers == 0 {
		return n
	}
	return min(n, s.MaxWorkers)
}

// onPools enters gatepool, with default options, and every pool that meets needs.
func (s Suite) onPools(load func(Open) Trial, needs Needs) []Entry[Trial] {
	return field(load, submitting(), s.pools(needs)...)
}

var (
	serialForks = Entry[Forker]{Name: "serial", Use: forkSerially, Aside: true}
	goForks     = Entry[Forker]{Name: "go", Config: "WaitGroup", Use: forkGoroutines}
	chunks      = Entry[Looper]{Name: "hand-made chunks", Use: handMadeChunks}
)

// forkers is every rival's way to fork.
func (s Suite) forkers() []Entry[Forker] {
	forkers := []Entry[Forker]{goForks}
	for _, e := range s.pools(nested) {
		if e.Name != goForks.Name {
			forkers = append(forkers, Entry[Forker]{e.Name, e.Config, forkOn(e.Use), e.Aside})
		}
	}
	return forkers
}

func errGroupsAt(limits ...int) (entries []Entry[grouper]) {
	for _, limit := range limits {
		e := Entry[grouper]{Name: "errgroup", Use: errGroups(limit)}
		if limit != noLimit {
			e.Config = fmt.Sprint("limit ", limit)
		}
		entries = append(entries, e)
	}
	return entries
}

func channelsPerKey(keys int) (entries []Entry[Open]) {
	for _, buffer := range []int{16, 256, 4096} {
		entries = append(entries, Entry[Open]{Name: "channel per key", Config: fmt.Sprint("buffer ", buffer), Use: channelPerKey(keys, buffer)})
	}
	return entries
}

func times(ratio float64) []Goal { return []Goal{{Ratio: ratio}} }

// costing asks for at most factor times the cost of the rival.
func costing(factor float64) []Goal { return times(1 / factor) }

// flatSize keeps a trial of empty tasks well above the cost of starting a pool,
// and below gatepool's default queue limit.
const flatSize = 500_000

var emptyTasks = flat(oneProducer, empty)

// Speed returns the rows that have a target for speed.
func (s Suite) Speed() []Row {
	return slices.Concat(s.submitRows(), s.forkRows(), s.structuredRows(), s.workRows())
}

func (s Suite) submitRows() []Row {
	likeSubmit := []Goal{{Ratio: 1 / 1.5, Allocs: amortized}}
	return []Row{
		{Name: "1 producer", Size: flatSize, Field: s.onPools(emptyTasks, Needs{}), Goals: []Goal{{Ratio: 2.5, Allocs: amortized}}},
		{Name: "8 producers", Size: flatSize, Field: s.onPools(flat(producers(8), empty), Needs{Shared: true}), Goals: times(2)},
		{Name: "Fresh closures", Size: flatSize, Field: s.onPools(flat(freshClosures, empty), Needs{}), Goals: times(2)},
		{Name: "Bursts of 64", Size: flatSize / 2, Field: s.onPools(bursts(64, empty), Needs{Backlog: 64, StaysOpen: true}), Goals: times(1.5)},
		{Name: "Submit one, wait for it", Size: 50_000, Field: s.onPools(bursts(1, empty), Needs{Backlog: 1, StaysOpen: true}), Goals: costing(1.15)},
		{Name: "Spawn tree, depth 18", Size: treeSize(18), Nested: true, Field: s.onPools(spawnTree, nested), Goals: times(4)},
		{Name: "SubmitContext", Size: flatSize, Field: versus(direct(viaContext), "Submit", direct(viaSubmit)), Goals: likeSubmit},
		{Name: "QueueUserWorkItem", Size: flatSize, Field: versus(direct(viaWorkItem), "Submit", direct(viaSubmit)), Goals: likeSubmit},
	}
}

func (s Suite) forkRows() []Row {
	fib := func(name string, own Trial, goal Goal, more ...Entry[Forker]) Row {
		entries := field(fibonacci, nil, append(s.forkers(), more...)...)
		entries[0].Use = own
		return Row{Name: name + ", fib(27)", Size: fibForks, Heat: fibForks / 10, Nested: true, Field: entries, Goals: []Goal{goal}}
	}
	heavy := joinTree(2, busy(50*time.Microsecond))
	speedUp := []Goal{{Against: serialForks.Name, Ratio: 0.9 * float64(cores())}}
	return []Row{
		fib("ForkJoin", forkJoinFibonacci, Goal{Ratio: 50, Allocs: amortized}),
		fib("Join", fibonacci(onPool(byJoin)), Goal{Ratio: 10, Allocs: 3 + amortized}, allocatingOnly(likeJoin)),
		fib("Run and Result", fibonacci(inPool(byFuture)), Goal{Ratio: 8, Allocs: 2 + amortized}, append(slices.Clip(s.Futures), allocatingOnly(likeFuture))...),
		{Name: "ForkJoin, leaves of 50 µs", Size: 1000, Field: field(heavy, onPool(byForkJoin), serialForks), Goals: speedUp},
		{Name: "Join, leaves of 50 µs", Size: 1000, Field: field(heavy, onPool(byJoin), serialForks), Goals: speedUp},
	}
}

func (s Suite) structuredRows() []Row {
	const bodies, keys = 10_000_000, 64
	procs := runtime.GOMAXPROCS(0)
	groups := func(name string, limit int) Row {
		return Row{Name: name, Size: 100_000, Field: field(groupsOf(10_000, empty), poolGroups(limit), errGroupsAt(limit)...), Goals: times(4)}
	}
	lanes := func(name string, limit int) Row {
		return Row{Name: name, Size: flatSize, Field: field(emptyTasks, lane(limit), s.lanes(limit)...), Goals: times(2)}
	}
	oneLoop := loops(math.MaxInt)
	return []Row{
		groups("Group of 10,000, no limit", noLimit),
		groups("Group of 10,000, limit GOMAXPROCS", procs),
		groups("Group of 10,000, limit 64", 64),
		{Name: "For, 10 million", Size: bodies, Field: field(oneLoop, looping(byFor), s.For...), Goals: times(5)},
		{Name: "Map, 10 million", Size: bodies, Field: field(oneLoop, looping(byMap), s.Map...), Goals: times(5)},
		{Name: "ForRange, 10 million", Size: bodies, Field: field(oneLoop, looping(byForRange), chunks), Goals: costing(1.1)},
		{Name: "Stream", Size: 100_000, Field: field(oneLoop, looping(byStream), s.Stream...), Goals: times(2)},
		lanes("Lane, limit 1", 1),
		lanes("Lane, limit 8", 8),
		{Name: "Keyed, 64 keys", Size: flatSize, Field: field(emptyTasks, keyed(keys), channelsPerKey(keys)...), Goals: times(2)},
	}
}

func (s Suite) workRows() []Row {
	procs, sleepers := runtime.GOMAXPROCS(0), s.workers(50_000)
	work := busy(time.Microsecond)
	ideal := Entry[Trial]{Name: "serial time / cores", Use: serially(work, cores()), Aside: true}
	sleeps := coldBurst(func() { time.Sleep(10 * time.Millisecond) })
	sorts := []Entry[Trial]{{Name: "gatepool", Use: mergeSort(onPool(byForkJoin), 1<<20)}}
	for _, cutoff := range []int{1 << 12, 1 << 16, 1 << 20} {
		sorts = append(sorts, Entry[Trial]{Name: "go", Config: fmt.Sprint("cutoff ", cutoff), Use: mergeSort(forkGoroutines, cutoff)})
	}
	return []Row{
		{
			Name: "1 µs of work", Size: 100_000,
			Field: append(s.onPools(flat(oneProducer, work), Needs{}), ideal),
			Goals: []Goal{{Against: ideal.Name, Ratio: 0.9}, {}},
		},
		{Name: "32 KB of stack", Size: 50_000, Field: s.onPools(flat(oneProducer, deepStack), Needs{}), Goals: times(1.2)},
		{
			Name: "500,000 sleeps of 10 ms, 50,000 workers", Size: 500_000, Heat: 200_000,
			Field: field(sleeps, submitting(gatepool.WithWorkers(sleepers)), s.pools(Needs{Workers: sleepers, StaysOpen: true})...),
			Goals: []Goal{{Ratio: 1 / 1.05}, {Against: "ants", Ratio: 1}},
		},
		{Name: "Hash 5,000 source files", Size: 5000, Field: field(new(sourceTree).hash, poolGroups(noLimit), errGroupsAt(procs, 4*procs, 256)...), Goals: times(1)},
		{Name: "Sort 10 million ints", Size: 10_000_000, Field: sorts, Goals: times(1)},
	}
}

// Cost returns the rows that bound memory, processor time and scaling.
func (s Suite) Cost() []Row {
	channel := Entry[Open]{Name: "channel", Use: Channel(runtime.GOMAXPROCS(0), 1024)}
	usual := emptyTasks(submitting())
	crowded := func(name string, size int, load func(Open) Trial) Row {
		entries := versus(load(besideBlocked(s.workers(10_000))), "none blocked", load(besideBlocked(0)))
		return Row{Name: name + " beside 10,000 blocked workers", Size: size, Field: entries, Goals: costing(1.5)}
	}
	alone := func(t Trial) []Entry[Trial] { return []Entry[Trial]{{Name: "gatepool", Use: t}} }
	return []Row{
		{Name: "A queued task", Size: flatSize, Unit: "B", Once: true, Field: alone(queuedBytes), Goals: []Goal{{Most: 32}}},
		{Name: "Peak queue of a tree of depth 24", Size: treeSize(24), Unit: "tasks", Once: true, Field: alone(peakQueued), Goals: []Goal{{Most: 20_000}}},
		{Name: "A blocked worker", Size: 10_000, Unit: "B", Once: true, Field: alone(blockedBytes), Goals: []Goal{{Most: 6 << 10}}},
		{Name: "CPU time at one task a millisecond", Size: 200, Field: field(trickle, submitting(), channel), Goals: costing(1.5)},
		{Name: "Flat at 10x the tasks", Size: flatSize, Field: versus(tenfold(usual), "the usual size", usual), Goals: costing(1.5)},
		crowded("Flat", flatSize, emptyTasks),
		crowded("Tree", treeSize(18), spawnTree),
		{Name: "New, one task, Close", Size: 5000, Field: alone(lifetimes(1)(submitting())), Goals: []Goal{{Most: 10_000}}},
	}
}

// cores is the number of tasks that can compute at once.
func cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }
