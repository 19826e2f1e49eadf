// Package access decides which role a caller has.
package access

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Rules says who has which role, by an access file or else by a [Trust]. The zero
// Rules refuse everything.
type Rules struct {
	anonymous messages.Role
	keys      map[string]*grant
	networks  map[string]*grant

	trust   *Trust // It is nil for an access file.
	trusted Networks
}

// grant is a role, and the secret or the networks that earn it.
type grant struct {
	role     messages.Role
	secret   string
	networks Networks
	logClock LogClock
}

// RoleAt returns the role that a caller has by its address alone, without a signature.
func (r *Rules) RoleAt(o Origin) messages.Role {
	if r.trust != nil {
		if r.trusts(o) {
			return messages.RoleAdmin
		}
		return messages.RoleLookup
	}
	role := r.anonymous
	for _, g := range r.networks {
		if g.role > role && g.networks.Contains(o.IP) {
			role = g.role
		}
	}
	return role
}

// SignedFor reports whether f is signed by a key that has at least this role. Java's clients
// add their zone after signing. Only a read may do so, since a registration's
// zone changes the routes.
func (r *Rules) SignedFor(role messages.Role, f *wire.Frame) bool {
	key := r.keys[f.AccessKey()]
	if key == nil || key.role < role {
		return false
	}
	return f.SignedWith(key.secret) || role <= messages.RoleRead && f.SignedWith(key.secret, zoneFields...)
}

// zoneFields are the fields that Java's clients add after signing.
var zoneFields = []string{"__ZONE_NAME", "__ZONE_MODE"}

// Check says whether the signature of f is valid, whatever role the request needs.
func (r *Rules) Check(f *wire.Frame) messages.Signature {
	switch {
	case f.AccessKey() == "":
		return ""
	case r.trust != nil:
		return messages.SignatureUnchecked
	}
	key := r.keys[f.AccessKey()]
	switch {
	case key == nil:
		return messages.SignatureUnknownKey
	case f.SignedWith(key.secret) || f.SignedWith(key.secret, zoneFields...):
		return messages.SignatureValid
	}
	return messages.SignatureWrong
}

// CheckSecret returns the role that a key and its secret give, as HTTP sends them.
func (r *Rules) CheckSecret(name, secret string) (messages.Role, messages.Signature) {
	key := r.keys[name]
	if key == nil {
		return messages.RoleNone, messages.SignatureUnknownKey
	}
	// Digests are compared, so that the time does not tell the secret's length either.
	given, wanted := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(key.secret))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return messages.RoleNone, messages.SignatureWrong
	}
	return key.role, messages.SignatureValid
}

// HasKeys reports whether there is any key that a caller could show.
func (r *Rules) HasKeys() bool { return len(r.keys) > 0 }

// LogClockOf returns a key's own clock for the log, so that its refusals are not
// hidden among those of others. It returns nil for an unknown key.
func (r *Rules) LogClockOf(key string) *LogClock {
	if r.keys[key] == nil {
		return nil
	}
	return &r.keys[key].logClock
}
