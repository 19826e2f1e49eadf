//go:build unix

package main

import (
	"math"
	"syscall"
)

// openFilesAllowed returns 0 if that is not known.
func openFilesAllowed() int {
	var limit syscall.Rlimit // Go has raised it as far as it may.
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, math.MaxInt32))
}
