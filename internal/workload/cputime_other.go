//go:build !unix

package workload

import "time"

// processorTime is not measured here, so the row that needs it has no ratio.
func processorTime() time.Duration { return 0 }
