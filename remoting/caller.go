package remoting

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A key that a caller names is remembered up to this length.
const maxKeyBytes = 128

// caller is what one connection has shown of itself, and its session with the actors. It is the
// connection's [transport.Handler], and belongs to that connection's goroutine.
type caller struct {
	actors.Session
	server *Server
	conn   *transport.Conn
	watch  *watch // It is nil if the connection has none.

	identity identity
	listed   *backend.Client // It is nil before the first request.
	// These are about the current batch.
	requests uint64
	lastCode int64
	scratch  *lookupScratch

	rules     *access.Rules // The role was derived from these.
	role      messages.Role // The connection has it without a signature.
	signedFor messages.Role // It is the highest that a signature has given one of its requests.

	// The signature was last checked for this key, by these rules.
	namedKey  string
	checkedBy *access.Rules

	ownPort        addresses.OwnPort
	book           *addresses.Book
	audienceInBook *addresses.Audience
}

// identity is what changes rarely about a connection.
type identity struct {
	language  wire.Language
	version   int64
	kind      messages.ClientKind
	audience  string
	accessKey string
	signature messages.Signature
}

func (s *Server) newCaller(conn *transport.Conn, ownPort addresses.OwnPort) *caller {
	c := &caller{server: s, conn: conn, ownPort: ownPort}
	peer := actors.Peer{Addr: conn.Addr, AccessKey: c.signedKey, HangUp: conn.CutOff, AwaitsWrites: true}
	c.Session = s.backend.Connect(peer)
	return c
}

func (c *caller) Serve(b *transport.Batch, f *wire.Frame) {
	h, isKnown := c.server.table[f.Code]
	if !isKnown {
		h = unknownRequest
	}
	if c.requests == 0 || h.role > messages.RoleRead {
		c.identify(f, h.role)
	}
	c.requests++
	c.lastCode = f.Code
	if refusal := c.conn.Refusal(); refusal != nil && !h.passesFullPort {
		b.Refuse(f.Ticket(), refusal)
		return
	}
	if !c.authorize(b, f, h.role) {
		return
	}
	if h.role == messages.RoleBroker && !c.isBroker() {
		c.identity.kind, c.identity.audience = messages.KindBroker, ""
		c.describe()
	}
	if h.opens != nil {
		b.Await(h.opens)
	}
	// A client that has given up, as while we were frozen, may have repeated its command on another
	// server, and gone on to later ones. To carry it out now would undo those.
	if h.role == messages.RoleAdmin && f.Flag&wire.FlagOneWay == 0 && c.conn.IsReset() {
		c.conn.CutOff()
		return
	}
	h.serve(c, b, f)
}

// Dropped counts a registration that could not be read as a heartbeat, so that its broker is not
// taken for silent, nor its topics for undeclared. A signature covers the body, which may be
// missing, so the caller's role is judged by what the connection has shown so far.
func (c *caller) Dropped(b *transport.Batch, f *wire.Frame) {
	h, isKnown := c.server.table[f.Code]
	if !isKnown || f.Code != protocol.CodeRegisterBroker || max(c.currentRole(), c.signedFor) < h.role {
		return
	}
	if heartbeat, ok := protocol.HeartbeatIn(f); ok {
		header := wire.Header{Code: protocol.CodeHeartbeat, Flag: wire.FlagOneWay}
		b.Submit(header.Ticket(), heartbeat, func(out []byte, _ wire.Ticket, _ messages.Reply) []byte { return out })
	}
}

// Refused has the server's health name a broker that the port turns away. The RouteActor names those
// that it refuses itself.
func (c *caller) Refused(t wire.Ticket, refusal *messages.Error) {
	if t.Code != protocol.CodeRegisterBroker || c.server.kind.isController {
		return
	}
	// Anybody can be turned away, which must not make the whole set count as failing.
	kind := messages.ProblemDenied
	if refusal.Code != messages.ErrDenied && max(c.currentRole(), c.signedFor) >= messages.RoleBroker {
		kind = messages.ProblemRefused
	}
	c.server.ns.Backend().Health.NoteRefusal(kind, c.conn.Origin.String(), refusal.Error())
}

func (c *caller) EndBatch(b *transport.Batch) {
	if c.requests > 0 {
		c.listed.Count(c.requests, c.lastCode, b.Started())
		c.requests = 0
	}
	if c.scratch != nil {
		c.scratch.pool.Put(c.scratch)
		c.scratch = nil
	}
}

func (c *caller) End(isClosing bool) {
	c.endWatch(net.ErrClosed)
	if c.listed != nil {
		c.server.ns.Backend().Clients.Disconnect(c.listed)
	}
	if isClosing {
		c.Detach() // The brokers belong in the last snapshot.
	} else {
		c.Close()
	}
}

// authorize refuses a request unless its caller has the role. It runs before the body is decoded.
func (c *caller) authorize(b *transport.Batch, f *wire.Frame, needed messages.Role) bool {
	if c.currentRole() >= needed {
		return true
	}
	if c.rules.SignedFor(needed, f) {
		c.signedFor = max(c.signedFor, needed)
		return true
	}
	c.identify(f, needed)
	c.auditRefusal(f)
	b.Refuse(f.Ticket(), c.server.policy.Refuse(policy.Attempt{
		What: fmt.Sprint("request ", f.Code), Needs: needed, OnController: c.server.kind.isController,
		Origin: c.conn.Origin, Addr: c.conn.Addr, AccessKey: c.identity.accessKey, Signature: c.identity.signature,
	}))
	return false
}

// auditRefusal puts a refused write in the audit trail. Anybody can name a key, so the entry has it as its caller's
// only if the signature is good.
func (c *caller) auditRefusal(f *wire.Frame) {
	request := protocol.ReadRefusedWrite(f, c.server.kind.isController)
	if request == nil {
		return
	}
	refusal := backend.Refusal{Request: request, Host: c.conn.Origin.String(), Addr: c.conn.Addr}
	switch c.identity.signature {
	case messages.SignatureValid:
		refusal.AccessKey = c.identity.accessKey
	case messages.SignatureWrong:
		refusal.Remark = "its signature is wrong for the key " + c.identity.accessKey
	case messages.SignatureUnknownKey:
		refusal.Remark = "its key is unknown"
	}
	c.server.ns.Backend().Audit.NoteRefusal(refusal)
}

// currentRole returns the role that the connection has without a signature.
func (c *caller) currentRole() messages.Role {
	if rules := c.server.policy.Rules(); rules != c.rules {
		c.rules, c.role, c.signedFor = rules, rules.RoleAt(c.conn.Origin), messages.RoleNone
	}
	return c.role
}

// identify follows the first request of each batch, and each that needs more than the role read.
// It allocates only if the caller has changed.
func (c *caller) identify(f *wire.Frame, needed messages.Role) {
	before := c.identity
	c.identity.language, c.identity.version, c.identity.audience = f.Language, f.Version, ""
	if audience := c.audience(); audience != nil {
		c.identity.audience = audience.Name
	}
	c.checkSignature(f, needed)
	switch {
	case c.listed == nil:
		c.listed, c.identity.kind = &backend.Client{}, protocol.KindOf(f)
		c.listed.Count(0, f.Code, time.Now())
		c.describe()
		if !c.server.kind.isController { // Those callers are brokers, which the other port lists already.
			c.server.ns.Backend().Clients.Connect(c.listed)
		}
	case c.identity != before:
		c.describe()
	}
}

// checkSignature is for the list of clients and the audit trail, and grants nothing. A check takes
// time, so it is repeated only for an admin's request, or if its result may have changed.
func (c *caller) checkSignature(f *wire.Frame, needed messages.Role) {
	rules, key := c.server.policy.Rules(), f.AccessKey()
	key = key[:min(len(key), maxKeyBytes)]
	mayNowBeRight := needed == messages.RoleBroker && c.identity.signature == messages.SignatureWrong
	if key == c.namedKey && rules == c.checkedBy && needed != messages.RoleAdmin && !mayNowBeRight {
		return
	}
	c.namedKey, c.checkedBy = strings.Clone(key), rules
	c.identity.accessKey, c.identity.signature = c.namedKey, rules.Check(f)
	if c.identity.signature == messages.SignatureUnknownKey { // It may be a misplaced secret.
		c.identity.accessKey = ""
	}
}

func (c *caller) describe() {
	id := c.identity
	c.listed.Describe(messages.Client{
		Addr: c.conn.Addr, TLS: c.conn.IsTLS(), Since: c.conn.Opened,
		Language: id.language.String(), Version: id.version, Release: wire.ReleaseName(id.version),
		Kind: id.kind, IsBroker: c.isBroker(), Audience: id.audience,
		AccessKey: id.accessKey, Signature: id.signature,
	})
}

func (c *caller) isBroker() bool { return c.identity.kind == messages.KindBroker }

// signedKey returns the key of the current request, if its signature is good.
func (c *caller) signedKey() string {
	if c.identity.signature == messages.SignatureValid {
		return c.identity.accessKey
	}
	return ""
}

// audience returns nil for a caller that gets the brokers' real addresses.
func (c *caller) audience() *addresses.Audience {
	if c.isBroker() {
		return nil
	}
	if book := c.server.policy.Addresses(); book != c.book {
		c.book, c.audienceInBook = book, book.For(c.ownPort, c.conn.Origin.IP)
	}
	return c.audienceInBook
}

// audienceUnlessOnBrokersHost is audience for what a broker may ask before it registers. A caller
// on a broker's host is then taken for a broker, unless it has come to an audience's own port.
func (c *caller) audienceUnlessOnBrokersHost() *addresses.Audience {
	audience := c.audience()
	if c.ownPort.Port == 0 && audience.HasHost(c.conn.Origin.IP) {
		return nil
	}
	return audience
}
