package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// replyForm says how a reply of the type R is read from a frame, and written to one.
type replyForm[R messages.Reply] struct {
	read   func(*replyReader) R
	header func(*wire.Header, R)                 // Nil if it has no fields or remark.
	body   func([]byte, R, wire.KeyStyle) []byte // Nil if it has no body.

	otherSuccess int64 // A response code that is no refusal, besides 0.
}

var doneReply = replyForm[*messages.Done]{read: func(*replyReader) *messages.Done { return &messages.Done{} }}

// jsonReply is for our own requests, whose replies are the JSON of their structs.
func jsonReply[T any, R interface {
	*T
	messages.Reply
}]() replyForm[R] {
	return replyForm[R]{
		read: func(d *replyReader) R {
			reply := new(T)
			d.err = json.Unmarshal(d.Body, reply)
			return reply
		},
		body: func(out []byte, r R, _ wire.KeyStyle) []byte { return appendJSON(out, r) },
	}
}

func (form replyForm[R]) append(out []byte, t wire.Ticket, reply messages.Reply) []byte {
	typed, ok := reply.(R)
	if !ok {
		cause := fmt.Sprintf("request %d was answered with %T", t.Code, reply)
		return t.AppendError(out, messages.ErrFailed.With(cause))
	}
	var h wire.Header
	if form.header != nil {
		form.header(&h, typed)
	}
	if form.body == nil {
		return t.AppendReply(out, h, nil)
	}
	return t.AppendReply(out, h, func(out []byte) []byte { return form.body(out, typed, t.Style) })
}

// replyReader reads a reply. [Entry.ReadReply] checks both kinds of error once the reply has been read.
type replyReader struct {
	*wire.Frame
	json *wire.Scanner // It reads a body in RocketMQ's dialect of JSON.
	err  error         // The error from reading a body in any other way.
}

func (d *replyReader) field(key string) string { return strings.Clone(d.Fields.Get(key)) }

// ReadReply returns what f says in answer to this entry's request. A refusal is
// a [*messages.Error]. The result borrows nothing from f.
func (e *Entry) ReadReply(f *wire.Frame) (messages.Reply, error) {
	if f.Code != 0 && f.Code != e.otherSuccess {
		return nil, messages.Code(f.Code).With(strings.Clone(f.Remark))
	}
	d := &replyReader{Frame: f, json: wire.NewScanner(f.Body, wire.ReplyDepth)}
	reply := e.readReply(d)
	if err := cmp.Or(d.err, d.json.Err()); err != nil {
		return nil, fmt.Errorf("malformed reply to request %d: %w", e.Code, err)
	}
	return reply, nil
}
