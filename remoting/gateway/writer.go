package gateway

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

var (
	errTooLong = errors.New("the message is longer than the system takes")
	errStalled = errors.New("it has not read its replies")
	errGone    = errors.New("it has closed the connection")
)

// link is the way to one other system. It belongs to that system's writer.
type link interface {
	// send blocks while the system is behind. Any error but errTooLong ends the link.
	send(ctx context.Context, m outbound) error
	close()
}

// outbound is one message to the sender of a call.
type outbound struct {
	call    *call
	header  map[string]string
	content proto.Message
	size    int // It is no less than the message takes on the wire.
}

// writer is the actor that sends to one other system, in order. Its mailbox is the queue of
// replies, which count against the memory until they have been sent. A system that takes none is dropped.
type writer struct {
	*shared
	link   link
	outlet limits.Outlet
	// ended is done once the system is lost, and its cause says why. What is still queued is then dropped.
	ended    context.Context
	end      context.CancelCauseFunc
	lastSize int // The system must read the last message before it can take the next.
}

type (
	// watchSender asks a writer to have the system report when a call's sender stops.
	watchSender struct {
		kit.Internal
		call *call
	}
	// watchRefused tells the gateway's actor that a subscriber has been sent an error in place of an event.
	watchRefused struct {
		kit.Internal
		caller *caller
		watch  uint64
	}
)

func (s *shared) newWriter() *writer {
	w := &writer{shared: s}
	w.ended, w.end = context.WithCancelCause(s.closing)
	w.outlet.Share, w.outlet.StallTimeout = s.replies, limits.StallTimeout(s.settings)
	w.outlet.Drop = func(waited time.Duration) { w.end(fmt.Errorf("%w for %v", errStalled, waited)) }
	return w
}

func (w *writer) Receive(ctx actor.Context) {
	defer func() {
		if cause := recover(); cause != nil {
			w.logPanic(cause)
			w.end(kit.PanicReply())
		}
	}()
	switch message := ctx.Message().(type) {
	case *watchSender:
		_ = w.send(message.call, nil, &actor.Watch{Watcher: message.call.self}, 0) // A failure ends the writer.
	case *encoded:
		w.deliver(message)
	case *actor.Stopped:
		defer w.writers.Done()
		w.link.close()
	}
}

// deliver sends an error in place of a reply that is too long, so that replies stay in order.
func (w *writer) deliver(reply *encoded) {
	defer w.replies.Add(-reply.size)
	c := reply.call
	if c.hasWatchEnded.Load() { // These events were on their way when the watch was ended.
		return
	}
	err := w.sendReply(reply)
	if errors.Is(err, errTooLong) {
		cause := fmt.Sprintf("the reply has %d bytes, more than the caller's gRPC takes at once; gateway.Dial "+
			"takes it in parts, unless it is of an earlier release, and gateway.MaxBytesHeader says how to raise "+
			"the limit", len(reply.value.GetValue()))
		refusal, _ := Encode(messages.ErrFailed.With(cause)) // An error always encodes.
		_ = w.send(c, c.header, refusal, 0)
	}
	if reply.watch != 0 && (reply.isRefusal || errors.Is(err, errTooLong)) {
		c.hasWatchEnded.Store(true)
		w.tell(&watchRefused{caller: c.caller, watch: reply.watch})
	}
}

func (w *writer) sendReply(reply *encoded) error {
	c := reply.call
	if !reply.goesInParts() {
		return w.send(c, c.header, reply.value, reply.size)
	}
	nextPart, stop := iter.Pull(reply.parts())
	defer stop()
	for {
		var p part
		var hasPart bool
		w.replies.OnOneProcessor(func() { p, hasPart = nextPart() })
		if !hasPart {
			return nil
		}
		if err := w.send(c, p.headerWith(c.header), wrapperspb.Bytes(p.data), reply.size); err != nil {
			return err
		}
	}
}

// send is given how much of the memory the message holds.
func (w *writer) send(to *call, header map[string]string, content proto.Message, held int) error {
	if w.ended.Err() != nil {
		return context.Cause(w.ended)
	}
	size := proto.Size(content) + to.headerSize + bytesPerMessage
	w.outlet.Begin(w.lastSize+size, held)
	err := w.link.send(w.ended, outbound{to, header, content, size})
	w.outlet.End()
	w.lastSize = size
	if err != nil && !errors.Is(err, errTooLong) {
		w.end(err)
	}
	return err
}
