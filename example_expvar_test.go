package gatepool_test

import (
	"encoding/json"
	"expvar"
	"fmt"
	"log"

	"example.com/gatepool"
)

// Stats is a plain struct, so one line publishes it at /debug/vars. For
// Prometheus, see the module example.com/gatepool/prom.
func ExamplePool_Stats_expvar() {
	pool, err := gatepool.New()
	if err != nil {
		log.Panic(err)
	}
	expvar.Publish("thumbnails", expvar.Func(func() any { return pool.Stats() }))

	for range 3 {
		if err := pool.Submit(func() {}); err != nil {
			log.Panic(err)
		}
	}
	pool.Close()

	var published struct{ Submitted, Completed, Queued int }
	if err := json.Unmarshal([]byte(expvar.Get("thumbnails").String()), &published); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", published)
	// Output: {Submitted:3 Completed:3 Queued:0}
}
