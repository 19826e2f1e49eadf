// Package backend is what the ports of package remoting need of a name server's actors. It is for
// this module's own packages, and may change in any release; a host uses
// [github.com/actor-namesrv/namesrv/actors].
package backend

import (
	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/checkup"
	"github.com/actor-namesrv/namesrv/actors/internal/clients"
	"github.com/actor-namesrv/namesrv/actors/internal/controller"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Backend is the inside of one name server.
type Backend struct {
	// Family takes the actors that the ports add.
	Family *kit.Family
	// Clients is told who is connected, and which unknown topics they ask for.
	Clients *clients.List
	// Health is told of the brokers that a port turns away.
	Health *checkup.Checkup
	// Audit is told of the requests that a port refuses for want of a role.
	Audit *audit.Trail
	// Lookup is that of the NameServer, except that it also answers during a stop.
	Lookup func(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error
	// Recovering reports whether the process has just been paused. What callers sent
	// meanwhile may still be unread, so one that seems idle must be given a [Grace].
	Recovering func() bool

	Replica    *Replica
	Controller *ControllerLog // It is nil if the controller is off.
}

type (
	// Grace bounds how long a port puts off one deadline while the server is recovering,
	// by the rule that brokers' timeouts follow. Use a zero Grace for each new deadline.
	Grace = channel.Grace
	// Client is one connection in the list of clients.
	Client = clients.Client
	// Refusal is a request whose caller lacks the role for it.
	Refusal = audit.Refusal
	// ControllerLog is the side of the controller that faces Raft.
	ControllerLog = controller.Controller
	// ControllerHooks is what the ControllerActor asks of whatever runs Raft for it.
	ControllerHooks = controller.Hooks
)

// AppendToAudit adds an entry to the saved audit trail of a stopped server.
func AppendToAudit(store *persistence.Store, entry messages.AuditEntry) error {
	return audit.Append(store, entry)
}

// ControllerRecoveryEntry returns the entry that must be added to a log which may have
// lost its end. It makes every group unconfirmed.
func ControllerRecoveryEntry() []byte { return election.RecoveryEntry() }
