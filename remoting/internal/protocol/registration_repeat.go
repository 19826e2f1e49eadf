package protocol

import (
	"hash/maphash"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// BodyID stands for a registration's body, and for what of its header decides how that is
// read. Two differ but for a chance of one in 2⁶⁴, which a caller cannot better without the seed.
type BodyID struct {
	body, checksum uint64
	version        int64
}

var bodySeed = maphash.MakeSeed()

// IdentifyBody costs a twentieth of reading it.
func IdentifyBody(f *wire.Frame) BodyID {
	return BodyID{maphash.Bytes(bodySeed, f.Body), maphash.String(bodySeed, f.Fields.Get("bodyCrc32")), f.Version}
}

// LastRegistration is what a connection keeps in place of a body. The zero value has none.
type LastRegistration struct {
	body    BodyID
	version messages.DataVersion
	receipt uint64
}

// Remember keeps nothing of a body that has more than topics and their version.
func (l *LastRegistration) Remember(body BodyID, r *messages.RegisterBroker, reply messages.Reply) {
	*l = LastRegistration{}
	if registered, ok := reply.(*messages.Registered); ok && len(r.Mappings)+len(r.FilterServers) == 0 {
		*l = LastRegistration{body, r.Version, registered.Receipt}
	}
}

// Repeat returns the registration in f with a receipt for its topics, or nil if f must be read in full.
func (l *LastRegistration) Repeat(f *wire.Frame, body BodyID) *messages.RegisterBroker {
	if l.receipt == 0 || l.body != body {
		return nil
	}
	d := &requestReader{Frame: f}
	r := readRegistrationHeader(d)
	if r.Version, r.Receipt = l.version, l.receipt; d.err != nil {
		return nil
	}
	return r
}
