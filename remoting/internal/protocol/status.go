package protocol

import (
	"encoding/json"
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// CodeGetStatus is the code of [messages.GetStatus].
const CodeGetStatus = 21904

// The questions that Java's name server cannot answer.
var statusEntries = []Entry{
	question[messages.GetStatus](CodeGetStatus, jsonReply[messages.Status]()),
	question[messages.GetFleet](21909, jsonReply[messages.Fleet]()),
	question[messages.FindTopics](21910, topicListReply),
	question[messages.ExplainRoute](21911, jsonReply[messages.RouteReport]()),
	question[messages.ListAudit](21912, jsonReply[messages.Audit]()),
	question[messages.ListClients](21913, jsonReply[messages.Clients]()),
	question[messages.ListMissingTopics](21914, jsonReply[messages.MissingTopics]()),
}

// question is a request whose body, if it has one, is the JSON of its struct.
func question[T any, Q interface {
	*T
	messages.Request
}, R messages.Reply](code int64, reply replyForm[R]) Entry {
	const maxBytes = 64 << 10
	return entry(code,
		func(d *requestReader) Q {
			r := new(T)
			if len(d.Body) > maxBytes {
				d.fail(fmt.Errorf("the body has %d bytes, and may have %d", len(d.Body), maxBytes))
			} else if len(d.Body) > 0 {
				d.failBody(json.Unmarshal(d.Body, r))
			}
			return r
		},
		func(r Q) *wire.Frame { return request(appendJSON(nil, r)) },
		reply)
}
