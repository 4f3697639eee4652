// Soak runs random programs over the whole of gatepool's API for a set time, and
// fails at the first broken promise, hang or leak.
//
// Usage:
//
//	go run ./internal/cmd/soak [-duration 1m] [-seed n] [-flood n] [-patience 30s]
//
// It takes turns at GOMAXPROCS 1, 2, 8 and 64. Half of the programs get a fresh
// pool, which they may close. The others share one that lives throughout, so that
// whatever a pool retains adds up.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"example.com/gatepool/internal/chaos"
)

const (
	longestTurn = 5 * time.Second
	scriptTasks = 200

	// heapSlack is how far the live heap may rise above its size after the first
	// cycle. The runtime never frees the record of a goroutine or a processor.
	heapSlack = 4 << 20
)

var procsCycle = []int{1, 2, 8, 64}

type options struct {
	duration time.Duration
	patience time.Duration
	seed     uint64
	flood    int
}

func main() {
	var o options
	flag.DurationVar(&o.duration, "duration", time.Minute, "how long to run")
	flag.DurationVar(&o.patience, "patience", 30*time.Second, "how long one program may take before it counts as hung")
	flag.Uint64Var(&o.seed, "seed", rand.Uint64(), "the seed of the programs")
	flag.IntVar(&o.flood, "flood", 100_000, "the most trivial tasks in a burst; 0 leaves all the time to the other calls")
	flag.Parse()
	if err := soak(o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

// A soaker holds the books of a run.
type soaker struct {
	options
	random     *rand.Rand
	resident   *chaos.Rig
	goroutines int // before any pool

	programs int
	tasks    uint64
}

func soak(o options, out io.Writer) (err error) {
	if o.duration <= 0 || o.patience <= 0 || o.flood < 0 {
		return errors.New("-duration and -patience must be positive, and -flood must not be negative")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	s := &soaker{options: o, random: rand.New(rand.NewPCG(o.seed, 0)), goroutines: runtime.NumGoroutine()}
	s.resident, err = chaos.NewRig(chaos.Setup{Max: 8, QueueLimit: 1 << 16, IdleTimeout: 50 * time.Millisecond, Patience: o.patience})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "seed %d\n", o.seed)

	start, turn := time.Now(), min(longestTurn, o.duration/time.Duration(2*len(procsCycle)))
	var settledHeap uint64
	for i := 0; i < len(procsCycle) || time.Since(start) < o.duration; i++ {
		procs := procsCycle[i%len(procsCycle)]
		runtime.GOMAXPROCS(procs)
		if err := s.takeTurn(turn); err != nil {
			return fmt.Errorf("program %d of seed %d, at GOMAXPROCS %d: %w", s.programs, o.seed, procs, err)
		}
		heap := liveHeap()
		fmt.Fprintf(out, "%7.1fs  GOMAXPROCS %2d  %8d programs  %12d tasks  heap %5d KB\n",
			time.Since(start).Seconds(), procs, s.programs, s.tasks, heap>>10)
		if i < len(procsCycle) {
			settledHeap = max(settledHeap, heap)
		} else if heap > settledHeap+heapSlack {
			return fmt.Errorf("the live heap grew from %d KB to %d KB", settledHeap>>10, heap>>10)
		}
	}
	if err := s.resident.Close(); err != nil {
		return err
	}
	fmt.Fprintf(out, "ok: %d tasks in %d programs\n", s.tasks, s.programs)
	return nil
}

// takeTurn gives half of d to floods, for the volume, and half to programs
// without, for the variety.
func (s *soaker) takeTurn(d time.Duration) error {
	if err := s.runFor(d/2, chaos.Everything&^chaos.Hogs); err != nil {
		return err
	}
	if err := s.runFor(d/2, chaos.Everything&^chaos.Floods); err != nil {
		return err
	}
	return s.awaitGoroutines()
}

func (s *soaker) runFor(d time.Duration, features chaos.Feature) error {
	for end := time.Now().Add(d); ; {
		tasks, err := s.runOne(chaos.Mix{Features: features, Tasks: scriptTasks, Flood: s.flood})
		s.tasks += tasks
		if err != nil || time.Now().After(end) {
			return err
		}
	}
}

func (s *soaker) runOne(mix chaos.Mix) (tasks uint64, err error) {
	if s.programs++; s.programs%2 == 0 {
		mix.Features &^= chaos.Closing
		return s.resident.Run(chaos.NewScript(s.random, mix))
	}
	setup := chaos.NewSetup(s.random)
	setup.Patience = s.patience
	return chaos.Run(setup, chaos.NewScript(s.random, mix))
}

func liveHeap() uint64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

// awaitGoroutines waits for the idle pool to hold none, as the closed ones must.
func (s *soaker) awaitGoroutines() error {
	for end := time.Now().Add(s.patience); runtime.NumGoroutine() > s.goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			return fmt.Errorf("%d goroutines are left behind\n%s", runtime.NumGoroutine()-s.goroutines, chaos.Stacks())
		}
	}
	return nil
}
