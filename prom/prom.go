// Package prom exports the statistics of a [gatepool.Pool] to Prometheus. It is a
// module of its own, so that only its users depend on the Prometheus client.
//
// Every series has the label pool, which holds the name set by
// [gatepool.WithName]. The gauges are:
//
//	gatepool_workers       by the label state: running, blocked or idle
//	gatepool_min_workers   the workers that the pool aims to keep running
//	gatepool_max_workers   the most workers that it may have
//	gatepool_queued_tasks  tasks accepted and not started
//
// The counters are the fields of [gatepool.Stats] with the same names:
//
//	gatepool_tasks_submitted_total
//	gatepool_tasks_completed_total
//	gatepool_tasks_dropped_total
//	gatepool_tasks_panicked_total
//	gatepool_tasks_rejected_total
//	gatepool_tasks_stolen_total
//
// They are read at each scrape, and cost tasks nothing in between.
package prom

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/gatepool"
)

// Register registers a collector for p with r. Any number of pools can share a
// registry if their names differ. A name that is taken is an error that says
// which, and wraps [prometheus.AlreadyRegisteredError].
//
// The registry keeps p in memory, closed or not. To undo Register, call
// r.Unregister(NewCollector(p)).
func Register(r prometheus.Registerer, p *gatepool.Pool) error {
	if r == nil {
		return errors.New("gatepool/prom: Register: nil registerer")
	}
	if p == nil {
		return errors.New("gatepool/prom: Register: nil pool")
	}
	err := r.Register(NewCollector(p))
	if _, taken := errors.AsType[prometheus.AlreadyRegisteredError](err); taken {
		return fmt.Errorf("gatepool/prom: a pool named %q is already registered; "+
			"give each its own name with gatepool.WithName: %w", p.Name(), err)
	}
	if err != nil {
		return fmt.Errorf("gatepool/prom: registering pool %q: %w", p.Name(), err)
	}
	return nil
}

// NewCollector returns a collector for p, and panics if p is nil. A registry
// takes collectors for pools of the same name to be the same collector.
//
// Prometheus accepts only UTF-8 in labels. A name that is anything else is
// exported as a quoted Go string, which keeps distinct names apart.
func NewCollector(p *gatepool.Pool) prometheus.Collector {
	if p == nil {
		panic("gatepool/prom: NewCollector: nil pool")
	}
	name := p.Name()
	if !utf8.ValidString(name) {
		name = strconv.Quote(name)
	}
	desc := func(metric, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("gatepool_"+metric, help, labels, prometheus.Labels{"pool": name})
	}
	return &collector{
		pool:       p,
		workers:    desc("workers", "Worker goroutines, by state.", "state"),
		minWorkers: desc("min_workers", "Workers that the pool aims to keep running while it has work."),
		maxWorkers: desc("max_workers", "Most workers that the pool may have."),
		queued:     desc("queued_tasks", "Tasks accepted and not started, those in lanes and on timers included."),
		submitted:  desc("tasks_submitted_total", "Tasks accepted."),
		completed:  desc("tasks_completed_total", "Tasks that ran to an end, a panic included."),
		dropped:    desc("tasks_dropped_total", "Tasks accepted, then aborted or cancelled before they started."),
		panicked:   desc("tasks_panicked_total", "Tasks that panicked or called runtime.Goexit."),
		rejected:   desc("tasks_rejected_total", "Submissions refused because the queue was full."),
		stolen:     desc("tasks_stolen_total", "Tasks that one worker took from the deque of another."),
	}
}

type collector struct {
	pool *gatepool.Pool

	workers, minWorkers, maxWorkers, queued                   *prometheus.Desc
	submitted, completed, dropped, panicked, rejected, stolen *prometheus.Desc
}

// Describe relies on Collect sending the same series every time.
func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descs)
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	counter := func(desc *prometheus.Desc, value uint64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value))
	}
	stats := c.pool.Stats()
	minWorkers, maxWorkers := c.pool.WorkerLimits()

	gauge(c.workers, stats.Running, "running")
	gauge(c.workers, stats.Blocked, "blocked")
	gauge(c.workers, stats.Idle, "idle")
	gauge(c.minWorkers, minWorkers)
	gauge(c.maxWorkers, maxWorkers)
	gauge(c.queued, stats.Queued)
	counter(c.submitted, stats.Submitted)
	counter(c.completed, stats.Completed)
	counter(c.dropped, stats.Dropped)
	counter(c.panicked, stats.Panicked)
	counter(c.rejected, stats.Rejected)
	counter(c.stolen, stats.Stolen)
}
