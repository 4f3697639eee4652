// Package gatepool is a worker pool that needs no sizing, that nested work cannot
// deadlock, and whose tasks cost tens of nanoseconds.
package gatepool
