// Package access decides which role a caller has.
package access

import (
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Rules is the content of an access file. Nil Rules allow everything.
type Rules struct {
	anonymous messages.Role
	keys      map[string]*grant
	networks  map[string]*grant
}

// grant is a role, and the secret or the networks that earn it.
type grant struct {
	role            messages.Role
	secret          string
	networks        Networks
	refusalLoggedAt atomic.Pointer[time.Time]
}

// RoleAt returns the role that needs no signature. The zero address stands for
// a caller whose address is not known.
func (r *Rules) RoleAt(addr netip.Addr) messages.Role {
	if r == nil {
		return messages.RoleAdmin
	}
	role := r.anonymous
	for _, g := range r.networks {
		if g.role > role && g.networks.Contains(addr) {
			role = g.role
		}
	}
	return role
}

// SignedFor reports whether f is signed by a key that has a role. Java's clients
// add their zone after signing. Only a read may do so, since a registration's
// zone changes the routes.
func (r *Rules) SignedFor(role messages.Role, f *wire.Frame) bool {
	key := r.keys[f.AccessKey()]
	return key != nil && key.role >= role && (f.SignedWith(key.secret) || role == messages.RoleRead && f.SignedBeforeZone(key.secret))
}

// Check says whose signature f has, whatever it asks for.
func (r *Rules) Check(f *wire.Frame) messages.Signature {
	switch {
	case f.AccessKey() == "":
		return ""
	case r == nil:
		return messages.SignatureUnchecked
	}
	switch key := r.keys[f.AccessKey()]; {
	case key == nil:
		return messages.SignatureUnknownKey
	case f.SignedWith(key.secret) || f.SignedBeforeZone(key.secret):
		return messages.SignatureValid
	}
	return messages.SignatureWrong
}

// RefusalLoggedAt returns a key's own clock for the log, so that its refusals are not
// hidden among those of others. It returns nil for an unknown key.
func (r *Rules) RefusalLoggedAt(key string) *atomic.Pointer[time.Time] {
	if r == nil || r.keys[key] == nil {
		return nil
	}
	return &r.keys[key].refusalLoggedAt
}

// Networks is a set of addresses.
type Networks []netip.Prefix

// Contains reports whether addr is in the set.
func (n Networks) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr) })
}
