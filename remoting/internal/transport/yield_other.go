//go:build !linux

package transport

func yieldThread() {}
