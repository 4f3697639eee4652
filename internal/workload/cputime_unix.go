//go:build unix

package workload

import (
	"syscall"
	"time"
)

// processorTime is the user and system time that the process has used.
func processorTime() time.Duration {
	var usage syscall.Rusage
	Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
