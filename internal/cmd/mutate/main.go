// Mutate tests the tests. It plants the bugs of its table, one at a time, and
// fails unless a test fails for each. The source is never changed: go test reads
// an altered copy of the file through its -overlay flag.
//
// Usage, anywhere in the module:
//
//	go run ./internal/cmd/mutate [-only regexp] [-timeout duration] [-list] [-v]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

func main() {
	only := flag.String("only", "", "plant only the bugs whose names match this `regexp`")
	list := flag.Bool("list", false, "check that the bugs still fit the source, and list them")
	verbose := flag.Bool("v", false, "print the output of the tests that catch them")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("mutate: ")
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; choose bugs with -only", flag.Arg(0))
	}

	root, err := moduleRoot()
	if err != nil {
		log.Fatal(err)
	}
	chosen, err := choose(root, mutations, *only)
	if err != nil {
		log.Fatal(err)
	}
	if *list {
		for _, m := range chosen {
			fmt.Printf("%-26s %s\n", m.file, m.name)
		}
		return
	}
	if err := hunt(os.Stdout, root, chosen, *verbose); err != nil {
		log.Fatal(err)
	}
}

func moduleRoot() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go list: %w\n%s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// choose returns the mutations whose names match pattern. It is an error if there
// is none, or if any no longer fits the source.
func choose(root string, table []mutation, pattern string) ([]mutation, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	var (
		chosen []mutation
		stale  []error
	)
	for _, m := range table {
		if wanted.MatchString(m.name) {
			_, err := m.apply(root)
			chosen, stale = append(chosen, m), append(stale, err)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no bug's name matches %q", pattern)
	}
	return chosen, errors.Join(stale...)
}

// hunt reports on each mutation, and returns an error unless all were caught.
func hunt(out io.Writer, root string, chosen []mutation, verbose bool) error {
	sound := map[suite]bool{}
	survivors := 0
	for _, m := range chosen {
		if !sound[m.suite] {
			if err := m.suite.check(root); err != nil {
				return err
			}
			sound[m.suite] = true
		}
		result, err := m.try(root)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", m.name, err)
		case result.failure == "":
			survivors++
			fmt.Fprintf(out, "SURVIVED  %s\n", m.name)
		default:
			fmt.Fprintf(out, "caught    %s: %s\n", m.name, result.failure)
			if verbose {
				fmt.Fprintln(out, result.output)
			}
		}
	}
	if survivors > 0 {
		return fmt.Errorf("%d of %d bugs survived", survivors, len(chosen))
	}
	return nil
}
