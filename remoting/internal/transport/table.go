package transport

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Table is the requests that a port serves, by code. It refuses any other.
type Table map[int64]Handler

// Handler serves one request code, on the connection's goroutine. A frame that
// it is given borrows the connection's buffer, so it must keep none of it.
type Handler struct {
	// Role is the least that a caller needs. It must be set.
	Role messages.Role
	// Serve answers the request, or submits it, through the batch.
	Serve func(*Batch, *wire.Frame)
	// Dropped, if set, is given the header of a request that has been refused
	// because there was no memory for its body.
	Dropped func(*Batch, *wire.Frame)
}

// Encoder appends the frame of a reply or a refusal.
type Encoder func(out []byte, t wire.Ticket, reply messages.Reply) []byte

func (t Table) check() error {
	for code, handler := range t {
		if handler.Role <= messages.RoleNone || handler.Serve == nil {
			return fmt.Errorf("request %d is not declared: it has no role or no handler", code)
		}
	}
	return nil
}

func (t Table) handler(code int64) Handler {
	if handler, known := t[code]; known {
		return handler
	}
	return Handler{Role: messages.RoleRead, Serve: refuseUnknown}
}

func refuseUnknown(b *Batch, f *wire.Frame) {
	b.Refuse(f.Ticket(), messages.ErrUnsupported.With(fmt.Sprintf("request type %d not supported", f.Code)))
}
