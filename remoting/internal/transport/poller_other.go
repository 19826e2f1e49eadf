//go:build !linux

package transport

import "errors"

// poller is only for Linux. Elsewhere every connection keeps its goroutine.
type poller struct{}

func (*Server) startPoller() *poller { return nil }

func (*poller) watch(*Conn) error { return errors.ErrUnsupported }
func (*poller) forget(*Conn)      {}
