package transport

import (
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// reason is why a client is turned down, as the log and the metrics name it.
type reason string

const (
	refusedAccept      reason = "accept_error"
	refusedBuffers     reason = "buffered_bytes"
	refusedConnections reason = "connections"
	refusedFrameSize   reason = "frame_size"
	refusedMalformed   reason = "malformed"
	refusedProtocol    reason = "other_protocol"
	refusedSlowReader  reason = "slow_reader"
	refusedStalled     reason = "stalled"
	refusedTLS         reason = "tls"
)

var reasons = []reason{
	refusedAccept, refusedBuffers, refusedConnections, refusedFrameSize, refusedMalformed,
	refusedProtocol, refusedSlowReader, refusedStalled, refusedTLS,
}

type refusalCounter struct {
	count    atomic.Uint64
	logClock access.LogClock
}

func (c *Conn) refuse(why reason, cause error) { c.server.refuse(why, c.Addr, cause) }

func (s *Server) refuse(why reason, client string, cause error) {
	counter := s.Metrics.refusals[why]
	count := counter.count.Add(1)
	if counter.logClock.TakeTurn() {
		s.Log.Warn("refused a peer",
			zap.String("reason", string(why)), zap.String("peer", client), zap.Error(cause), zap.Uint64("soFar", count))
	}
}

// These fit between "the request" and "maxBufferedBytes".
const (
	neverFits = "needs more than"
	// WaitedTooLong is for a request that has waited for limits.LongestWait.
	WaitedTooLong = "has waited too long for its turn within"
	cameSlowly    = "arrived too slowly while others waited for room in"
)

// Busy counts and returns the refusal of a request that there is no memory for. Any goroutine may
// call it.
func (c *Conn) Busy(why string) *messages.Error {
	limit := c.server.Settings.MaxBufferedBytes
	refusal := messages.ErrBusy.With(fmt.Sprintf("the request %s maxBufferedBytes (%d)", why, limit))
	c.refuse(refusedBuffers, refusal)
	return refusal
}

func (c *Conn) dropSlowReader(waited time.Duration) {
	c.refuse(refusedSlowReader, fmt.Errorf(
		"it did not read its replies for %v (stallTimeoutSeconds, or less near maxBufferedBytes)", waited))
	c.CutOff()
}
