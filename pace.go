package gatepool

import "time"

// A pace is how long a batch of tasks or loop bodies took. It sizes the next, so
// that quick ones share the cost of a lock or a steal, and slow ones go singly.
type pace struct {
	items   int
	elapsed time.Duration
}

// fit returns how many items would fill d, from 1 up to most.
func (p pace) fit(d time.Duration, most int) int {
	return int(max(1, min(float64(p.items)*float64(d)/float64(max(p.elapsed, 1)), float64(most))))
}

// maxGrowth bounds a batch by the one before, since one quick batch proves little.
const maxGrowth = 8

// next is fit, for the batch after this one.
func (p pace) next(d time.Duration, most int) int {
	return p.fit(d, int(min(int64(p.items)*maxGrowth, int64(most))))
}
