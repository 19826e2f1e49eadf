package load

import (
	"time"

	"golang.org/x/sys/unix"
)

// ProcessorTime returns the time that all threads of a process have run, in the kernel too.
// It returns zero if that cannot be read.
func ProcessorTime(pid int) time.Duration {
	const schedulersClock = 2 // With the inverted pid, as clock_getcpuclockid(3) makes it.
	var used unix.Timespec
	if pid == 0 || unix.ClockGettime(int32(^pid<<3|schedulersClock), &used) != nil {
		return 0
	}
	return time.Duration(used.Nano())
}
