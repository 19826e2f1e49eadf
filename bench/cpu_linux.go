package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// processorTime returns what all threads of a process have used, in the kernel too, or zero.
func processorTime(pid int) time.Duration {
	const schedulersClock = 2 // With the inverted pid, as clock_getcpuclockid(3) makes it.
	var used unix.Timespec
	if pid == 0 || unix.ClockGettime(int32(^pid<<3|schedulersClock), &used) != nil {
		return 0
	}
	return time.Duration(used.Nano())
}
