//go:build linux || darwin

package persistence

import "syscall"

// Space returns the free and the total bytes of the disk that holds a folder, or zeros if it cannot tell.
func Space(dir string) (free, total uint64) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil {
		return 0, 0
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize)
}
