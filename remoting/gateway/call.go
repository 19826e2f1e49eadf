package gateway

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// MaxBytesHeader is for an actor that needs replies beyond gRPC's limit of 4 MiB. Raise the limit of
// its system with remote.WithServerOptions(grpc.MaxRecvMsgSize(n)). A gateway with its own port
// needs no more. One from [Props] cannot find the limit out, so give it n in this header of the request.
const MaxBytesHeader = "namesrv-max-bytes"

const (
	// An Ack with this header asks whether its sender's watches are still alive.
	keepAliveHeader = "namesrv-keep-alive"

	maxHeaderBytes = 16 << 10
	// protoactor keeps about so many bytes beside each message, and beside each header.
	bytesPerMessage, bytesPerHeader = 256, 64
)

// call is one message from a caller, with all that is needed to address its replies.
type call struct {
	sender *actor.PID // It is nil if the caller wants no reply.
	self   *actor.PID // It is the gateway, at the address that the caller has dialled.
	header map[string]string
	value  *wrapperspb.BytesValue
	peer   string // The caller is judged by this address.

	// These are set only on the gateway's own port.
	wire   wire
	hangUp func(error) // It ends the stream of the sender's system.

	headerSize, size int
	inFlight         *limits.Share // It counts the calls of the connection, and is nil on a host's remote.

	// The gateway's actor sets these.
	request     messages.Request
	declaration messages.Declaration
	caller      *caller
	queue       *readQueue // It is set only for a read that has not been answered.
	isAnswered  bool

	hasWatchEnded atomic.Bool // A writer sets it once it has sent the error that ends the call's watch.
}

// hold counts a new call against the limits, until release.
func (s *shared) hold(c *call) *call {
	c.headerSize = c.sizeOfPIDs()
	for key, value := range c.header {
		c.headerSize += bytesPerHeader + len(key) + len(value)
	}
	c.size = c.headerSize + len(c.value.GetValue())
	s.count(c, 1)
	return c
}

// release also lets go of the request, since a watch keeps its call for long.
func (s *shared) release(c *call) {
	s.count(c, -1)
	c.value, c.request, c.queue, c.isAnswered = nil, nil, nil, true
}

func (s *shared) count(c *call, n int) {
	s.requests.Add(n * c.size)
	if c.inFlight != nil {
		c.inFlight.Add(n)
	}
}

// decode fills in the request and its declaration, or returns the reply that refuses the call.
func (c *call) decode() *messages.Error {
	if c.headerSize > maxHeaderBytes {
		text := fmt.Sprintf("the headers take %d bytes, more than %d", c.headerSize, maxHeaderBytes)
		c.header, c.headerSize = nil, c.sizeOfPIDs() // The refusal does not repeat them.
		return messages.ErrFailed.With(text)
	}
	message, err := Decode(c.value)
	if refusal, ok := errors.AsType[*messages.Error](err); ok {
		return refusal
	}
	if _, isRefusal := message.(*messages.Error); isRefusal {
		c.sender = nil // Otherwise two gateways could refuse each other's refusals for ever.
	}
	var isDeclared bool
	c.request, _ = message.(messages.Request)
	c.declaration, isDeclared = messages.DeclarationOf(c.request)
	if !isDeclared {
		return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request", message))
	}
	return nil
}

// sizeOfPIDs is counted as part of the headers, since the caller chooses both PIDs, and each reply repeats them.
func (c *call) sizeOfPIDs() int {
	return len(c.self.GetAddress()) + len(c.self.GetId()) + len(c.sender.GetAddress()) + len(c.sender.GetId())
}
