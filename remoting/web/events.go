package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/stream"
)

const (
	maxStreams        = 256
	keepAliveInterval = 15 * time.Second
	// The server's own deadline is for a whole response, so a stream renews it for each piece.
	streamWriteTimeout = time.Minute
)

// events streams a watch as server-sent events.
func (h *Handler) events(w *response, r *http.Request) {
	q := newQuery(r)
	watch := q.watch()
	if q.err != nil {
		writeError(w, q.err)
		return
	}
	if !h.streams.Admit() {
		writeError(w, messages.ErrBusy.With(fmt.Sprintf("there are %d event streams already", maxStreams)))
		return
	}
	defer h.streams.Leave()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // Otherwise nginx holds the events back.
	if r.Method == http.MethodHead {
		return
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(h.closed, cancel)()
	session := h.ns.Connect(actors.Peer{Addr: r.RemoteAddr, LazyRoutes: true})
	events := stream.Open(session, watch, h.memory, formatEvent)
	defer events.Close()

	piece, err := events.Read(ctx)
	if errors.Is(err, stream.ErrNoRoom) {
		err = errNoRoom
	}
	if err != nil {
		writeError(w, err)
		return
	}
	for err == nil && w.writePiece(piece, events.Held()) == nil {
		events.Wait(ctx, keepAliveInterval)
		if ctx.Err() != nil || h.authorize(r, messages.RoleRead) != nil { // The rules may have changed.
			return
		}
		piece, err = events.Read(ctx)
	}
}

// writePiece sends a comment in place of an empty piece, which keeps the connection alive.
func (r *response) writePiece(piece []byte, held int) error {
	if len(piece) == 0 {
		piece = []byte(":\n\n")
	}
	r.held = held
	control := http.NewResponseController(r)
	_ = control.SetWriteDeadline(time.Now().Add(streamWriteTimeout)) // Not every writer has one.
	if _, err := r.Write(piece); err != nil {
		return err
	}
	return control.Flush()
}

// formatEvent writes the event's JSON on one line, with its routes last.
func formatEvent(event *routing.LazyEvent) ([]byte, iter.Seq[[]byte]) {
	data, _ := json.Marshal(&event.Event) // Plain data always encodes.
	start := fmt.Appendf(nil, "id: %d\ndata: %s", event.Revision, bytes.TrimSuffix(data, []byte("}")))
	return start, func(yield func([]byte) bool) {
		var part bytes.Buffer
		encoder, separator, end := json.NewEncoder(&part), `,"routes":[`, "}\n\n"
		for route := range event.EachRoute() {
			part.Reset()
			part.WriteString(separator)
			_ = encoder.Encode(route)
			if !yield(bytes.TrimSuffix(part.Bytes(), []byte("\n"))) { // A newline would end the event.
				return
			}
			separator, end = ",", "]}\n\n"
		}
		yield([]byte(end))
	}
}

// watch takes a missing subject from the other parameters.
func (q *query) watch() *messages.Watch {
	subject := messages.Subject(q.Get("subject"))
	switch subject {
	case "":
		subject = messages.SubjectBrokers
		if q.Has("topic") {
			subject = messages.SubjectTopics
		} else if q.Has("namespace") {
			subject = messages.SubjectKV
		}
	case messages.SubjectKV:
		if !q.Has("namespace") {
			q.err = statusError{http.StatusBadRequest, "subject=kv needs a namespace"}
		}
	case messages.SubjectBrokers, messages.SubjectTopics, messages.SubjectLookups:
	default:
		q.reject("subject", string(subject), "brokers, topics, kv or lookups")
	}
	return &messages.Watch{Subject: subject, Topics: q.Values["topic"], Namespace: q.Get("namespace")}
}
