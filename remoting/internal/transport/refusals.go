package transport

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// refusal is a reason for turning a client down.
type refusal int

const (
	refusedAccess refusal = iota
	refusedAccept
	refusedBuffers
	refusedConnections
	refusedFrameSize
	refusedMalformed
	refusedProtocol
	refusedSlowReader
	refusedStalled
	refusedTLS
	refusalCount
)

func (r refusal) String() string {
	return [...]string{
		"access", "accept_error", "buffered_bytes", "connections", "frame_size",
		"malformed", "other_protocol", "slow_reader", "stalled", "tls",
	}[r]
}

// Each kind of refusal is logged at most this often, so clients cannot flood the log.
const refusalLogInterval = time.Minute

type refusalCounter struct {
	count    atomic.Uint64
	loggedAt atomic.Pointer[time.Time]
}

func (c *conn) refuse(reason refusal, cause error) { c.server.refuse(reason, c.addr, cause) }

func (s *Server) refuse(reason refusal, client string, cause error) {
	s.refuseByClock(nil, reason, client, cause)
}

// refuseAccess names the caller's key.
func (c *conn) refuseAccess(cause error) {
	var signer []zap.Field
	if who := c.caller; who.Signature != "" {
		signer = []zap.Field{zap.String("accessKey", who.AccessKey), zap.String("signature", string(who.Signature))}
	}
	c.server.refuseByClock(c.rules.RefusalLoggedAt(c.caller.AccessKey), refusedAccess, c.addr, cause, signer...)
}

// refuseByClock takes nil for the reason's own.
func (s *Server) refuseByClock(loggedAt *atomic.Pointer[time.Time], reason refusal, client string, cause error, more ...zap.Field) {
	counter := &s.counters.refusals[reason]
	loggedAt = cmp.Or(loggedAt, &counter.loggedAt)
	count, last := counter.count.Add(1), loggedAt.Load()
	if (last == nil || time.Since(*last) >= refusalLogInterval) && loggedAt.CompareAndSwap(last, new(time.Now())) {
		s.log.Warn("refused a peer", append([]zap.Field{zap.Stringer("reason", reason), zap.String("peer", client), zap.Error(cause), zap.Uint64("soFar", count)}, more...)...)
	}
}

func (s *Server) tooManyConnections() *messages.Error {
	return messages.ErrBusy.With(fmt.Sprintf("the server has maxConnections (%d) connections already", s.settings.MaxConnections))
}

// busy counts and returns the refusal of a request that there is no memory for.
func (c *conn) busy(why string) *messages.Error {
	refusal := messages.ErrBusy.With(fmt.Sprintf("the request %s maxBufferedBytes (%d)", why, c.server.settings.MaxBufferedBytes))
	c.refuse(refusedBuffers, refusal)
	return refusal
}

// What busy may say of a request.
const (
	neverFits    = "needs more than"
	waitedInVain = "has waited too long for its turn within"
	cameSlowly   = "arrived too slowly while others waited for room in"
)
