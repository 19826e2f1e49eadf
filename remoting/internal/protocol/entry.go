// Package protocol is the name server's requests as RocketMQ's protocol carries
// them. Each code has one [Entry], with both directions of its request and of
// its reply, which the server and the client share.
package protocol

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Entry is one request code: how its request and its reply are written and read.
type Entry struct {
	Code int64
	messages.Declaration

	readRequest  func(*requestReader) messages.Request
	writeRequest func(messages.Request) *wire.Frame
	readReply    func(*replyReader) messages.Reply
	appendReply  func([]byte, wire.Ticket, messages.Reply) []byte
	otherSuccess int64
}

var entries = slices.Concat(
	brokerEntries, routeEntries, topicEntries, kvEntries, settingsEntries(319, 318), statusEntries,
)

var entriesOfBothPorts = slices.Concat(entries, controllerEntries)

// Entries returns the requests that a name server serves.
func Entries() []Entry { return slices.Clone(entries) }

// entry makes an Entry of any kind; [boundEntry] and [jsonEntry] are shorter for the common kinds. If several
// codes share the type Q, write must return nil for the requests that belong to another code.
func entry[Q messages.Request, R messages.Reply](
	code int64, read func(*requestReader) Q, write func(Q) *wire.Frame, reply replyForm[R],
) Entry {
	example, _ := reflect.TypeAssert[Q](reflect.New(reflect.TypeFor[Q]().Elem()))
	declaration, _ := messages.DeclarationOf(example) // A request that is not declared has no role, and is not served.
	return Entry{
		Code: code, Declaration: declaration,
		readRequest: func(d *requestReader) messages.Request { return read(d) },
		writeRequest: func(request messages.Request) *wire.Frame {
			if typed, ok := request.(Q); ok {
				return write(typed)
			}
			return nil
		},
		readReply:   func(d *replyReader) messages.Reply { return reply.read(d) },
		appendReply: reply.append, otherSuccess: reply.otherSuccess,
	}
}

// ReadRequest returns the request in f, which borrows nothing from it, or the
// reply that refuses it.
func (e *Entry) ReadRequest(f *wire.Frame, limits Limits) (messages.Request, *messages.Error) {
	d := &requestReader{Frame: f, limits: limits}
	request := e.readRequest(d)
	if refusal := d.refusal(); refusal != nil {
		return nil, refusal
	}
	return request, nil
}

// ReadRefusedWrite returns as much of a request as its header shows, since the body of a caller without the
// role is never decoded. It returns nil unless the port declares the code as a write.
func ReadRefusedWrite(f *wire.Frame, onController bool) messages.Request {
	served := entries
	if onController {
		served = controllerEntries
	}
	d := &requestReader{Frame: &wire.Frame{Header: f.Header}}
	if onController && f.Code == codeElect && Designates(f) {
		return readDesignation(d)
	}
	for i := range served {
		if e := &served[i]; e.Code == f.Code && e.Writes {
			return e.readRequest(d)
		}
	}
	return nil
}

// AppendReply appends the frame of a reply or a refusal.
func (e *Entry) AppendReply(out []byte, t wire.Ticket, reply messages.Reply) []byte {
	if refusal, failed := reply.(*messages.Error); failed {
		return t.AppendError(out, refusal)
	}
	return e.appendReply(out, t, reply)
}

// WriteRequest returns a request's frame, and the entry that reads its reply.
// The caller must set the frame's Opaque.
func WriteRequest(request messages.Request) (*wire.Frame, *Entry, error) {
	return writeRequest(entriesOfBothPorts, request)
}

// WriteControllerRequest is [WriteRequest] with only the codes of a controller's port.
func WriteControllerRequest(request messages.Request) (*wire.Frame, *Entry, error) {
	return writeRequest(controllerEntries, request)
}

func writeRequest(served []Entry, request messages.Request) (*wire.Frame, *Entry, error) {
	declaration, declared := messages.DeclarationOf(request)
	if declared {
		if refusal := checkCarried(request); refusal != nil {
			return nil, nil, refusal
		}
	}
	hasType := false
	for i := range served {
		e := &served[i]
		if !declared || e.Request != declaration.Request {
			continue
		}
		f := e.writeRequest(request)
		if f != nil {
			f.Code = e.Code
			return f, e, nil
		}
		hasType = true
	}
	if hasType {
		return nil, nil, messages.ErrFailed.With(fmt.Sprintf("no request code stands for this %T: %+[1]v", request))
	}
	return nil, nil, messages.ErrUnsupported.With(fmt.Sprintf("RocketMQ's protocol has no %T", request))
}
