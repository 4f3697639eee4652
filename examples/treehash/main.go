// Treehash prints the SHA-256 of every regular file beneath a directory, sorted
// by path, in the form that sha256sum -c checks.
//
//	go run ./examples/treehash DIR
//
// Symbolic links and special files inside the tree are skipped. Whatever cannot
// be read is named on standard error, the rest is hashed, and the exit status
// is 1.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const usage = `usage: treehash [--] DIR

Prints the SHA-256 of each regular file beneath DIR, for sha256sum -c.
`

func main() {
	progress := io.Discard
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = os.Stderr
	}
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr, progress))
}

// run is the whole command. It returns the exit status.
func run(args []string, stdout, stderr, progress io.Writer) int {
	flags := flag.NewFlagSet("treehash", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() { fmt.Fprint(stderr, usage) }
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() != 1:
		fmt.Fprintf(stderr, "treehash: want one directory, got %d arguments\n%s", flags.NArg(), usage)
		return 2
	}

	var w walk
	stop := showProgress(progress, &w)
	results, err := w.hashTree(flags.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(stderr, "treehash:", err)
		return 1
	}
	return report(results, stdout, stderr)
}

// report prints sums to stdout and failures to stderr, and returns the exit
// status.
func report(results []result, stdout, stderr io.Writer) (status int) {
	out := bufio.NewWriter(stdout)
	for _, r := range results {
		if r.err == nil {
			fmt.Fprint(out, checksumLine(r)) // Flush returns the first error.
			continue
		}
		// A PathError prints the name raw, control characters and all.
		if pathErr, ok := errors.AsType[*fs.PathError](r.err); ok {
			r.err = pathErr.Err
		}
		fmt.Fprintf(stderr, "treehash: %q: %v\n", r.path, r.err)
		status = 1
	}
	if err := out.Flush(); err != nil {
		fmt.Fprintln(stderr, "treehash:", err)
		status = 1
	}
	return status
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// checksumLine formats r as sha256sum does: a line whose name needed escaping
// starts with a backslash.
func checksumLine(r result) string {
	name := escaper.Replace(r.path)
	line := fmt.Sprintf("%x  %s\n", r.sum, name)
	if name != r.path {
		return `\` + line
	}
	return line
}

// showProgress keeps one line of the terminal up to date until stop is called,
// which erases it. A short run shows nothing.
func showProgress(terminal io.Writer, w *walk) (stop func()) {
	const eraseLine = "\r\x1b[K"
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		tick := time.Tick(250 * time.Millisecond)
		erase := ""
		for {
			select {
			case <-tick:
				fmt.Fprintf(terminal, "%s%d files, %d MiB", erase, w.files.Load(), w.bytes.Load()>>20)
				erase = eraseLine
			case <-quit:
				fmt.Fprint(terminal, erase)
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
