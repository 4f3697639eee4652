package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/gatepool/internal/workload"
)

const header = `| Row | gatepool | Allocations | Against | Its figure | Ratio | Target | Met | Notes |
|---|--:|--:|---|--:|--:|---|---|---|`

func printLine(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

// print writes a line of the table for each goal.
func (r result) print(w io.Writer) {
	own, allocs, notes := r.own.figure(), median(r.own.allocs), r.notes()
	allocsText := fmt.Sprintf("%.2f", allocs)
	if r.Unit != "" {
		allocsText = ""
	}
	for _, goal := range r.Goals {
		var against, figure, ratioText string
		var ratio float64
		// Only a rival that took turns with gatepool gives a ratio.
		best := slices.DeleteFunc(ranked(r.rivals, goal), func(c *contender) bool { return len(c.figures) == 0 })
		if len(best) > 0 && own > 0 {
			ratio = best[0].figure() / own
			against, figure, ratioText = best[0].String(), r.format(best[0].figure()), fmt.Sprintf("%.2fx", ratio)
		}
		target, met := r.judge(goal, own, allocs, ratio)
		printLine(w, r.Name, r.format(own), allocsText, against, figure, ratioText, target, met, notes)
		notes = ""
	}
}

// judge describes a goal and says whether it is met. A ratio of 0 is unknown.
func (r result) judge(goal workload.Goal, own, allocs, ratio float64) (target, met string) {
	var parts []string
	ok := true
	if goal.Ratio > 0 {
		parts, ok = append(parts, fmt.Sprintf("≥ %.2fx", goal.Ratio)), ratio >= goal.Ratio
	}
	if goal.Most > 0 {
		parts, ok = append(parts, "≤ "+r.format(goal.Most)), ok && own <= goal.Most
	}
	if goal.Allocs > 0 {
		parts, ok = append(parts, fmt.Sprintf("%.0f allocations", goal.Allocs)), ok && allocs <= goal.Allocs
	}
	switch {
	case len(parts) == 0, goal.Ratio > 0 && ratio == 0:
	case ok:
		met = "yes"
	default:
		met = "**no**"
	}
	return strings.Join(parts, ", "), met
}

// notes names the rivals that hang, and those that no goal is about.
func (r result) notes() string {
	var notes, hanging []string
	for _, c := range r.rivals {
		named := slices.ContainsFunc(r.Goals, func(g workload.Goal) bool { return g.Against == c.Name })
		if c.hangs {
			hanging = append(hanging, c.Name)
		} else if c.Aside && !named {
			notes = append(notes, fmt.Sprintf("%v: %s", c, r.format(c.figure())))
		}
	}
	if len(hanging) > 0 {
		notes = append(notes, "hang when bounded: "+strings.Join(slices.Compact(hanging), ", "))
	}
	return strings.Join(notes, "; ")
}

// printContenders writes a line for everybody who ran, fastest first.
func (r result) printContenders(w io.Writer) {
	all := append([]*contender{r.own}, r.rivals...)
	slices.SortStableFunc(all, func(a, b *contender) int { return cmp.Compare(a.figure(), b.figure()) })
	for _, c := range all {
		figure, note := r.format(c.figure()), "dropped in the heats"
		if c.hangs {
			figure, note = "", "hangs"
		} else if len(c.figures) > 0 {
			note = fmt.Sprintf("%d rounds, %s to %s, %.2f allocations",
				len(c.figures), r.format(slices.Min(c.figures)), r.format(slices.Max(c.figures)), median(c.allocs))
		}
		printLine(w, "", "", "", c.String(), figure, "", "", "", note)
	}
}

func (r result) format(figure float64) string {
	decimals := 0
	switch {
	case figure < 10:
		decimals = 2
	case figure < 100:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, figure, cmp.Or(r.Unit, "ns"))
}
