// Crawler fetches every page of a small site that it serves to itself on
// loopback, with a limit on requests in flight and a deadline for the whole.
//
//	go run ./examples/crawler [-limit 16] [-deadline 5s]
//
// Each page's task submits tasks for its links to the lane that it is in. They
// wait there without holding a worker, and the pool grows to the lane's limit.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"time"

	"example.com/gatepool"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("crawler: ")
	limit := flag.Int("limit", 16, "the most requests in flight at once")
	deadline := flag.Duration("deadline", 5*time.Second, "when to give up")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(os.Stdout, &site{pages: 500, latency: 20 * time.Millisecond}, *limit, *deadline); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, s *site, limit int, deadline time.Duration) error {
	pool, err := gatepool.New()
	if err != nil {
		return err
	}
	defer pool.Close()
	lane, err := pool.NewLane(limit)
	if err != nil {
		return err
	}
	server := httptest.NewServer(s)
	defer server.Close()

	ctx, cancel := context.WithTimeoutCause(context.Background(), deadline,
		fmt.Errorf("gave up after %v: %w", deadline, context.DeadlineExceeded))
	defer cancel()
	start := time.Now()
	fetched, err := crawl(ctx, lane, server.Client(), server.URL)
	fmt.Fprintf(out, "fetched %d of %d pages in %v, at most %d at once\n",
		fetched, s.pages, time.Since(start).Round(time.Millisecond), s.peak())
	return err
}
