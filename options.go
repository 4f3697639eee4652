package gatepool

import (
	"errors"
	"fmt"
	"time"
)

// DefaultBlockingDelay is the default of [WithBlockingDelay].
const DefaultBlockingDelay = 250 * time.Millisecond

// The maximum, the period and the timeout are the CLR's.
const (
	defaultMaxWorkers  = 32767
	defaultQueueLimit  = 1 << 20
	defaultGatePeriod  = 500 * time.Millisecond
	defaultIdleTimeout = 20 * time.Second
)

// Growth is a policy for adding workers beyond the minimum.
type Growth int

const (
	// Adaptive is the default. It notices blocked workers whether or not they signal,
	// and replaces them in steps that start above a hundred and multiply, for as
	// long as that raises throughput.
	Adaptive Growth = iota

	// OneByOne is the pace of the CLR: one worker for each blocking delay while
	// workers are in signalled waits, and one for each gate period without progress.
	OneByOne
)

// String returns the name of the constant.
func (g Growth) String() string {
	switch g {
	case Adaptive:
		return "Adaptive"
	case OneByOne:
		return "OneByOne"
	}
	return fmt.Sprintf("Growth(%d)", int(g))
}

// An Option configures a pool made by [New]. A later one overrides an earlier one.
type Option func(*config) error

type config struct {
	name          string
	minWorkers    int // 0 follows GOMAXPROCS
	maxWorkers    int
	queueLimit    int
	blockingDelay time.Duration
	gatePeriod    time.Duration
	idleTimeout   time.Duration
	growth        Growth
	panicHandler  func(*PanicError) // nil logs
	observer      func(Event)       // may be nil
}

func defaultConfig() config {
	return config{
		maxWorkers:    defaultMaxWorkers,
		queueLimit:    defaultQueueLimit,
		blockingDelay: DefaultBlockingDelay,
		gatePeriod:    defaultGatePeriod,
		idleTimeout:   defaultIdleTimeout,
	}
}

func (c *config) apply(opts []Option) error {
	for i, opt := range opts {
		if opt == nil {
			return fmt.Errorf("gatepool: New: option %d is nil", i+1)
		}
		if err := opt(c); err != nil {
			return err
		}
	}
	if c.minWorkers > c.maxWorkers {
		return fmt.Errorf("gatepool: WithMinWorkers(%d) is above WithMaxWorkers(%d)", c.minWorkers, c.maxWorkers)
	}
	return nil
}

// atLeast returns an error that names the call if value is below floor.
func atLeast[N int | time.Duration](call string, value, floor N) error {
	if value < floor {
		return fmt.Errorf("gatepool: %s must be at least %v, not %v", call, floor, value)
	}
	return nil
}

// WithMinWorkers sets how many workers the pool aims to keep running while it
// has work. They start on demand, and retire when idle like any others. The
// default is GOMAXPROCS, following its changes, or the maximum if that is lower.
func WithMinWorkers(n int) Option {
	return func(c *config) error {
		c.minWorkers = n
		return atLeast("WithMinWorkers", n, 1)
	}
}

// WithMaxWorkers sets a hard limit on the number of workers, blocked ones
// included. The default is 32767.
func WithMaxWorkers(n int) Option {
	return func(c *config) error {
		c.maxWorkers = n
		return atLeast("WithMaxWorkers", n, 1)
	}
}

// WithWorkers sets both the minimum and the maximum, for a pool of fixed size.
func WithWorkers(n int) Option {
	return func(c *config) error {
		c.minWorkers, c.maxWorkers = n, n
		return atLeast("WithWorkers", n, 1)
	}
}

// WithQueueLimit sets how many tasks submitted from outside the pool may be
// waiting to start. See [Pool.Submit]. The default is 1<<20, and a limit of 1<<30
// or more acts as just under that.
func WithQueueLimit(n int) Option {
	return func(c *config) error {
		c.queueLimit = min(n, maxQueue)
		return atLeast("WithQueueLimit", n, 1)
	}
}

// WithBlockingDelay sets the least time between two steps of growth. At 0, each
// worker in a signalled wait is replaced at once. The default is
// [DefaultBlockingDelay].
func WithBlockingDelay(d time.Duration) Option {
	return func(c *config) error {
		c.blockingDelay = d
		return atLeast("WithBlockingDelay", d, 0)
	}
}

// WithGatePeriod sets how long queued work may see no progress before the gate
// adds a worker, or at the maximum reports a stall. The default is 500 ms.
func WithGatePeriod(d time.Duration) Option {
	return func(c *config) error {
		c.gatePeriod = d
		return atLeast("WithGatePeriod", d, time.Nanosecond)
	}
}

// WithIdleTimeout sets how long a worker stays idle before it exits. The default
// is 20 s.
func WithIdleTimeout(d time.Duration) Option {
	return func(c *config) error {
		c.idleTimeout = d
		return atLeast("WithIdleTimeout", d, time.Nanosecond)
	}
}

// WithGrowth sets the growth policy. The default is [Adaptive].
func WithGrowth(g Growth) Option {
	return func(c *config) error {
		if g != Adaptive && g != OneByOne {
			return fmt.Errorf("gatepool: WithGrowth must be Adaptive or OneByOne, not %v", g)
		}
		c.growth = g
		return nil
	}
}

// WithName names the pool in logs, in events, and in profiles, where its
// goroutines carry the name as the label "gatepool".
func WithName(name string) Option {
	return func(c *config) error {
		c.name = name
		return nil
	}
}

// WithPanicHandler sets the function that hears of each panic in a task, once,
// on the task's goroutine, before any waiter does. If the handler panics, the
// process ends. The default logs the value and the stack through [log/slog].
func WithPanicHandler(handler func(*PanicError)) Option {
	return func(c *config) error {
		if handler == nil {
			return errors.New("gatepool: WithPanicHandler: handler is nil")
		}
		c.panicHandler = handler
		return nil
	}
}

// WithObserver sets a function that hears of each decision of the gate, in
// order, on a goroutine of its own. It may call the pool. The gate never waits
// for it: one that falls far behind misses events (see [Event]), and its panics
// are logged. Shutdown gives it a second to catch up.
func WithObserver(observer func(Event)) Option {
	return func(c *config) error {
		if observer == nil {
			return errors.New("gatepool: WithObserver: observer is nil")
		}
		c.observer = observer
		return nil
	}
}
