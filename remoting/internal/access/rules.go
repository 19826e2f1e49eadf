// Package access decides who may send which requests.
package access

import (
	"net/netip"
	"slices"

	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Role is what a peer may do. Each includes those before it.
type Role int

// The roles.
const (
	None Role = iota
	Read
	Broker
	Admin
)

func roleNames() []string {
	return []string{None: "none", Read: "read", Broker: "broker", Admin: "admin"}
}

func (r Role) String() string { return roleNames()[r] }

// Required returns the role that a request code needs.
func Required(code int64) Role {
	switch wire.ClassOf(code) {
	case wire.Broker:
		return Broker
	case wire.Admin:
		return Admin
	case wire.Read, wire.Unknown: // An unknown code only learns that it is unknown.
	}
	return Read
}

// Rules is the content of an access file. Nil Rules allow everything.
type Rules struct {
	anonymous Role
	keys      map[string]*grant
	networks  map[string]*grant
}

// grant is a role, and the secret or the networks that earn it.
type grant struct {
	role     Role
	secret   string
	networks Networks
}

// RoleAt returns the role that needs no signature. The zero address stands for
// a peer whose address is not known.
func (r *Rules) RoleAt(addr netip.Addr) Role {
	if r == nil {
		return Admin
	}
	role := r.anonymous
	for _, g := range r.networks {
		if g.role > role && g.networks.Contains(addr) {
			role = g.role
		}
	}
	return role
}

// SignedFor reports whether f is signed by a key that has a role.
func (r *Rules) SignedFor(role Role, f *wire.Frame) bool {
	key := r.keys[f.AccessKey()]
	return key != nil && key.role >= role && f.SignedWith(key.secret)
}

// Networks is a set of addresses.
type Networks []netip.Prefix

// Contains reports whether addr is in the set.
func (n Networks) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr) })
}
