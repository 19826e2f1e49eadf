//go:build !linux

package limits

import "net"

// LimitUnsent is needed only on Linux.
func LimitUnsent(net.Conn) {}
