package protocol

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// CodeGetStatus is the code of [messages.GetStatus].
const CodeGetStatus = 21904

var statusEntries = []Entry{
	entry(CodeGetStatus,
		func(*requestReader) *messages.GetStatus { return &messages.GetStatus{} },
		func(*messages.GetStatus) *wire.Frame { return request(nil) },
		jsonReply[messages.Status]()),
}
