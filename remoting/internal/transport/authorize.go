package transport

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Authorize refuses a request unless its caller has the role.
func (b *Batch) Authorize(f *wire.Frame, needed messages.Role) bool {
	refusal := b.conn.authorize(f, needed)
	if refusal != nil {
		b.Refuse(f.Ticket(), refusal)
	}
	return refusal == nil
}

// authorize runs before the body is decoded.
func (c *conn) authorize(f *wire.Frame, needed messages.Role) *messages.Error {
	if c.turnedAway && !c.server.table[f.Code].PassesFullPort {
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
	c.identify(f, needed)
	c.refuseAccess(refusal)
	return refusal
}

// currentRole returns the role that the connection has without a signature.
func (c *conn) currentRole() messages.Role {
	if rules := c.server.security.Rules(); rules != c.rules {
		c.rules, c.role, c.signedFor = rules, rules.RoleAt(c.ip), messages.RoleNone
	}
	return c.role
}

// AllowRead reports whether a client at remoteAddr, given as host:port, may read
// without a signature. It counts and logs a refusal.
func (s *Server) AllowRead(remoteAddr string) bool {
	addr, _ := netip.ParseAddrPort(remoteAddr) // An unknown address has no role of its own.
	role := s.security.Rules().RoleAt(addr.Addr())
	if role < messages.RoleRead {
		s.refuse(refusedAccess, remoteAddr, fmt.Errorf("reading needs the role %v", messages.RoleRead))
	}
	return role >= messages.RoleRead
}

// ipOf returns the zero address for a client that has none.
func ipOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
