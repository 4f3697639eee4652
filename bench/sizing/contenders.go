package main

import (
	"fmt"
	"io"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"

	"example.com/gatepool"
)

// The contenders. Only the first and the last are not told a size.
const (
	adaptive   = "gatepool"
	fixed      = "fixed" // gatepool with WithWorkers
	antsPool   = "ants"
	pondPool   = "pond"
	goroutines = "go"
)

var columns = []string{adaptive, fixed, antsPool, pondPool, goroutines}

// A pool is a contender, ready for one load.
type pool struct {
	submit func(func()) error
	close  func()
	own    *gatepool.Pool // nil for the peers
}

func newPool(contender string, size int, log io.Writer) (pool, error) {
	switch contender {
	case adaptive:
		start := time.Now()
		return newGatepool(gatepool.WithObserver(func(e gatepool.Event) {
			fmt.Fprintf(log, "\t%.3fs %v: %d running, %d blocked, %d idle, %d completed\n", e.Time.Sub(start).Seconds(),
				e.Reason, e.Stats.Running, e.Stats.Blocked, e.Stats.Idle, e.Stats.Completed)
		}))
	case fixed:
		return newGatepool(gatepool.WithWorkers(size))
	case antsPool:
		p, err := ants.NewPool(size)
		return pool{submit: p.Submit, close: p.Release}, err
	case pondPool:
		p := pond.NewPool(size)
		return pool{submit: p.Go, close: p.StopAndWait}, nil
	default:
		return pool{submit: func(fn func()) error { go fn(); return nil }, close: func() {}}, nil
	}
}

func newGatepool(opt gatepool.Option) (pool, error) {
	p, err := gatepool.New(opt)
	return pool{submit: p.Submit, close: func() { _ = p.Close() }, own: p}, err // only its own task can fail to close a pool
}
