// Command bench times gatepool beside other Go pools and prints the ratios as a
// Markdown table. Figures are per task; a ratio above 1 means gatepool is ahead.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"

	"example.com/gatepool/internal/workload"
)

// rowVariable tells a child process the name of the one row that it is to run.
const rowVariable = "GATEPOOL_BENCH_ROW"

var (
	rowPattern, peerPattern regexp.Regexp

	rounds     = flag.Int("rounds", 0, "rounds for each row; 0 fits them to a time budget")
	procs      = flag.Int("procs", 0, "GOMAXPROCS; 0 leaves it as it is")
	shapes     = flag.Bool("shapes", false, "print the table of loads without targets, in place of the main one")
	verbose    = flag.Bool("v", false, "print every contender's figure")
	cpuProfile = flag.String("cpuprofile", "", "write a CPU profile to `file`; the rows then share one process")
)

func main() {
	flag.TextVar(&rowPattern, "rows", regexp.MustCompile(""), "run the rows whose names match `regexp`")
	flag.TextVar(&peerPattern, "peers", regexp.MustCompile(""), "run the rivals that match `regexp`; '^$' leaves gatepool alone")
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if *rounds < 0 || *procs < 0 || flag.NArg() > 0 {
		return fmt.Errorf("want only flags, and no negative count: got %q", os.Args[1:])
	}
	runtime.GOMAXPROCS(*procs)
	suite := newSuite()
	rows := append(suite.Speed(), suite.Cost()...)
	if *shapes {
		rows = suite.Shapes()
	}
	if i := slices.IndexFunc(rows, func(r workload.Row) bool { return r.Name == os.Getenv(rowVariable) }); i >= 0 {
		return runHere(rows[i])
	}
	rows = slices.DeleteFunc(rows, func(r workload.Row) bool { return !rowPattern.MatchString(r.Name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q", &rowPattern)
	}

	runRow := runInChild
	if *cpuProfile != "" {
		f, err := os.Create(*cpuProfile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		runRow = runHere
	}
	fmt.Printf("%s, %s/%s, %d CPUs, GOMAXPROCS %d\n\n%s\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.GOMAXPROCS(0), header)
	for _, row := range rows {
		if err := runRow(row); err != nil {
			return fmt.Errorf("%s: %w", row.Name, err)
		}
	}
	return nil
}

func runHere(row workload.Row) error {
	r, err := measure(row, &peerPattern, *rounds)
	if err != nil {
		return err
	}
	r.print(os.Stdout)
	if *verbose {
		r.printContenders(os.Stdout)
	}
	return nil
}

// runInChild gives a row a process of its own. The runtime keeps a descriptor
// for every goroutine that it ever needed at once, so a row that starts 100,000
// would change the cost of garbage collection in all that follow.
func runInChild(row workload.Row) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Env = append(os.Environ(), rowVariable+"="+row.Name)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	return child.Run()
}
