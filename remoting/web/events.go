package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	maxStreams        = 256
	keepAliveInterval = 15 * time.Second
	eventWriteTimeout = 10 * time.Second
)

// events streams a watch as server-sent events.
func (h *Handler) events(w http.ResponseWriter, r *http.Request) {
	watch, err := watchFor(r.URL.Query())
	defer h.streams.Add(-1)
	if h.streams.Add(1) > maxStreams {
		err = messages.ErrBusy.With(fmt.Sprintf("there are %d event streams already", maxStreams))
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(h.closed, cancel)()
	chunks, keepAlive := h.encodeEvents(ctx, watch), time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()

	for control, open := http.NewResponseController(w), true; ; {
		chunk := []byte(":\n\n")
		select {
		case chunk, open = <-chunks:
		case <-keepAlive.C:
		}
		if !open || !h.server.AllowRead(r.RemoteAddr) { // The rules may have changed.
			return
		}
		_ = control.SetWriteDeadline(time.Now().Add(eventWriteTimeout)) // Not every writer has one.
		if _, err := w.Write(chunk); err != nil || control.Flush() != nil {
			return
		}
	}
}

func (h *Handler) encodeEvents(ctx context.Context, watch *messages.Watch) <-chan []byte {
	chunks := make(chan []byte)
	go func() {
		defer close(chunks)
		for event, err := range h.ns.Watch(ctx, watch) {
			if err != nil {
				return
			}
			data, err := json.Marshal(event)
			if err != nil {
				return
			}
			select {
			case chunks <- fmt.Appendf(nil, "id: %d\ndata: %s\n\n", event.Revision, data):
			case <-ctx.Done():
				return
			}
		}
	}()
	return chunks
}

func watchFor(query url.Values) (*messages.Watch, error) {
	watch := &messages.Watch{Subject: messages.Subject(query.Get("subject")), Topics: query["topic"], Namespace: query.Get("namespace")}
	switch {
	case watch.Subject != "":
	case query.Has("topic"):
		watch.Subject = messages.SubjectTopics
	case query.Has("namespace"):
		watch.Subject = messages.SubjectKV
	default:
		watch.Subject = messages.SubjectBrokers
	}
	switch watch.Subject {
	case messages.SubjectBrokers, messages.SubjectTopics:
		return watch, nil
	case messages.SubjectKV:
		if !query.Has("namespace") {
			return nil, badRequest("subject=kv needs a namespace")
		}
		return watch, nil
	}
	return nil, badRequest(fmt.Sprintf("subject is %.40q, but must be brokers, topics or kv", watch.Subject))
}
