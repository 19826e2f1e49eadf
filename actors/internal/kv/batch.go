package kv

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// maxBatchBytes bounds an entry of Raft's log, unless one value is longer.
const maxBatchBytes = 4 << 20

// batch is writes that share one snapshot, or one entry of Raft's log.
type batch []*pendingWrite

type pendingWrite struct {
	Write
	call       *kit.Call
	givenToken string // It is as the caller has sent it.
	refusal    *messages.Error
	hasEffect  bool
}

func (w *pendingWrite) wantsFence() bool { return w.givenToken != "" }

// lacksToken reports whether the caller wants its write fenced, but has given no token of ours.
func (w *pendingWrite) lacksToken() bool { return w.wantsFence() && w.Token == 0 }

func tokenOf(request messages.Request) string {
	switch r := request.(type) {
	case *messages.PutKV:
		return r.Token
	case *messages.DeleteKV:
		return r.Token
	}
	return ""
}

// gather takes the writes at the front of calls, and tries those that admit allows out on next.
func gather(calls []*kit.Call, next *draft, settings *messages.Settings, admit func(*pendingWrite) bool) (b batch) {
	size := 0
	for _, call := range calls {
		if call.IsRead() || size >= maxBatchBytes {
			break
		}
		w := &pendingWrite{call: call, givenToken: tokenOf(call.Request)}
		w.Write, w.refusal = next.check(call.Request, settings)
		w.hasEffect = w.refusal == nil && admit(w) && next.write(w.Write)
		size += len(w.Namespace) + len(w.Key) + len(w.Value)
		b = append(b, w)
	}
	return b
}

// accepted returns the writes that have not been refused.
func (b batch) accepted() (accepted batch) {
	for _, w := range b {
		if w.refusal == nil {
			accepted = append(accepted, w)
		}
	}
	return accepted
}

func (b batch) changes() (changes kit.Changes) {
	for _, w := range b {
		if w.hasEffect {
			changes.AddCall(w.call, nil)
		}
	}
	return changes
}

// unconfirmedChanges is for writes that have failed here, but that the group may have made
// all the same. No other server knows who has asked for them, so they must go on record here.
func (b batch) unconfirmedChanges() (changes kit.Changes) {
	const note = "unconfirmed, so it may not have taken effect"
	for _, w := range b.accepted() {
		changes.AddCall(w.call, nil)
	}
	for i := range changes {
		c := &changes[i]
		c.Detail = strings.TrimPrefix(c.Detail+"; "+note, "; ")
		c.Attributes = append(c.Attributes, slog.String("outcome", note))
	}
	return changes
}

// answer takes the failure of the whole batch, or nil.
func (b batch) answer(failure *messages.Error) {
	for _, w := range b {
		if refusal := cmp.Or(w.refusal, failure); refusal != nil {
			w.call.Answer(new(*refusal)) // Each caller owns its reply.
		} else {
			w.call.Answer(&messages.Done{})
		}
	}
}
