package workload

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"example.com/gatepool"
)

// A Loop sets out[i] to Body(in[i]) for every i, and returns out or a slice of
// its own. Each library calls Body from a closure of its own type, so that none
// pays for an adapter.
type Loop func(in, out []int32) []int32

// A Looper lends use a Loop, and cleans up after it.
type Looper func(use func(Loop))

// Body is the trivial body of every loop.
func Body(x int32) int32 { return 3*x + 1 }

// loops runs n bodies, as loops of width bodies each.
func loops(width int) func(Looper) Trial {
	return func(looper Looper) Trial {
		return func(m *Meter, n int) error {
			in := make([]int32, min(n, width))
			for i := range in {
				in[i] = int32(i)
			}
			out := slices.Clone(in) // takes its page faults now
			calls := n / len(in)
			looper(func(loop Loop) {
				m.Start()
				for range calls {
					out = loop(in, out)
				}
				m.Stop(calls * len(in))
			})
			if !slices.EqualFunc(in, out, func(x, y int32) bool { return Body(x) == y }) {
				return fmt.Errorf("a loop over %d items gave wrong results", len(in))
			}
			return nil
		}
	}
}

func looping(loop func(p *gatepool.Pool, in, out []int32) ([]int32, error)) Looper {
	return func(use func(Loop)) {
		p := newPool()
		defer p.Close()
		use(func(in, out []int32) []int32 {
			out, err := loop(p, in, out)
			Must(err)
			return out
		})
	}
}

func byFor(p *gatepool.Pool, in, out []int32) ([]int32, error) {
	return out, p.For(context.Background(), len(in), func(_ context.Context, i int) error {
		out[i] = Body(in[i])
		return nil
	})
}

func byForRange(p *gatepool.Pool, in, out []int32) ([]int32, error) {
	return out, p.ForRange(context.Background(), len(in), func(_ context.Context, lo, hi int) error {
		runChunk(in[lo:hi], out[lo:hi])
		return nil
	})
}

func byMap(p *gatepool.Pool, in, _ []int32) ([]int32, error) {
	return gatepool.Map(context.Background(), p, in, bodyWithContext)
}

func byStream(p *gatepool.Pool, in, out []int32) ([]int32, error) {
	out = out[:0]
	for y, err := range gatepool.Stream(context.Background(), p, slices.Values(in), bodyWithContext) {
		if err != nil {
			return nil, err
		}
		out = append(out, y)
	}
	return out, nil
}

func bodyWithContext(_ context.Context, x int32) (int32, error) { return Body(x), nil }

// handMadeChunks gives each processor one goroutine and one chunk.
func handMadeChunks(use func(Loop)) {
	procs := runtime.GOMAXPROCS(0)
	use(func(in, out []int32) []int32 {
		var wg sync.WaitGroup
		end := 0
		for i := range procs {
			lo, hi := end, end+share(len(in), i, procs)
			wg.Go(func() { runChunk(in[lo:hi], out[lo:hi]) })
			end = hi
		}
		wg.Wait()
		return out
	})
}

// runChunk is kept out of line so that both sides run the same machine code.
//
//go:noinline
func runChunk(in, out []int32) {
	for i, x := range in {
		out[i] = Body(x)
	}
}
