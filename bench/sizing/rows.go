package main

import (
	"math/rand/v2"
	"time"
)

const ms = time.Millisecond

func rows() []row { return append(targetRows(), otherRows()...) }

// targetRows are the loads that the gate was designed for.
func targetRows() []row {
	query := holding(10, sleep(20*ms))
	saturated := target{share: 0.98, workers: 600}
	return []row{
		{"stuck", "start 10,000 tasks that never return", target{time: 2 * time.Second},
			[]int{10_000}, stuck(10_000, unsignalled)},
		{"stuck-signalled", "the same, in `Block`", target{time: 2 * time.Second},
			[]int{10_000}, stuck(10_000, signalled)},
		{"burst", "200 sleeps of 100 ms", target{time: 400 * ms},
			[]int{200}, burst(200, sleep(100*ms))},
		{"burst-signalled", "the same, in `Block`", target{time: 400 * ms},
			[]int{200}, burst(200, signalled.of(sleep(100*ms)))},
		{"burst-busy", "the same unsignalled, in a busy host", target{time: 2500 * ms},
			[]int{200}, inBusyHost(burst(200, sleep(100*ms)))},
		{"long", "100 sleeps of 1 s", target{time: 1100 * ms},
			[]int{100}, burst(100, sleep(time.Second))},
		{"mixed", "a stream: sleep 9 ms, compute 1 ms", target{share: 0.9},
			[]int{64 * procs, 16 * procs}, steady(inTurn(sleep(9*ms), compute(ms)))},
		{"cpu", "compute 1 ms, for 3 s", target{share: 0.98, workers: 4 * procs},
			[]int{procs}, batch(3000*procs, compute(ms))},
		{"cpu-busy", "the same for 1 s, in a busy host", target{workers: 4 * procs},
			[]int{procs}, inBusyHost(batch(1000*procs, compute(ms)))},
		{"slots", "5,000 tasks hold one of 10 slots for 20 ms", saturated,
			[]int{16}, batch(5000, query)},
		{"slots-arriving", "the same, arriving at 800 a second", saturated,
			[]int{16}, arrivals(5000, 800, query)},
		{"slots-signalled", "the same, arriving, in `Block`", saturated,
			[]int{16}, arrivals(5000, 800, signalled.of(query))},
		{"phase", "time to shrink when sleeps give way to computing", target{time: 2 * time.Second},
			[]int{window}, changeOfPhase},
		{"http", "a stream of loopback requests that take 20 ms", target{share: 0.9},
			[]int{window, 512 * procs}, fetches(20 * ms)},
		{"files", "a stream: read and hash a cached 64 KB file", target{share: 0.9},
			[]int{procs, 4 * procs}, fileReads},
	}
}

// otherRows vary the durations, mixes and arrival patterns.
func otherRows() []row {
	random := func() { time.Sleep(time.Duration(rand.ExpFloat64() * float64(30*ms))) }
	return []row{
		{"short", "a stream: sleep 1 ms, compute 5 µs", target{},
			[]int{window / 4, window}, steady(inTurn(sleep(ms), compute(5*time.Microsecond)))},
		{"half", "a stream: sleep 2 ms, compute 2 ms", target{},
			[]int{4 * procs, 16 * procs}, steady(inTurn(sleep(2*ms), compute(2*ms)))},
		{"rare", "a stream: compute 100 µs, or once in 100 sleep 200 ms", target{},
			[]int{64 * procs}, steady(sometimes(0.01, sleep(200*ms), compute(ms/10)))},
		{"mixed-busy", "a stream: sleep 10 ms, compute 100 µs, in a busy host", target{},
			[]int{128 * procs}, inBusyHost(steady(inTurn(sleep(10*ms), compute(ms/10))))},
		{"lock", "a stream: compute 20 µs under one lock", target{},
			[]int{procs}, steady(holding(1, compute(20*time.Microsecond)))},
		{"garbage", "a stream: allocate 640 KB", target{},
			[]int{procs}, steady(litter)},
		{"loop", "a `For` over 20 sleeps of 50 ms", target{},
			[]int{20}, loop(20, sleep(50*ms))},
		{"loop-large", "a `For` over 2,000 sleeps of 50 ms", target{},
			[]int{2000}, loop(2000, sleep(50*ms))},
		{"waves", "1,000 sleeps of 10 ms, every 100 ms: the median", target{},
			[]int{1000}, bursts(1000, 100*ms, sleep(10*ms))},
		{"service", "1,000 sleeps a second, of 30 ms on average: p99 of the wait to start", target{},
			[]int{128}, delays(3000, 1000, random)},
		{"service-busy", "the same, in a busy host", target{},
			[]int{128}, inBusyHost(delays(3000, 1000, random))},
		{"slowdown", "2,000 sleeps a second go from 20 to 200 ms: the same", target{},
			[]int{512}, slowdown},
	}
}
