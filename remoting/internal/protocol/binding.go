package protocol

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// boundEntry is the entry of a request whose values are all in the header. bind names each field once, in the
// order in which it is sent, and serves both to read the request and to write it.
func boundEntry[T any, Q requestPointer[T], R messages.Reply](
	code int64, reply replyForm[R], bind func(binding, Q),
) Entry {
	read := func(d *requestReader) Q {
		r := new(T)
		bind(binding{from: d}, r)
		return r
	}
	write := func(r Q) *wire.Frame {
		f := request(nil)
		bind(binding{to: &f.Fields}, r)
		return f
	}
	return entry(code, read, write, reply)
}

// requestPointer is a request that points to a struct T, so that a generic function can make one.
type requestPointer[T any] interface {
	*T
	messages.Request
}

// binding copies values between a header's fields and a request's struct. Exactly one of from and to is set, which
// decides the direction. Writing leaves the struct as it is.
type binding struct {
	from *requestReader
	to   *wire.Fields
}

// required binds a text without which the request is refused.
func (b binding) required(key string, value *string) {
	if b.from != nil {
		*value = b.from.required(key)
	} else {
		b.to.Add(key, *value)
	}
}

// optional binds a text that may be absent. It is sent even if it is empty, since Java's server may require it.
func (b binding) optional(key string, value *string) {
	if b.from != nil {
		*value = b.from.optional(key)
	} else {
		b.to.Add(key, *value)
	}
}

// omitEmpty binds a text that may be absent, and is not sent if it is empty.
func (b binding) omitEmpty(key string, value *string) {
	if b.from != nil || *value != "" {
		b.optional(key, value)
	}
}

// integer binds a number without which the request is refused.
func (b binding) integer(key string, value *int64) {
	if b.from != nil {
		*value = b.from.integer(key)
	} else {
		b.to.Add(key, formatInt(*value))
	}
}

// constant sends a field that always has the same value. Reading ignores it.
func (b binding) constant(key, value string) {
	if b.to != nil {
		b.to.Add(key, value)
	}
}
