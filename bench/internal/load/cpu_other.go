//go:build !linux

package load

import "time"

// ProcessorTime is known only on Linux. Elsewhere the report leaves it out.
func ProcessorTime(int) time.Duration { return 0 }
