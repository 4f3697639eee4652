// Mergesort sorts random numbers with a merge sort whose halves run through
// Pool.Join, on one worker and then on one for each processor. Each level
// waits for the next, which deadlocks an ordinary pool of either size.
//
//	go run ./examples/mergesort [-n 4000000]
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"example.com/gatepool"
)

// leaf is the length at which splitting stops. A join is cheap enough that it
// need only be long enough for slices.Sort to beat merging.
const leaf = 256

// mergeSort sorts s, using scratch, which is as long.
func mergeSort[T cmp.Ordered](pool *gatepool.Pool, s, scratch []T) {
	if len(s) <= leaf {
		slices.Sort(s)
		return
	}
	mid := len(s) / 2
	pool.Join(
		func() { mergeSort(pool, s[:mid], scratch[:mid]) },
		func() { mergeSort(pool, s[mid:], scratch[mid:]) },
	)
	copy(scratch, s)
	merge(s, scratch[:mid], scratch[mid:])
}

// merge fills dst from the sorted slices a and b.
func merge[T cmp.Ordered](dst, a, b []T) {
	for i := range dst {
		if len(a) == 0 || len(b) > 0 && cmp.Less(b[0], a[0]) {
			dst[i], b = b[0], b[1:]
		} else {
			dst[i], a = a[0], a[1:]
		}
	}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("mergesort: ")
	n := flag.Int("n", 4_000_000, "how many numbers to sort")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(os.Stdout, *n); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, n int) error {
	if n < 0 {
		return errors.New("-n must not be negative")
	}
	input, scratch := rand.Perm(n), make([]int, n)
	for _, workers := range []int{1, runtime.GOMAXPROCS(0)} {
		pool, err := gatepool.New(gatepool.WithWorkers(workers))
		if err != nil {
			return err
		}
		s := slices.Clone(input)
		start := time.Now()
		mergeSort(pool, s, scratch)
		took := time.Since(start).Round(time.Millisecond)
		if err := pool.Close(); err != nil {
			return err
		}
		fmt.Fprintf(out, "workers=%d sorted=%t time=%v stolen=%d\n", workers, slices.IsSorted(s), took, pool.Stats().Stolen)
	}
	return nil
}
