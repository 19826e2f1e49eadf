package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strconv"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// gRPC limits the length of a message, so Dial asks for long replies in parts. The parts of one
// reply follow each other, and their bytes are to be joined.
const (
	// A request with this header takes its replies in parts. A gateway of an earlier release ignores it.
	takesPartsHeader = "namesrv-takes-parts"
	// This header numbers the parts of a reply, from 0.
	partHeader = "namesrv-part"
	// The last part has this header, which gives the form of the joined bytes.
	formHeader = "namesrv-form"

	formMessage = "message" // The bytes are what Encode returns.
	formRecords = "records" // The bytes are an event as RocketMQ's port streams it, route by route.

	partSize = 256 << 10
)

type part struct {
	number int
	data   []byte
	form   string // It is empty in all but the last part.
}

func (p part) headerWith(requestHeader map[string]string) map[string]string {
	header := maps.Clone(requestHeader)
	header[partHeader], header[formHeader] = strconv.Itoa(p.number), p.form
	return header
}

func (c *call) takesParts() bool { return c.header[takesPartsHeader] != "" }

func (e *encoded) goesInParts() bool {
	return e.records != nil || e.call.takesParts() && len(e.value.GetValue()) > partSize
}

// parts encodes an event's routes only as they are needed, so their bytes are never in memory all at once.
func (e *encoded) parts() iter.Seq[part] {
	return func(yield func(part) bool) {
		var next part
		add := func(data []byte) bool {
			for len(next.data)+len(data) > partSize {
				room := partSize - len(next.data)
				next.data, data = append(next.data, data[:room]...), data[room:]
				if !yield(next) {
					return false
				}
				next = part{number: next.number + 1}
			}
			next.data = append(next.data, data...)
			return true
		}
		if !add(e.value.GetValue()) {
			return
		}
		form := formMessage
		if e.records != nil {
			form = formRecords
			for record := range e.records {
				if !add(record) {
					return
				}
			}
		}
		next.form = form
		yield(next)
	}
}

// joiner turns what one caller of Dial is sent into replies.
type joiner struct {
	count  int
	joined bytes.Buffer
}

// add returns neither a reply nor an error while parts are missing. A refusal is returned as the error.
func (j *joiner) add(value *wrapperspb.BytesValue, header actor.ReadonlyMessageHeader) (messages.Reply, error) {
	number, form := header.Get(partHeader), header.Get(formHeader)
	isInOrder := number == strconv.Itoa(j.count) || number == "" && j.count == 0
	switch {
	case !isInOrder:
		*j = joiner{}
		return nil, fmt.Errorf("%w: a part of a long reply was lost", ErrUnavailable)
	case number == "":
		return decodeReply(value)
	}
	j.count++
	j.joined.Write(value.GetValue())
	if form == "" {
		return nil, nil
	}
	whole := j.joined.Bytes()
	*j = joiner{}
	if form != formRecords {
		return decodeReply(wrapperspb.Bytes(whole))
	}
	event, err := protocol.ReadEvent(bytes.NewReader(whole))
	if err != nil {
		return nil, fmt.Errorf("the gateway has sent a malformed event: %w", err)
	}
	return event, nil
}

// decodeReply returns a refusal as the error.
func decodeReply(value *wrapperspb.BytesValue) (messages.Reply, error) {
	message, err := Decode(value)
	if err != nil {
		return nil, err
	}
	reply, isReply := message.(messages.Reply)
	if !isReply {
		return nil, errors.New("the gateway has answered with a request")
	}
	return kit.ResultOf(reply)
}
