//go:build !linux

package main

import "time"

// processorTime is known only on Linux. Elsewhere the report leaves it out.
func processorTime(int) time.Duration { return 0 }
