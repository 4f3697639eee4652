package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
)

const megabyte = 1 << 20

// underCaps runs body in a child process, which fails if it takes more than the
// given memory or outlasts hangTimeout. What body prints is logged.
//
// The process watches its own memory. A limit set by the system would also count
// the address space that the runtime and the race detector reserve and never use.
func underCaps(t *testing.T, megabytes uint64, body func()) {
	t.Helper()
	check := func() {
		if taken := peakMemory() / megabyte; taken > megabytes {
			panic(fmt.Sprintf("the process took %d MB, and its cap is %d", taken, megabytes))
		}
	}
	output, err := inChildProcess(t, func() {
		go func() {
			for range time.Tick(10 * time.Millisecond) {
				check()
			}
		}()
		body()
		check()
		fmt.Printf("peak %d MB", peakMemory()/megabyte)
	})
	require.NoError(t, err, output)
	t.Log(output)
}

// peakMemory is all that the runtime has mapped, stacks included. It unmaps nothing.
func peakMemory() uint64 { return readMetric("/memory/classes/total:bytes") }

func allocatedBytes() int64 { return int64(readMetric("/gc/heap/allocs:bytes")) }

func reachableBytes() int64 {
	runtime.GC()
	return int64(readMetric("/gc/heap/live:bytes"))
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// A queueing is one way to add tasks to a pool.
type queueing struct {
	name  string
	bytes int64 // the most that a waiting task may cost
	open  func(p *gatepool.Pool) (submit func() error)
}

func queueings() []queueing {
	ctx, nothing := context.Background(), func() {}
	return []queueing{
		{"Submit", 32, func(p *gatepool.Pool) func() error {
			return func() error { return p.Submit(nothing) }
		}},
		{"QueueUserWorkItem", 48, func(p *gatepool.Pool) func() error {
			return func() error { return gatepool.QueueUserWorkItem(p, func(*gatepool.Pool) {}, p) }
		}},
		{"Lane", 32, func(p *gatepool.Pool) func() error {
			lane, _ := p.NewLane(1)
			return func() error { return lane.Submit(nothing) }
		}},
		{"Group", 72, func(p *gatepool.Pool) func() error {
			g, ctx := p.NewGroup(ctx)
			return func() error {
				g.Go(func() error { return nil })
				return context.Cause(ctx)
			}
		}},
		{"SubmitAfter", 80, func(p *gatepool.Pool) func() error {
			return func() error {
				_, err := p.SubmitAfter(time.Hour, nothing)
				return err
			}
		}},
		{"Run", 160, func(p *gatepool.Pool) func() error {
			// Given a context that has ended, Wait neither waits nor runs the task.
			ended, cancel := context.WithCancel(ctx)
			cancel()
			return func() error {
				f := gatepool.Run(ctx, p, func(context.Context) (int, error) { return 0, nil })
				if _, err := f.Wait(ended); !errors.Is(err, context.Canceled) {
					return err
				}
				return nil
			}
		}},
		{"Keyed with ever new keys", 512, func(p *gatepool.Pool) func() error {
			keyed, _ := gatepool.NewKeyed[int](p, 1)
			key := 0
			return func() error {
				key++
				return keyed.Submit(key, nothing)
			}
		}},
	}
}

// flood submits until it is refused.
func flood(submit func() error) (accepted int, err error) {
	for err = submit(); err == nil; err = submit() {
		accepted++
	}
	return accepted, err
}

// weighAndAbort checks the cost of p's backlog, given the heap from before it, and
// the cost of dropping it.
func (q queueing) weighAndAbort(t *testing.T, p *gatepool.Pool, before int64, tasks int) {
	each := (reachableBytes() - before) / int64(tasks)
	assert.LessOrEqual(t, each, q.bytes, "bytes for each waiting task")
	fmt.Printf("%d tasks of %d B, ", tasks, each)

	before = allocatedBytes()
	assert.Equal(t, tasks, p.Abort())
	assert.LessOrEqual(t, (allocatedBytes()-before)/int64(tasks), 2*q.bytes, "bytes that Abort allocates for each task")
}

// checkLevelsOff floods a pool whose one worker is held. The bubble tells when the
// producer has come to rest.
func (q queueing) checkLevelsOff(t *testing.T, limit int, opts ...gatepool.Option) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, append(opts, gatepool.WithWorkers(1))...)
		occupy(t, p, 1)
		before, refusal := reachableBytes(), make(chan error, 1)
		go func() {
			_, err := flood(q.open(p))
			refusal <- err
		}()
		synctest.Wait()
		assert.Empty(t, refusal, "the producer should be waiting")
		assert.Equal(t, limit, p.Stats().Queued)
		q.weighAndAbort(t, p, before, limit)
		assert.ErrorIs(t, receive(t, refusal), gatepool.ErrClosed)
	})
}

// checkRefused floods p, which has one worker, from a task.
func (q queueing) checkRefused(t *testing.T, p *gatepool.Pool, ceiling int) {
	before, done := reachableBytes(), make(chan struct{})
	require.NoError(t, p.Submit(func() {
		defer close(done)
		began := time.Now()
		accepted, err := flood(q.open(p))
		fmt.Printf("refused after %v, ", time.Since(began).Round(time.Millisecond))
		assert.ErrorIs(t, err, gatepool.ErrFull)
		assert.Equal(t, ceiling, accepted)
		q.weighAndAbort(t, p, before, ceiling)
	}))
	<-done
	closePool(t, p)
}

func TestLimitsEndlessProducerLevelsOffAtTheQueueLimit(t *testing.T) {
	const limit = 1 << 14
	for _, q := range queueings() {
		t.Run(q.name, func(t *testing.T) {
			underCaps(t, 64, func() { q.checkLevelsOff(t, limit, gatepool.WithQueueLimit(limit)) })
		})
	}
}

func TestLimitsEndlessSpawnerIsRefusedAtTheCeiling(t *testing.T) {
	const ceiling = 1 << 14
	for _, q := range queueings() {
		t.Run(q.name, func(t *testing.T) {
			underCaps(t, 64, func() {
				p := newPool(t, gatepool.WithWorkers(1))
				gatepool.LowerCeiling(p, ceiling)
				q.checkRefused(t, p, ceiling)
			})
		})
	}
}

// A nesting makes depth waits, each for the next, and the last for innermost. It
// returns how many there were, or the failure that came up through them.
type nesting struct {
	name string
	run  func(p *gatepool.Pool, depth int, innermost func()) (int, error)
}

func nestings() []nesting {
	return []nesting{
		{"futures that each start the next", func(p *gatepool.Pool, depth int, innermost func()) (int, error) {
			return nestFutures(context.Background(), p, depth, innermost)
		}},
		{"futures that are all queued", chainFutures},
		{"joins in the first half", nestJoins(func(n int) (a, b int) { return n - 1, -1 })},
		{"joins in the second half", nestJoins(func(n int) (a, b int) { return -1, n - 1 })},
	}
}

func nestFutures(ctx context.Context, p *gatepool.Pool, depth int, innermost func()) (int, error) {
	return gatepool.Run(ctx, p, func(context.Context) (int, error) {
		if depth == 1 {
			innermost()
			return 1, nil
		}
		n, err := nestFutures(ctx, p, depth-1, innermost)
		return n + 1, err
	}).Wait(ctx)
}

// chainFutures has each future wait for the one behind it in the global queue.
func chainFutures(p *gatepool.Pool, depth int, innermost func()) (int, error) {
	chain, complete := make([]*gatepool.Future[int], depth), make(chan struct{})
	for i := range chain {
		chain[i] = gatepool.Run(context.Background(), p, func(context.Context) (int, error) {
			<-complete
			if i == depth-1 {
				innermost()
				return 1, nil
			}
			n, err := chain[i+1].Result()
			return n + 1, err
		})
	}
	close(complete)
	return chain[0].Result()
}

// nestJoins takes the depths of a join's halves from split. A negative one is empty.
func nestJoins(split func(depth int) (a, b int)) func(*gatepool.Pool, int, func()) (int, error) {
	return func(p *gatepool.Pool, depth int, innermost func()) (_ int, err error) {
		var descend func(int) int
		descend = func(depth int) int {
			if depth == 0 {
				innermost()
			}
			if depth <= 0 {
				return 0
			}
			a, b := split(depth)
			a, b = gatepool.ForkJoin(p, descend, a, b)
			return a + b + 1
		}
		defer func() {
			if value := recover(); value != nil {
				err = value.(*gatepool.PanicError)
			}
		}()
		return descend(depth), nil
	}
}

// checkNestings runs each nesting with each way for the innermost task to end.
func checkNestings(t *testing.T, depth int, megabytes uint64, opts ...gatepool.Option) {
	errInnermost := errors.New("the innermost task failed")
	for _, n := range nestings() {
		for _, end := range []struct {
			name string
			call func()
			want error
		}{
			{"return", func() {}, nil},
			{"panic", func() { panic(errInnermost) }, errInnermost},
			{"Goexit", runtime.Goexit, gatepool.ErrGoexit},
		} {
			t.Run(n.name+"/"+end.name, func(t *testing.T) {
				t.Parallel()
				underCaps(t, megabytes, func() {
					handler, heard := collectPanics()
					p := newPool(t, append(opts, handler)...)
					got, err := n.run(p, depth, end.call)
					require.ErrorIs(t, err, end.want)
					closePool(t, p)
					if end.want == nil {
						assert.Equal(t, depth, got)
						assert.Empty(t, heard())
					} else {
						assert.Len(t, heard(), 1)
					}
				})
			})
		}
	}
}

func TestLimitsDeepWaitsFinish(t *testing.T) {
	checkNestings(t, 5000, 128, gatepool.WithWorkers(2))
}
