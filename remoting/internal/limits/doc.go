// Package buffers keeps the bytes in transit within maxBufferedBytes. A [Budget]
// holds requests back, a [Share] holds replies back, and an [Outlet] drops a
// client that does not take its replies.
package limits

import "time"

// The parts of maxBufferedBytes. Each use has its own, so that none can crowd
// another out.
const (
	requestsPart = 2
	// RepliesPart divides maxBufferedBytes for the replies on RocketMQ's port.
	RepliesPart = 4
	// HTTPPart divides it for HTTP's replies and streams.
	HTTPPart = 8
	// GatewayPart divides it for the gateway's requests, and again for its replies.
	GatewayPart = 16
	// WatchListsPart divides it for the topics that watches on RocketMQ's port list.
	// They last, so this comes on top of the others.
	WatchListsPart = 16
)

// LongestWait is when a wait for memory has become hopeless: a broker gives up on
// a registration after 24 s.
const LongestWait = 20 * time.Second

// signal wakes one receiver, now or when it next looks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
