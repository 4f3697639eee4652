package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"time"

	"go.uber.org/atomic"

	"example.com/gatepool"
)

// A Setup is the options of a pool.
type Setup struct {
	Min, Max      int // a Min of 0 is the default
	QueueLimit    int
	Growth        gatepool.Growth
	BlockingDelay time.Duration
	IdleTimeout   time.Duration
	Patience      time.Duration // a script that takes longer has hung
}

// A Rig is a pool that runs scripts one after another.
type Rig struct {
	Setup
	pool  *gatepool.Pool
	round atomic.Pointer[round] // for the panic handler
}

// NewRig makes the pool.
func NewRig(s Setup) (*Rig, error) {
	rig := &Rig{Setup: s}
	opts := []gatepool.Option{
		gatepool.WithMaxWorkers(s.Max),
		gatepool.WithQueueLimit(s.QueueLimit),
		gatepool.WithGrowth(s.Growth),
		gatepool.WithBlockingDelay(s.BlockingDelay),
		gatepool.WithIdleTimeout(s.IdleTimeout),
		gatepool.WithPanicHandler(func(e *gatepool.PanicError) { rig.round.Load().reported(e) }),
	}
	if s.Min > 0 {
		opts = append(opts, gatepool.WithMinWorkers(s.Min))
	}
	var err error
	rig.pool, err = gatepool.New(opts...)
	return rig, err
}

// Run runs a script on a pool of its own, and returns what [Rig.Run] does.
func Run(setup Setup, s *Script) (tasks uint64, err error) {
	rig, err := NewRig(setup)
	if err != nil {
		return 0, err
	}
	if tasks, err = rig.Run(s); err != nil {
		return tasks, err
	}
	return tasks, rig.Close()
}

// Run runs s until the pool is at rest. It returns how many tasks the pool
// completed, and the promises that it broke. After a script that closes the pool,
// or an error, the rig can run no other.
func (rig *Rig) Run(s *Script) (tasks uint64, err error) {
	r, err := newRound(rig, s)
	if err != nil {
		return 0, err
	}
	rig.round.Store(r)
	hang := rig.watch(r.play)
	if err := errors.Join(r.verdict(), hang); err != nil {
		return 0, fmt.Errorf("%w\nsetup: %+v\n%v", err, rig.Setup, s)
	}
	return rig.pool.Stats().Completed - r.before.Completed, nil
}

// Close closes the pool, and checks that it has ended.
func (rig *Rig) Close() error {
	var err error
	if hang := rig.watch(func() { err = rig.pool.Close() }); hang != nil {
		return hang
	}
	stats, cause := rig.pool.Stats(), context.Cause(rig.pool.Context())
	if err != nil || stats.Workers != 0 || !errors.Is(cause, gatepool.ErrClosed) {
		return fmt.Errorf("Close returned %s, and left the cause %s and %+v", text(err), text(cause), stats)
	}
	return nil
}

func text(err error) string { return fmt.Sprintf("%q", fmt.Sprint(err)) }

// watch calls fn, and returns every goroutine's stack if that takes too long.
func (rig *Rig) watch(fn func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	select {
	case <-done:
		return nil
	case <-time.After(rig.Patience):
		return fmt.Errorf("hung for %v\n%s", rig.Patience, Stacks())
	}
}

// Stacks returns the stack of every goroutine.
func Stacks() string {
	var b bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&b, 2) // a buffer cannot fail
	return b.String()
}
