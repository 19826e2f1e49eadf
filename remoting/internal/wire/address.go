package wire

import (
	"net"
	"strings"
)

// DialAddress converts an address as RocketMQ writes it, where an IPv6 host may
// lack its brackets, to the form that package net takes.
func DialAddress(addr string) string {
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 || strings.HasPrefix(addr, "[") {
		return addr
	}
	return net.JoinHostPort(addr[:colon], addr[colon+1:])
}
