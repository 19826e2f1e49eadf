package remoting

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// authorize runs before the body is decoded.
func (c *conn) authorize(f *wire.Frame) *messages.Error {
	if c.turnedAway {
		return c.server.tooManyConnections()
	}
	if c.currentRole() == access.Admin {
		return nil
	}
	needed := access.Required(f.Code)
	if c.role >= needed || c.rules.SignedFor(needed, f) {
		c.isBroker = c.isBroker || needed == access.Broker
		return nil
	}
	refusal := messages.ErrDenied.With(fmt.Sprintf(
		"no permission: request %d needs the role %v, which neither a valid signature nor the caller's address gives", f.Code, needed))
	c.refuse(refusedAccess, refusal)
	return refusal
}

// currentRole returns the role that the connection has without a signature.
func (c *conn) currentRole() access.Role {
	if rules := c.server.security.currentRules(); rules != c.rules {
		c.rules, c.role, c.isBroker = rules, rules.RoleAt(c.ip), false
	}
	return c.role
}
