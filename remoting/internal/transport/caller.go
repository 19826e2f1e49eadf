package transport

import (
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/clients"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A claimed key is remembered up to this length.
const maxKeyBytes = 128

// caller is what a connection has shown of itself.
type caller struct {
	clients.Identity
	record *clients.Record // Nil before its first request.

	claimedKey string
	checkedBy  *access.Rules

	door     addresses.Door
	book     *addresses.Book
	audience *addresses.Audience // In that book.
}

// identify follows the first request of each batch, and each that needs more than the
// role read. It allocates only if the caller has changed.
func (c *conn) identify(f *wire.Frame, needed messages.Role) {
	who, rules := &c.caller, c.server.security.Access.Rules()
	next := who.Identity
	next.Language, next.Version, next.Audience = f.Language, f.Version, ""
	claimed := f.AccessKey()
	claimed = claimed[:min(len(claimed), maxKeyBytes)]
	if claimed != who.claimedKey || rules != who.checkedBy || needed == messages.RoleAdmin || needed == messages.RoleBroker && next.Signature == messages.SignatureWrong {
		who.claimedKey, who.checkedBy = strings.Clone(claimed), rules
		if next.AccessKey, next.Signature = who.claimedKey, rules.Check(f); next.Signature == messages.SignatureUnknownKey {
			next.AccessKey = ""
		}
	}
	if audience := c.audience(); audience != nil {
		next.Audience = audience.Name
	}
	if who.record == nil {
		_, isTLS := c.stream.(*tls.Conn)
		who.record = &clients.Record{Addr: c.addr, TLS: isTLS, Since: c.opened}
		who.record.Identify(next)
		who.record.Count(0, f.Code, time.Now())
		c.server.roster.Join(who.record)
	} else if next != who.Identity {
		who.record.Identify(next)
	}
	who.Identity = next
}

// noteBroker comes after a request that only brokers send.
func (c *conn) noteBroker() {
	if who := &c.caller; !who.IsBroker {
		who.IsBroker, who.Audience = true, ""
		who.record.Identify(who.Identity)
	}
}

// signedKey returns the key of the current request, if its signature is good.
func (c *conn) signedKey() string {
	if c.caller.Signature == messages.SignatureValid {
		return c.caller.AccessKey
	}
	return ""
}

func (c *conn) audience() *addresses.Audience {
	who := &c.caller
	if who.IsBroker {
		return nil
	}
	if book := c.server.security.Addresses(); book != who.book {
		who.book, who.audience = book, book.For(who.door, c.origin.IP)
	}
	return who.audience
}

// Audience returns nil for a caller that gets the brokers' real addresses.
func (b *Batch) Audience() *addresses.Audience { return b.conn.audience() }

// AudienceUnlessInside is Audience for what a broker may ask before it registers. A
// caller on a broker's host is then taken for one.
func (b *Batch) AudienceUnlessInside() *addresses.Audience {
	if audience := b.Audience(); b.conn.caller.door.Port != 0 || !audience.HasHost(b.conn.origin.IP) {
		return audience
	}
	return nil
}

// Miss counts a lookup of an unknown topic.
func (b *Batch) Miss(topic string, exists func(topic string) bool) {
	host, _, _ := net.SplitHostPort(b.conn.addr) // A caller with no address has no host.
	b.conn.server.roster.Miss(topic, host, b.started, exists)
}

// Server returns the port that is being served.
func (b *Batch) Server() *Server { return b.conn.server }

// Roster returns who uses the port.
func (s *Server) Roster() *clients.Roster { return s.roster }

// Addresses returns nil without an addressFile.
func (s *Server) Addresses() *addresses.Book { return s.security.Addresses() }
