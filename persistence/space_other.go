//go:build !linux && !darwin

package persistence

// Space cannot tell a disk's free and total bytes on this system.
func Space(string) (free, total uint64) { return 0, 0 }
