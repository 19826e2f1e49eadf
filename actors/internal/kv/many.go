package kv

import (
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// singleWrites returns a call for each write of a WriteKV, and any other call as it is. They join
// the queue together, so that they share a batch.
func singleWrites(call *kit.Call) []*kit.Call {
	many, isMany := call.Request.(*messages.WriteKV)
	if !isMany {
		return []*kit.Call{call}
	}
	if refusal := many.Check(); refusal != nil {
		call.Answer(refusal)
		return nil
	}
	requests := make([]messages.Request, len(many.Writes))
	for i, w := range many.Writes {
		requests[i] = w.Request(many.Token)
	}
	return call.Split(requests)
}
