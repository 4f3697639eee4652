// Service accepts jobs over HTTP and does them in the background: in order for
// each account, and side by side for different accounts. It prints a line of
// JSON for each job done.
//
//	go build ./examples/service && ./service
//	curl -d 'pay 10' localhost:8080/accounts/ada/jobs
//	curl localhost:8080/stats
//
// It answers 503 when its queue is full. On SIGTERM or an interrupt it finishes
// the jobs that it accepted, or else exits with status 1 at a deadline.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("service: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	port := flag.Int("port", 8080, "the loopback port to listen on; 0 picks a free one")
	queue := flag.Int("queue", 100, "how many jobs may wait")
	work := flag.Duration("work", 50*time.Millisecond, "how long a job takes")
	drain := flag.Duration("drain", 10*time.Second, "how long stopping may take")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}

	journal := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	s, err := newService(*queue, func(ctx context.Context, j job) {
		time.Sleep(*work) // in place of a call to a database
		journal.InfoContext(ctx, "done", "account", j.account, "job", j.text)
	})
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s", listener.Addr())
	return s.serve(ctx, listener, *drain)
}
