package transport

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// authorize runs before the body is decoded.
func (c *conn) authorize(f *wire.Frame, needed messages.Role) *messages.Error {
	if c.turnedAway {
		return c.server.tooManyConnections()
	}
	if c.currentRole() >= needed {
		return nil
	}
	if c.rules.SignedFor(needed, f) {
		c.signedFor = max(c.signedFor, needed)
		return nil
	}
	refusal := messages.ErrDenied.With(fmt.Sprintf(
		"no permission: request %d needs the role %v, which neither a valid signature nor the caller's address gives", f.Code, needed))
	c.refuse(refusedAccess, refusal)
	return refusal
}

// currentRole returns the role that the connection has without a signature.
func (c *conn) currentRole() messages.Role {
	if rules := c.server.security.currentRules(); rules != c.rules {
		c.rules, c.role, c.signedFor = rules, rules.RoleAt(c.ip), messages.RoleNone
	}
	return c.role
}
