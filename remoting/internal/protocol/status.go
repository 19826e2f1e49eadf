package protocol

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// CodeGetStatus is the code of [messages.GetStatus].
const CodeGetStatus = 21904

// auditEntry is on the controller's port too, since a controller that runs alone has no other.
var auditEntry = jsonEntry[messages.ListAudit](21912, jsonReply[messages.Audit]())

// statusEntries are requests of our own, which Java's name server does not have.
var statusEntries = []Entry{
	jsonEntry[messages.GetStatus](CodeGetStatus, jsonReply[messages.Status]()),
	jsonEntry[messages.GetFleet](21909, jsonReply[messages.Fleet]()),
	jsonEntry[messages.FindTopics](21910, topicListReply),
	jsonEntry[messages.ExplainRoute](21911, jsonReply[messages.RouteReport]()),
	auditEntry,
	jsonEntry[messages.ListClients](21913, jsonReply[messages.Clients]()),
	jsonEntry[messages.ListMissingTopics](21914, jsonReply[messages.MissingTopics]()),
	jsonEntry[messages.ExplainGroup](21918, jsonReply[messages.GroupReport]()),
	jsonEntry[messages.ForgetGroup](21919, doneReply),
	jsonEntry[messages.GetHealth](21920, jsonReply[messages.ServerHealth]()),
}

// jsonEntry is the entry of a request whose body is the JSON of its struct. An empty body stands for zero values.
func jsonEntry[T any, Q requestPointer[T], R messages.Reply](code int64, reply replyForm[R]) Entry {
	const maxBytes = 64 << 10
	return entry(code,
		func(d *requestReader) Q {
			r := new(T)
			if len(d.Body) > 0 {
				decodeBody(d, r, maxBytes)
			}
			return r
		},
		func(r Q) *wire.Frame { return request(appendJSON(nil, r)) },
		reply)
}

// KindField is the field of a header in which a peer or a command says what it is.
const KindField = "namesrvKind"

// KindOf returns what a connection is, as far as its first request shows.
func KindOf(f *wire.Frame) messages.ClientKind {
	switch claim := f.Fields.Get(KindField); {
	case claim == string(messages.KindPeer) || f.Code == CodeRaft || f.Code == CodePropose:
		return messages.KindPeer
	case claim == string(messages.KindCommand):
		return messages.KindCommand
	}
	return messages.KindClient
}
