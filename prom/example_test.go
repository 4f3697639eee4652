package prom_test

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/gatepool"
	"example.com/gatepool/prom"
)

func Example() {
	pool, err := gatepool.New(gatepool.WithName("thumbnails"))
	if err != nil {
		log.Panic(err)
	}
	registry := prometheus.NewRegistry()
	if err := prom.Register(registry, pool); err != nil {
		log.Panic(err)
	}
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer server.Close()

	for range 3 {
		if err := pool.Submit(func() {}); err != nil {
			log.Panic(err)
		}
	}
	pool.Close()

	response, err := http.Get(server.URL)
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "gatepool_tasks_completed_total") {
			fmt.Println(lines.Text())
		}
	}
	// Output: gatepool_tasks_completed_total{pool="thumbnails"} 3
}
