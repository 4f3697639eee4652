package prim

// Spin burns about n cycles without touching memory. It counts rather than reads
// a clock, which stands still in a testing/synctest bubble.
func Spin(n int) {
	for range n {
	}
}
