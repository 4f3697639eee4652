// Command sizing shows how well a pool with default options sizes itself,
// beside pools that were given the best size for each load.
//
//	go run ./sizing                             # everything, about seven minutes
//	go run ./sizing -list
//	go run ./sizing -rows 'slots|http' -with gatepool,fixed -v
//
// It prints a Markdown table. Each cell is a result and, in brackets, the
// peak number of workers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "sizing:", err)
		os.Exit(1)
	}
}

func run(args []string, out, log io.Writer) error {
	flags := flag.NewFlagSet("sizing", flag.ExitOnError)
	pattern := flags.String("rows", "", "run the rows whose name matches this regular expression")
	with := flags.String("with", strings.Join(columns, ","), "contenders, separated by commas")
	rounds := flags.Int("rounds", 1, "report the median of this many runs")
	list := flags.Bool("list", false, "list the rows and run nothing")
	verbose := flags.Bool("v", false, "print the gate's decisions and each fixed size's result on standard error")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; choose rows with -rows", flags.Arg(0))
	}
	if *rounds < 1 {
		return fmt.Errorf("-rounds is %d, and must be at least 1", *rounds)
	}
	if !*verbose {
		log = io.Discard
	}

	chosen, err := chooseRows(*pattern)
	if err != nil {
		return err
	}
	contenders := strings.Split(*with, ",")
	for _, name := range contenders {
		if !slices.Contains(columns, name) {
			return fmt.Errorf("-with: %q is not one of %s", name, strings.Join(columns, ", "))
		}
	}
	if *list {
		for _, r := range chosen {
			fmt.Fprintf(out, "%-22s %s\n", r.name, r.about)
		}
		return nil
	}

	fmt.Fprintf(out, "%s %s/%s, GOMAXPROCS %d\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, procs)
	printLine(out, append([]string{"Row", "Load", "Target"}, contenders...))
	printLine(out, slices.Repeat([]string{"---"}, 3+len(contenders)))
	for _, r := range chosen {
		results, err := r.measure(contenders, *rounds, log)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		cells := []string{r.name, r.about, r.target.describe(results)}
		for _, name := range contenders {
			cells = append(cells, results[name].String())
		}
		printLine(out, cells)
	}
	return nil
}

func chooseRows(pattern string) ([]row, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	chosen := slices.DeleteFunc(rows(), func(r row) bool { return !re.MatchString(r.name) })
	if len(chosen) == 0 {
		return nil, errors.New("-rows matches no row; see -list")
	}
	return chosen, nil
}

func printLine(out io.Writer, cells []string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}
