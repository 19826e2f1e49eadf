package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// Routes are encoded and written this much at a time.
	streamChunk = 64 << 10
	// What a routing.LazyEvent holds for a topic, at most.
	bytesPerTopic = 64
	// The server's own deadline is for a whole response, so a stream renews it.
	streamWriteTimeout = time.Minute
)

// stream writes one client's events.
type stream struct {
	*response
	session  actors.Session
	replies  chan messages.Reply
	stopped  <-chan struct{}
	encoding chan struct{} // Shared by all streams, which take one processor between them.
}

func (s *stream) write(data []byte) error {
	control := http.NewResponseController(s.response)
	_ = control.SetWriteDeadline(time.Now().Add(streamWriteTimeout)) // Not every writer has one.
	if _, err := s.Write(data); err != nil {
		return err
	}
	return control.Flush()
}

// pending is an event that is ready to be written. The zero value is a keep-alive.
type pending struct {
	ack      *messages.Ack
	isLagged bool
	head     []byte             // All of it but the routes and the closing brace.
	routes   *routing.LazyEvent // Nil if it has none.
	size     int                // Of the memory that it holds.
}

func prepare(reply messages.Reply) (p pending, err error) {
	var event *messages.Event
	switch reply := reply.(type) {
	case *messages.Error:
		return p, reply
	case *messages.Event:
		event = reply
	case *routing.LazyEvent:
		event = &reply.Event
		if topics, _ := reply.Count(); topics > 0 {
			p.routes, p.size = reply, topics*bytesPerTopic+streamChunk
		}
	}
	data, err := json.Marshal(event)
	p.ack, p.head = event.Ack(), fmt.Appendf(nil, "id: %d\ndata: %s", event.Revision, bytes.TrimSuffix(data, []byte("}")))
	p.size, p.isLagged = p.size+cap(p.head), event.Kind == messages.EventLagged
	return p, err
}

func (s *stream) send(ctx context.Context, p pending) error {
	if p.ack == nil {
		return s.write([]byte(":\n\n"))
	}
	defer s.release()
	chunk := bytes.NewBuffer(p.head)
	if p.routes != nil {
		next, stop := iter.Pull(p.routes.EachRoute())
		defer stop()
		chunk.WriteString(`,"routes":[`)
		for route, _ := next(); route != nil; chunk.Reset() {
			if route = s.encodeSome(chunk, route, next); route == nil {
				break
			}
			if err := cmp.Or(s.write(chunk.Bytes()), ctx.Err()); err != nil {
				return err
			}
		}
		chunk.WriteByte(']')
	}
	chunk.WriteString("}\n\n")
	return s.write(chunk.Bytes())
}

// encodeSome fills a chunk, starting with route. It returns the route to go on
// with, or nil after the last.
func (s *stream) encodeSome(chunk *bytes.Buffer, route *messages.SharedRoute, next func() (*messages.SharedRoute, bool)) *messages.SharedRoute {
	s.encoding <- struct{}{}
	defer func() { <-s.encoding }()
	for encoder := json.NewEncoder(chunk); route != nil && chunk.Len() < streamChunk; {
		_ = encoder.Encode(route)       // A route always encodes.
		chunk.Truncate(chunk.Len() - 1) // Its newline would end the event.
		if route, _ = next(); route != nil {
			chunk.WriteByte(',')
		}
	}
	return route
}
