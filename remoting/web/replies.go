package web

import (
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
	// These count what the response holds of the memory. It gives back the first when it is
	// released, and a stream gives back its own.
	held, heldByStream int
}

func (h *Handler) newResponse(w http.ResponseWriter) *response {
	return &response{ResponseWriter: w, outlet: limits.Outlet{Share: h.memory, StallTimeout: h.stallTimeout, Drop: func(time.Duration) {
		h.slowReaders.Add(1)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // Not every writer has one.
	}}}
}

func (r *response) Write(data []byte) (int, error) {
	return r.outlet.Write(r.ResponseWriter, data, r.held+r.heldByStream)
}

// FlushError is for [http.ResponseController].
func (r *response) FlushError() error {
	r.outlet.Begin(0, r.held+r.heldByStream)
	defer r.outlet.End()
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Unwrap is for [http.ResponseController].
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *response) release() {
	r.outlet.Share.Add(-r.held)
	r.held = 0
}

var errNoRoom = messages.ErrBusy.With(fmt.Sprintf(
	"the reply has waited too long for its turn within maxBufferedBytes, of which HTTP has 1/%d", limits.HTTPPart))

type handlerFunc func(*response, *http.Request)

// plain returns nil for nil.
func plain(handler http.Handler) handlerFunc {
	if handler == nil {
		return nil
	}
	return func(w *response, r *http.Request) { handler.ServeHTTP(w, r) }
}

func jsonHandler[T any](answer func(*http.Request) (T, error)) handlerFunc {
	return func(w *response, r *http.Request) {
		var body []byte
		var failure error
		err := w.outlet.Share.InTurn(r.Context(), func() int {
			var value T
			if value, failure = answer(r); failure == nil {
				body, failure = json.Marshal(value)
			}
			w.held = cap(body)
			return w.held
		})
		if err != nil {
			failure = errNoRoom
		}
		if failure != nil {
			writeError(w, failure)
			return
		}
		writeJSON(w, http.StatusOK, body)
	}
}

// badRequest is a mistake in the URL.
type badRequest string

func (e badRequest) Error() string { return string(e) }

func statusOf(err error) int {
	_, isBadRequest := errors.AsType[badRequest](err)
	_, isUnauthorized := errors.AsType[unauthorized](err)
	switch {
	case isBadRequest:
		return http.StatusBadRequest
	case isUnauthorized:
		return http.StatusUnauthorized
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
