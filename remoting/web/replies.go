package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// response drops a client that stops reading. Every handler is given one.
type response struct {
	http.ResponseWriter
	outlet limits.Outlet
	held   int // So many bytes of the memory are counted for what is being written.
}

func (h *Handler) newResponse(w http.ResponseWriter) *response {
	drop := func(time.Duration) {
		h.slowReaders.Add(1)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // Not every writer has one.
	}
	return &response{
		ResponseWriter: w,
		outlet:         limits.Outlet{Share: h.memory, StallTimeout: h.stallTimeout, Drop: drop},
	}
}

func (r *response) Write(data []byte) (int, error) {
	return r.outlet.Write(r.ResponseWriter, data, r.held)
}

// FlushError is for [http.ResponseController].
func (r *response) FlushError() error {
	r.outlet.Begin(0, r.held)
	defer r.outlet.End()
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Unwrap is for [http.ResponseController].
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

var errNoRoom = messages.ErrBusy.With(fmt.Sprintf(
	"the reply has waited too long for its turn within maxBufferedBytes, of which HTTP has 1/%d", limits.HTTPPart))

type handlerFunc func(*response, *http.Request)

func plain(handler http.Handler) handlerFunc {
	return func(w *response, r *http.Request) { handler.ServeHTTP(w, r) }
}

// jsonHandler builds and encodes a reply in its turn, and counts it until it has been written.
func jsonHandler[T any](answer func(*query) (T, error)) handlerFunc {
	return func(w *response, r *http.Request) {
		var body []byte
		var failure error = errNoRoom // It stays so if the turn never comes.
		_ = w.outlet.Share.InTurn(r.Context(), func() int {
			q := newQuery(r)
			value, err := answer(q)
			failure = cmp.Or(q.err, err)
			if failure == nil {
				body, failure = json.Marshal(value)
			}
			w.held = cap(body)
			return w.held
		})
		defer w.outlet.Share.Add(-w.held)
		if failure != nil {
			writeError(w, failure)
			return
		}
		writeJSON(w, http.StatusOK, body)
	}
}

// statusError is a refusal that only HTTP has, so that no code of package messages stands for it.
type statusError struct {
	status int
	text   string
}

func (e statusError) Error() string { return e.text }

func statusOf(err error) int {
	refusal, hasStatus := errors.AsType[statusError](err)
	switch {
	case hasStatus:
		return refusal.status
	case errors.Is(err, messages.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, messages.ErrNoTopic) || errors.Is(err, messages.ErrNotFound):
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

func writeError(w http.ResponseWriter, err error) {
	body, _ := json.Marshal(map[string]string{"error": err.Error()}) // Strings always encode.
	writeJSON(w, statusOf(err), body)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // It fails only if the client has gone.
	_, _ = w.Write([]byte{'\n'})
}
