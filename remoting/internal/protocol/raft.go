package protocol

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// The members of a Raft group send these to each other. They have no [Entry], since
// no actor answers them.
const (
	// CodeRaft hands its connection over to Raft, once it has been answered.
	CodeRaft = 21905
	// CodePropose asks the leader to commit its body. The reply's body is the
	// entry's index, in decimal.
	CodePropose = 21906
)

// Addressee names the member that a Raft request is meant for. An address can pass to another server, so the
// receiver must refuse a request that does not name it.
type Addressee struct {
	Group, Member string
	// Name is what the sender's settings call the group. Earlier releases leave it out.
	Name string
}

// WriteRaft returns a request of [CodeRaft] or [CodePropose].
func WriteRaft(code int64, to Addressee, body []byte) *wire.Frame {
	f := request(body, "group", to.Group, "member", to.Member, "name", to.Name)
	f.Code = code
	return f
}

// ReadRaft is the reverse of [WriteRaft].
func ReadRaft(f *wire.Frame) (Addressee, *messages.Error) {
	const longestID = 64
	d := &requestReader{Frame: f}
	to := Addressee{Group: d.required("group"), Member: d.required("member"), Name: f.Fields.Get("name")}
	if to.Group == "" || len(to.Group) > longestID {
		d.fail(fmt.Errorf("the group's id must have 1 to %d bytes", longestID))
	}
	return to, d.refusal()
}
