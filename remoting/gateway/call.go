package gateway

import (
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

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

	headerSize, size int
	inFlight         *limits.Share // It counts the calls of the connection, and is nil on a host's remote.

	// The gateway's actor sets these.
	request     messages.Request
	declaration messages.Declaration
	caller      *caller
	queue       *readQueue // It is set only for a read that has not been answered.
	isAnswered  bool
}

// hold counts a new call against the limits, until release.
func (s *shared) hold(c *call) *call {
	c.headerSize = len(c.self.GetAddress()) // The caller has written that too, and each reply repeats it.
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
		c.header, c.headerSize = nil, len(c.self.GetAddress()) // The refusal does not repeat them.
		return messages.ErrFailed.With(text)
	}
	message, err := Decode(c.value)
	if refusal, ok := errors.AsType[*messages.Error](err); ok {
		return refusal
	}
	var isDeclared bool
	c.request, _ = message.(messages.Request)
	c.declaration, isDeclared = messages.DeclarationOf(c.request)
	if !isDeclared {
		return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request", message))
	}
	return nil
}

// sizeOf returns the memory that a reply to the call holds until it has been sent.
func (c *call) sizeOf(reply *wrapperspb.BytesValue) int {
	return len(reply.GetValue()) + c.headerSize + bytesPerMessage
}
