//go:build !unix

package transport

// IsReset can tell only on Unix.
func (*Conn) IsReset() bool { return false }
