package prom_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/gatepool"
	"example.com/gatepool/prom"
)

func newPool(t *testing.T, name string, opts ...gatepool.Option) *gatepool.Pool {
	t.Helper()
	pool, err := gatepool.New(append(opts, gatepool.WithName(name))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	return pool
}

func newRegistry(t *testing.T, pools ...*gatepool.Pool) *prometheus.Registry {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	for _, pool := range pools {
		require.NoError(t, prom.Register(registry, pool))
	}
	return registry
}

// series maps a pool's label, and then a metric's short name and state, to a value.
type series map[string]map[string]float64

func flatten(families ...*dto.MetricFamily) series {
	all := series{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			pool, name := "", strings.TrimPrefix(family.GetName(), "gatepool_")
			for _, label := range metric.GetLabel() {
				if label.GetName() == "pool" {
					pool = label.GetValue()
				} else {
					name += " " + label.GetValue()
				}
			}
			if all[pool] == nil {
				all[pool] = map[string]float64{}
			}
			all[pool][name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return all
}

// serve puts registry on a loopback server, and returns a function that scrapes it.
func serve(t *testing.T, registry *prometheus.Registry) (scrape func() series) {
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	return func() series {
		response, err := server.Client().Get(server.URL)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(response.Body)
		require.NoError(t, err)
		return flatten(slices.Collect(maps.Values(families))...)
	}
}

func TestMetricsFollowPrometheusConventions(t *testing.T) {
	problems, err := testutil.GatherAndLint(newRegistry(t, newPool(t, "linted")))
	require.NoError(t, err)
	assert.Empty(t, problems)
}

// The counts all differ, so that no series can stand in for another.
func TestEachSeriesReportsItsOwnFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const running, blocked, idle, queued, panicked, dropped, rejected = 1, 2, 3, 4, 5, 7, 9
		pool := newPool(t, "busy", gatepool.WithMinWorkers(6), gatepool.WithMaxWorkers(30),
			gatepool.WithQueueLimit(queued), gatepool.WithPanicHandler(func(*gatepool.PanicError) {}))
		submit := func(n int, task func()) {
			for range n {
				require.NoError(t, pool.Submit(task))
				synctest.Wait()
			}
		}
		delay := func() (cancel func() bool) {
			cancel, err := pool.SubmitAfter(time.Hour, func() {})
			require.NoError(t, err)
			return cancel
		}
		release, retire := make(chan struct{}), make(chan struct{})
		defer close(release)

		submit(panicked, func() { panic("counted") })
		submit(running, func() { <-release })
		submit(idle, func() { <-retire })
		submit(blocked, func() { gatepool.Block(func() { <-release }) })
		close(retire)
		synctest.Wait()
		for range dropped {
			require.True(t, delay()())
		}
		for range queued {
			defer delay()()
		}
		for range rejected {
			require.ErrorIs(t, pool.TrySubmit(func() {}), gatepool.ErrFull)
		}

		families, err := newRegistry(t, pool).Gather()
		require.NoError(t, err)
		assert.Equal(t, series{"busy": {
			"workers running":       running,
			"workers blocked":       blocked,
			"workers idle":          idle,
			"min_workers":           6,
			"max_workers":           30,
			"queued_tasks":          queued,
			"tasks_submitted_total": running + blocked + idle + queued + panicked + dropped,
			"tasks_completed_total": panicked + idle,
			"tasks_dropped_total":   dropped,
			"tasks_panicked_total":  panicked,
			"tasks_rejected_total":  rejected,
			"tasks_stolen_total":    0,
		}}, flatten(families...))
	})
}

func TestScrapeCountsAStolenTask(t *testing.T) {
	pool := newPool(t, "thieves", gatepool.WithWorkers(2))
	require.NoError(t, pool.Submit(func() {
		stolen := make(chan struct{})
		if assert.NoError(t, pool.Submit(func() { close(stolen) })) {
			<-stolen
		}
	}))
	require.NoError(t, pool.Close())
	assert.EqualValues(t, 1, serve(t, newRegistry(t, pool))()["thieves"]["tasks_stolen_total"])
}

func TestPoolsOfAnyNameShareARegistry(t *testing.T) {
	labels := map[string]string{
		"plain":                     "plain",
		"":                          "",
		"größe 池":                   "größe 池",
		"a\"} 1\nforged{pool=\"b\\": "a\"} 1\nforged{pool=\"b\\",
		"\x00\r\t":                  "\x00\r\t",
		"caf\xe9":                   `"caf\xe9"`,
		"caf\xe8":                   `"caf\xe8"`,
	}
	registry, want := newRegistry(t), map[string]float64{}
	for name, label := range labels {
		tasks := len(want) + 1
		want[label] = float64(tasks)
		pool := newPool(t, name)
		require.NoError(t, prom.Register(registry, pool))
		for range tasks {
			require.NoError(t, pool.Submit(func() {}))
		}
		require.NoError(t, pool.Close())
	}

	got := map[string]float64{}
	for label, values := range serve(t, registry)() {
		got[label] = values["tasks_completed_total"]
	}
	assert.Equal(t, want, got)
}

func TestDuplicateNameIsRefusedUntilUnregistered(t *testing.T) {
	first, second := newPool(t, "twin", gatepool.WithWorkers(1)), newPool(t, "twin", gatepool.WithWorkers(2))
	registry := newRegistry(t, first)
	scrape := serve(t, registry)

	err := prom.Register(registry, second)
	assert.ErrorContains(t, err, `a pool named "twin" is already registered`)
	assert.ErrorAs(t, err, new(prometheus.AlreadyRegisteredError))
	assert.EqualValues(t, 1, scrape()["twin"]["max_workers"])

	require.True(t, registry.Unregister(prom.NewCollector(first)))
	require.NoError(t, prom.Register(registry, second))
	assert.EqualValues(t, 2, scrape()["twin"]["max_workers"])
}

func TestRegisterNamesWhatIsWrong(t *testing.T) {
	pool, registry := newPool(t, "mail"), newRegistry(t)
	assert.ErrorContains(t, prom.Register(nil, pool), "nil registerer")
	assert.ErrorContains(t, prom.Register(registry, nil), "nil pool")
	assert.PanicsWithValue(t, "gatepool/prom: NewCollector: nil pool", func() { prom.NewCollector(nil) })

	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "gatepool_workers"}))
	err := prom.Register(registry, pool)
	assert.ErrorContains(t, err, `pool "mail"`)
	assert.ErrorContains(t, err, "gatepool_workers")
}

// Prometheus reads any fall in a counter as a restart, and a rate across it is
// then wrong by the whole count.
func TestCountersNeverFallUnderLoad(t *testing.T) {
	pool := newPool(t, "loaded", gatepool.WithWorkers(4), gatepool.WithQueueLimit(64),
		gatepool.WithIdleTimeout(time.Millisecond))
	scrape := serve(t, newRegistry(t, pool))
	load := gatepool.NewCancelSource()
	var producer sync.WaitGroup
	defer producer.Wait()
	defer load.Cancel()
	producer.Go(func() {
		for !load.Token().Canceled() {
			assert.NoError(t, pool.Submit(func() { pool.Join(func() {}, func() {}) }))
			runtime.Gosched()
		}
	})

	var previous map[string]float64
	for range 100 {
		current := scrape()["loaded"]
		for name, value := range current {
			require.GreaterOrEqual(t, value, 0.0, name)
			if strings.HasSuffix(name, "_total") {
				require.GreaterOrEqual(t, value, previous[name], name)
			}
		}
		previous = current
	}
	assert.Positive(t, previous["tasks_completed_total"])
}
