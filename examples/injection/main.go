// Injection shows how fast a pool adds workers when all of its tasks block. It
// queues 10,000 items that wait for one result, and charts workers against time
// for each growth policy, with the wait signalled and not.
//
//	go run ./examples/injection [-time 4s] [-svg FILE]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("injection: ")
	span := flag.Duration("time", 4*time.Second, "how long to watch each of the four pools")
	svgPath := flag.String("svg", "", "also write the chart to this SVG `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(os.Stdout, *span, *svgPath); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, span time.Duration, svgPath string) error {
	if span < time.Second {
		return errors.New("-time must be at least 1s, or there is no pace to measure")
	}
	fmt.Fprintf(out, "Workers against time, after queueing %d items that block.\n", items)

	// One at a time: a pool infers unsignalled waits from the whole process.
	var curves []curve
	for _, e := range experiments {
		c, err := e.measure(span)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprint(out, "\n", textChart(c, span)); err != nil {
			return err
		}
		curves = append(curves, c)
	}
	if svgPath == "" {
		return nil
	}
	return os.WriteFile(svgPath, svgChart(curves, span), 0o666)
}
