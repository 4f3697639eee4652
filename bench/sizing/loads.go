package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/atomic"

	"example.com/gatepool"
)

var procs = runtime.GOMAXPROCS(0)

// Task bodies.

func sleep(d time.Duration) func() { return func() { time.Sleep(d) } }

// A waiter runs a blocking call, and may tell the pool.
type waiter func(func())

var (
	signalled   waiter = gatepool.Block
	unsignalled waiter = func(fn func()) { fn() }
)

func (w waiter) of(fn func()) func() { return func() { w(fn) } }

// compute does a fixed amount of work, which takes d on a CPU of its own.
// Spinning until a deadline would count time spent waiting for a CPU as work.
func compute(d time.Duration) func() {
	n := int(d.Seconds() * spinsPerSecond())
	return func() { spin(n) }
}

func spin(n int) {
	var x uint64
	for range n {
		x = x*6364136223846793005 + 1
	}
	runtime.KeepAlive(x)
}

var spinsPerSecond = sync.OnceValue(func() (best float64) {
	const n = 1 << 20
	for range 20 {
		start := time.Now()
		spin(n)
		best = max(best, n/time.Since(start).Seconds())
	}
	return best
})

// litter builds a linked list, which keeps the garbage collector busy.
func litter() {
	type node struct {
		next *node
		_    [56]byte
	}
	var head *node
	for range 10_000 {
		head = &node{next: head}
	}
	runtime.KeepAlive(head)
}

func inTurn(first, second func()) func() { return func() { first(); second() } }

// sometimes runs rare with the given probability, and otherwise usual.
func sometimes(p float64, rare, usual func()) func() {
	return func() {
		if rand.Float64() < p {
			rare()
		} else {
			usual()
		}
	}
}

// holding runs body in one of n slots, like a call to a database.
func holding(n int, body func()) func() {
	slots := make(chan struct{}, n)
	return func() {
		slots <- struct{}{}
		body()
		<-slots
	}
}

// Loads.

// burst scores the time to finish n tasks that are queued at once.
func burst(n int, body func()) load {
	return func(t *trial) result { return result{time: t.timeAll(n, body)} }
}

// bursts scores the median time of a burst that comes again after each pause.
func bursts(n int, pause time.Duration, body func()) load {
	return func(t *trial) result {
		times := make([]time.Duration, 15)
		for i := range times {
			times[i] = t.timeAll(n, body)
			time.Sleep(pause)
		}
		return result{time: quantile(times, 0.5)}
	}
}

// loop scores the time of one parallel loop. The peers have a task for each body.
func loop(n int, body func()) load {
	return func(t *trial) result {
		p := t.pool.own
		if p == nil {
			return burst(n, body)(t)
		}
		start := time.Now()
		t.check(p.For(context.Background(), n, func(context.Context, int) error {
			t.count(body)
			return nil
		}))
		return result{time: time.Since(start)}
	}
}

// steady scores the throughput of an endless stream, after two seconds.
func steady(body func()) load {
	return func(t *trial) result {
		t.stream(body)
		return result{rate: t.rateAfter(2*time.Second, time.Second)}
	}
}

// batch scores the throughput of n tasks that are queued at once.
func batch(n int, body func()) load {
	return func(t *trial) result { return result{rate: float64(n) / t.timeAll(n, body).Seconds()} }
}

// arrivals scores the throughput of n tasks that come at an even rate.
func arrivals(n, rate int, body func()) load {
	return func(t *trial) result {
		start := time.Now()
		t.arrive(n, rate, func(time.Time) { body() })
		return result{rate: float64(n) / time.Since(start).Seconds()}
	}
}

// delays scores the 99th percentile of the time that arriving tasks wait to start.
func delays(n, rate int, body func()) load {
	return func(t *trial) result {
		waits, next := make([]time.Duration, n), atomic.NewInt64(-1)
		t.arrive(n, rate, func(due time.Time) {
			waits[next.Inc()] = time.Since(due)
			body()
		})
		return result{time: quantile(waits, 0.99)}
	}
}

func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)))]
}

// stuck scores the time to start n tasks that do not return.
func stuck(n int, wait waiter) load {
	return func(t *trial) result {
		release, start := make(chan struct{}), time.Now()
		defer close(release)
		for range n {
			t.submit(wait.of(func() { <-release }))
		}
		await(15*time.Second, func() bool { return t.running.Load() == int64(n) })
		return result{time: time.Since(start)}
	}
}

// slowdown is delays, for sleeps that become ten times as long after a second.
func slowdown(t *trial) result {
	start := time.Now()
	return delays(6000, 2000, func() {
		d := 20 * time.Millisecond
		if time.Since(start) > time.Second {
			d *= 10
		}
		time.Sleep(d)
	})(t)
}

// changeOfPhase scores the time that a stream of sleeps, once it turns to
// computing, takes to come down to two running tasks for each CPU.
func changeOfPhase(t *trial) result {
	const limit = 3 * time.Second
	var computing atomic.Bool
	wait, work := sleep(50*time.Millisecond), compute(time.Millisecond)
	t.stream(func() {
		if computing.Load() {
			work()
		} else {
			wait()
		}
	})
	time.Sleep(time.Second)
	computing.Store(true)
	took := await(limit, func() bool {
		if p := t.pool.own; p != nil {
			return p.Stats().Running <= 2*procs
		}
		// Between tasks a peer's worker is not counted, so look at all goroutines.
		return runtime.NumGoroutine() <= 2*procs+10
	})
	if took >= limit {
		return result{time: limit, note: "or more"}
	}
	return result{time: took}
}

// inBusyHost runs a load while other goroutines keep every CPU busy.
func inBusyHost(l load) load {
	return func(t *trial) result {
		var hogs sync.WaitGroup
		var done atomic.Bool
		for range procs {
			hogs.Go(func() {
				for work := compute(time.Millisecond); !done.Load(); {
					work()
				}
			})
		}
		defer hogs.Wait()
		defer done.Store(true)
		time.Sleep(50 * time.Millisecond) // until they have the CPUs
		return l(t)
	}
}

// fetches is a stream of requests to a loopback server in this process.
func fetches(latency time.Duration) load {
	return func(t *trial) result {
		page := make([]byte, 1024)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(latency)
			_, _ = w.Write(page) // the client sees a failure
		}))
		defer server.Close()
		defer t.finish()
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: window}}
		defer client.CloseIdleConnections()
		return steady(func() {
			if response, err := client.Get(server.URL); t.check(err) {
				defer response.Body.Close()
				_, err = io.Copy(io.Discard, response.Body)
				t.check(err)
			}
		})(t)
	}
}

// fileReads is a stream that hashes files, which the page cache will hold.
func fileReads(t *trial) result {
	const files, size = 256, 64 << 10
	dir, err := os.MkdirTemp("", "sizing")
	if !t.check(err) {
		return result{}
	}
	defer os.RemoveAll(dir)
	defer t.finish()
	path := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	content := make([]byte, size)
	for i := range files {
		if !t.check(os.WriteFile(path(i), content, 0o600)) {
			return result{}
		}
	}
	want := sha256.Sum256(content)
	return steady(func() {
		name := path(rand.IntN(files))
		if data, err := os.ReadFile(name); t.check(err) && sha256.Sum256(data) != want {
			t.check(fmt.Errorf("%s has changed", name))
		}
	})(t)
}
