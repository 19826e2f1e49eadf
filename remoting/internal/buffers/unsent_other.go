//go:build !linux

package buffers

import "net"

// LimitUnsent is needed only on Linux.
func LimitUnsent(net.Conn) {}
