package wire

import (
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// A remark may quote the request, which must not make the reply as large.
	maxRemarkSize = 4096
	// Clients from this release, 4.9.4, want a route's integer keys quoted.
	versionStandardJSON = 401
)

// Ticket is the part of a request's header that its reply depends on. Keep it, and not the frame, to reply
// later. Its methods append a whole frame, or nothing if the request was one-way or was itself a reply.
type Ticket struct {
	Code   int64
	Style  KeyStyle // Only routes follow it. Other bodies always have bare keys.
	opaque int64
	format Format
	oneWay bool
}

// Ticket returns the ticket for replying to a request. It borrows nothing.
func (h *Header) Ticket() Ticket {
	return Ticket{
		Code: h.Code, opaque: h.Opaque, format: h.Format, oneWay: h.Flag&(FlagOneWay|FlagReply) != 0,
		Style: KeyStyle(h.Version >= versionStandardJSON || h.Fields.IsTrue("acceptStandardJsonOnly")),
	}
}

// AppendReply appends a reply with the code, remark and fields of h. appendBody is nil if it has no body.
func (t Ticket) AppendReply(out []byte, h Header, appendBody func([]byte) []byte) []byte {
	if t.oneWay {
		return out
	}
	h.Format, h.Version, h.Opaque, h.Flag = t.format, Version, t.opaque, FlagReply
	start := len(out)
	out, err := h.begin(out)
	if err != nil {
		return t.AppendError(out, messages.ErrFailed.With(err.Error()))
	}
	if appendBody != nil {
		out = appendBody(out)
	}
	return finish(out, start)
}

// AppendSuccess appends a reply that has only a body.
func (t Ticket) AppendSuccess(out, body []byte) []byte {
	return t.AppendReply(out, Header{}, func(out []byte) []byte { return append(out, body...) })
}

// AppendError appends a refusal.
func (t Ticket) AppendError(out []byte, refusal *messages.Error) []byte {
	remark := refusal.Error()
	if len(remark) > maxRemarkSize {
		remark = strings.ToValidUTF8(remark[:maxRemarkSize], "") + "…"
	}
	return t.AppendReply(out, Header{Code: int64(refusal.Code), Remark: remark}, nil)
}
