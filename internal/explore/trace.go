package explore

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// A trace tells where each goroutine was at each of its steps in a race.
type trace struct {
	goroutines []int64 // numbered as they first appear
	turns      []turn
}

// A turn is the steps that one goroutine took in a row.
type turn struct {
	goroutine int
	places    []string
}

// shownPlaces is how many of a turn's places are printed: the last, which led up
// to the switch.
const shownPlaces = 12

func (t *trace) add(id int64) {
	if !slices.Contains(t.goroutines, id) {
		t.goroutines = append(t.goroutines, id)
	}
	if g := slices.Index(t.goroutines, id) + 1; len(t.turns) == 0 || t.turns[len(t.turns)-1].goroutine != g {
		t.turns = append(t.turns, turn{goroutine: g})
	}
	last := &t.turns[len(t.turns)-1]
	last.places = append(last.places, caller())
}

// caller returns the innermost line on the stack that is neither the explorer's
// nor a primitive's.
func caller() string {
	for skip := 0; ; skip++ {
		_, file, line, ok := runtime.Caller(skip)
		switch dir := path.Base(path.Dir(file)); {
		case !ok || dir == "runtime":
			return "start"
		case strings.HasSuffix(file, "_test.go") || !strings.HasSuffix(path.Dir(path.Dir(file)), "/internal"):
			return fmt.Sprintf("%s:%d", path.Base(file), line)
		}
	}
}

func (t *trace) String() string {
	var b strings.Builder
	for _, turn := range t.turns {
		places := slices.Compact(slices.Clone(turn.places))
		if len(places) > shownPlaces {
			places = append([]string{"..."}, places[len(places)-shownPlaces:]...)
		}
		fmt.Fprintf(&b, "goroutine %d: %s\n", turn.goroutine, strings.Join(places, " "))
	}
	return b.String()
}
