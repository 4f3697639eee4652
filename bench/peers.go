package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	bytedance "github.com/bytedance/gopkg/util/gopool"
	cloudwego "github.com/cloudwego/gopkg/concurrency/gopool"
	"github.com/gammazero/workerpool"
	pkgz "github.com/go-pkgz/pool"
	"github.com/panjf2000/ants/v2"
	conciter "github.com/sourcegraph/conc/iter"
	concpool "github.com/sourcegraph/conc/pool"
	concstream "github.com/sourcegraph/conc/stream"
	"golang.org/x/sync/errgroup"

	"example.com/gatepool/internal/workload"
)

// unlimited is the size of a pool that starts as many workers as it likes.
const unlimited = math.MaxInt32

const pkgzMostWorkers = 10_000

// newSuite returns the rows' peers, for the current GOMAXPROCS.
func newSuite() workload.Suite {
	procs := runtime.GOMAXPROCS(0)
	suite := workload.Suite{
		Pools:   pools,
		Lanes:   pondSubpools,
		For:     []workload.Entry[workload.Looper]{{Name: "conc iter", Use: concFor}},
		Map:     []workload.Entry[workload.Looper]{{Name: "conc iter", Use: concMap}},
		Futures: []workload.Entry[workload.Forker]{{Name: "pond", Config: "futures", Use: pondFutures}},
	}
	for _, size := range []int{procs, 4 * procs, 32 * procs} {
		suite.Stream = append(suite.Stream, workload.Entry[workload.Looper]{Name: "conc stream", Config: workers(size), Use: concStream(size)})
	}
	return suite
}

// pools returns every pool in each configuration that might suit it best. None
// gets fewer workers than processors: that would be a queue, not a pool.
func pools(needs workload.Needs) []workload.Entry[workload.Open] {
	procs := runtime.GOMAXPROCS(0)
	sizes := []int{procs, 4 * procs, unlimited}
	buffers := []int{256, 4096, 1 << 20}
	switch {
	case needs.Workers > 0:
		sizes, buffers = []int{needs.Workers}, []int{4096}
	case needs.Nested:
		sizes = []int{procs, unlimited}
	case needs.Backlog > 0:
		buffers = []int{needs.Backlog}
	}

	entries := []workload.Entry[workload.Open]{{Name: "go", Use: workload.Goroutines}}
	add := func(name, config string, open workload.Open) {
		entries = append(entries, workload.Entry[workload.Open]{Name: name, Config: config, Use: open})
	}
	for _, size := range sizes {
		config := workers(size)
		add("ants", config, antsPool(size))
		add("pond", config, pondPool(size))
		add("conc", config, concPool(size))
		add("errgroup", config, errGroup(size))
		add("gammazero", config, gammazeroPool(size))
		add("bytedance", config, bytedancePool(size))
		if size == unlimited {
			continue
		}
		for _, buffer := range buffers {
			add("channel", fmt.Sprintf("%s, buffer %d", config, buffer), workload.Channel(size, buffer))
		}
		buffer := cmp.Or(needs.Backlog, 4096)
		add("cloudwego", fmt.Sprintf("%d idle workers", size), cloudwegoPool(size, buffer))
		// With tens of thousands of workers it often takes over a minute, which would
		// end the run.
		if needs.Workers < pkgzMostWorkers {
			add("go-pkgz", config+", unbatched", pkgzPool(size, buffer, 0, needs))
		}
	}
	add("cloudwego", "", cloudwegoPool(cloudwego.DefaultOption().MaxIdleWorkers, cloudwego.DefaultOption().TaskChanBuffer))
	if !needs.StaysOpen {
		const batch = 100
		entries = append(entries, workload.Entry[workload.Open]{
			Name: "go-pkgz", Config: fmt.Sprintf("holds tasks back in batches of %d", batch),
			Use: pkgzPool(procs, 64, batch, needs), Aside: true,
		})
	}
	slices.SortStableFunc(entries, func(a, b workload.Entry[workload.Open]) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

func workers(size int) string {
	if size == unlimited {
		return "no limit"
	}
	return fmt.Sprint(size, " workers")
}

func antsPool(size int) workload.Open {
	return func() workload.Pool {
		p, err := ants.NewPool(size)
		workload.Must(err)
		return workload.Closing(
			func(task func()) { workload.Must(p.Submit(task)) },
			func() { workload.Must(p.ReleaseTimeout(time.Hour)) })
	}
}

func pondPool(size int) workload.Open {
	return func() workload.Pool {
		p := pond.NewPool(size, pond.WithoutPanicRecovery())
		return workload.Closing(func(task func()) { workload.Must(p.Go(task)) }, p.StopAndWait)
	}
}

func pondSubpools(limit int) (entries []workload.Entry[workload.Open]) {
	for _, size := range []int{max(limit, runtime.GOMAXPROCS(0)), unlimited} {
		open := func() workload.Pool {
			parent := pond.NewPool(size, pond.WithoutPanicRecovery())
			sub := parent.NewSubpool(limit)
			return workload.Closing(func(task func()) { workload.Must(sub.Go(task)) }, func() {
				sub.StopAndWait()
				parent.StopAndWait()
			})
		}
		entries = append(entries, workload.Entry[workload.Open]{Name: "pond subpool", Config: "parent: " + workers(size), Use: open})
	}
	return entries
}

func pondFutures(use func(workload.Fork)) {
	p := pond.NewResultPool[int](unlimited, pond.WithoutPanicRecovery())
	defer p.StopAndWait()
	use(func(fn func(int) int, a, b int) (int, int) {
		f := p.Submit(func() int { return fn(a) })
		y := fn(b)
		x, err := f.Wait()
		workload.Must(err)
		return x, y
	})
}

func concPool(size int) workload.Open {
	return func() workload.Pool {
		p := concpool.New()
		if size != unlimited {
			p = p.WithMaxGoroutines(size)
		}
		return workload.Closing(p.Go, p.Wait)
	}
}

func concFor(use func(workload.Loop)) {
	use(func(in, out []int32) []int32 {
		conciter.ForEachIdx(in, func(i int, x *int32) { out[i] = workload.Body(*x) })
		return out
	})
}

func concMap(use func(workload.Loop)) {
	use(func(in, _ []int32) []int32 {
		return conciter.Map(in, func(x *int32) int32 { return workload.Body(*x) })
	})
}

func concStream(size int) workload.Looper {
	return func(use func(workload.Loop)) {
		use(func(in, out []int32) []int32 {
			out = out[:0]
			s := concstream.New().WithMaxGoroutines(size)
			for _, x := range in {
				s.Go(func() concstream.Callback {
					y := workload.Body(x)
					return func() { out = append(out, y) }
				})
			}
			s.Wait()
			return out
		})
	}
}

func errGroup(size int) workload.Open {
	return func() workload.Pool {
		var g errgroup.Group
		if size != unlimited {
			g.SetLimit(size)
		}
		return workload.Closing(
			func(task func()) { g.Go(workload.Infallible(task)) },
			func() { workload.Must(g.Wait()) })
	}
}

func gammazeroPool(size int) workload.Open {
	return func() workload.Pool {
		p := workerpool.New(size)
		return workload.Closing(p.Submit, p.StopWait)
	}
}

// bytedancePool has no call to wait, but its workers end with the queue.
func bytedancePool(size int) workload.Open {
	return func() workload.Pool {
		p := bytedance.NewPool("bench", int32(size), bytedance.NewConfig())
		return workload.Closing(p.Go, func() {
			workload.YieldUntil(func() bool { return p.WorkerCount() == 0 })
		})
	}
}

// cloudwegoPool has no call to wait or to close. It has drained when a last
// task has run and its only goroutines are a ticker and the idle workers, and
// it is closed by giving each of those workers a task that ends it.
func cloudwegoPool(idle, buffer int) workload.Open {
	return func() workload.Pool {
		others := runtime.NumGoroutine()
		p := cloudwego.NewGoPool("bench", &cloudwego.Option{MaxIdleWorkers: idle, WorkerMaxAge: time.Minute, TaskChanBuffer: buffer})
		runAndWait := func(task func()) {
			done := make(chan struct{})
			p.Go(func() {
				defer close(done)
				task()
			})
			<-done
		}
		drain := sync.OnceFunc(func() {
			runAndWait(func() {})
			workload.YieldUntil(func() bool { return runtime.NumGoroutine() <= others+1+min(idle, p.CurrentWorkers()) })
		})
		return workload.Pool{Submit: p.Go, Drain: drain, Close: func() {
			drain()
			for p.CurrentWorkers() > 0 {
				runAndWait(runtime.Goexit)
				runtime.Gosched()
			}
		}}
	}
}

func pkgzPool(size, buffer, batch int, needs workload.Needs) workload.Open {
	return func() workload.Pool {
		ctx := context.Background()
		p := pkgz.New(size, pkgz.WorkerFunc[func()](func(_ context.Context, task func()) error {
			task()
			return nil
		}))
		// It makes two channels of this size for each worker, used or not.
		p = p.WithBatchSize(batch).WithWorkerChanSize(min(buffer, (1<<16)/size))
		workload.Must(p.Go(ctx))
		submit := p.Submit
		if needs.Shared && batch > 0 {
			submit = p.Send // Submit fills its batches without a lock
		}
		return workload.Closing(submit, func() { workload.Must(p.Close(ctx)) })
	}
}
