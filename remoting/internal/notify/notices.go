package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	lowestIDTimeout = 3 * time.Second
	roleDialTimeout = 2 * time.Second
	// introductionTimeout bounds [Notifier.introduce]. It is short because the master's next notice waits for that.
	introductionTimeout = time.Second
	// The controller offers a notice again each second. So one that gets no socket by then is
	// dropped, and none goes out long after its broker was last known to be alive.
	roleLifetime = time.Second
)

// Notifier is a NotifyActor as others see it.
type Notifier struct {
	actor      *kit.Ref
	tls        func() *tls.Config // It returns nil for plain TCP.
	log        *zap.Logger
	wasRefused atomic.Bool
}

// Start returns the server's notifier of that name. The one that is named [kit.Notifier] is
// sent the notices of the lowest id by the ChannelActors.
func Start(ns *actors.NameServer, name string, tlsConfig func() *tls.Config, log *zap.Logger) (*Notifier, error) {
	return kit.Shared(ns.Backend().Family, name, func(self *kit.Ref) (actor.Actor, *Notifier) {
		n := &Notifier{actor: self, tls: tlsConfig, log: log}
		sockets := limits.Spare(ns.Settings().MaxConnections)
		return &notifyActor{self: self, Notifier: n, queues: map[string][]*notice{}, freeSockets: sockets}, n
	})
}

// OfferRole makes one attempt to tell a broker of its master, and reports how far that gets. It does
// not block.
func (n *Notifier) OfferRole(role messages.RoleNotice, report func(messages.NoticeProgress)) {
	send := func(ctx context.Context) {
		isObeyed := n.sendRole(ctx, role, report)
		if isObeyed && len(role.NotifiedSlaves) > 0 {
			n.introduce(ctx, role.To.Addr, role.NotifiedSlaves)
		}
	}
	n.actor.Offer(&notice{to: role.To.Addr, expires: time.Now().Add(roleLifetime), send: send})
}

// sendRole reports whether the broker has taken its role.
func (n *Notifier) sendRole(ctx context.Context, role messages.RoleNotice, report func(messages.NoticeProgress)) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timeout := time.AfterFunc(roleDialTimeout, cancel)
	defer timeout.Stop()
	// The dialer does not sign, since a broker could replay that to a node.
	dialer := outbound.Dialer{TLS: n.tls, Connected: func() {
		timeout.Reset(messages.NoticeReplyTime)
		report(messages.NoticeSent)
	}}
	socket, _, err := dialer.Open(ctx, wire.DialAddress(role.To.Addr), protocol.WriteRoleNotice(role))
	if err == nil {
		_ = socket.Close() // The reply has been read.
		report(messages.NoticeObeyed)
		return true
	}
	broker := zap.String("addr", role.To.Addr)
	refusal, isRefusal := errors.AsType[*messages.Error](err)
	if !isRefusal || refusal.Code == messages.ErrBusy {
		n.log.Debug("cannot tell a broker of its master; trying again", broker, zap.Error(err))
		return false
	}
	if !n.wasRefused.Swap(true) {
		n.log.Warn("a broker has refused the notice of its master, as those do that require signatures; "+
			"such brokers learn of it within 5 s, or 11 s in a planned switch", broker, zap.Error(err))
	}
	report(messages.NoticeRefused)
	return false
}

// introduce tells slaves where to copy a new master's messages from. A slave learns that when it registers
// with a name server. But one that has registered before its master would copy nothing until its next
// registration, 30 s later. So a failure here costs only that wait.
func (n *Notifier) introduce(ctx context.Context, master string, slaves []string) {
	ctx, cancel := context.WithTimeout(ctx, introductionTimeout)
	defer cancel()
	dialer := outbound.Dialer{TLS: n.tls}
	socket, reply, err := dialer.Open(ctx, wire.DialAddress(master), protocol.WriteReplicationQuery())
	if err != nil {
		n.log.Debug("cannot ask a master for its replication address", zap.String("addr", master), zap.Error(err))
		return
	}
	_ = socket.Close() // The reply has been read.
	frame := protocol.WriteReplicationNotice(reply)
	if frame == nil {
		return
	}
	for _, slave := range slaves {
		if err := dialer.SendOneWay(ctx, wire.DialAddress(slave), frame); err != nil {
			n.log.Debug("cannot give a slave its replication address", zap.String("addr", slave), zap.Error(err))
		}
	}
}

func (n *Notifier) ofLowestID(change *messages.LowestIDChanged) *notice {
	return &notice{to: change.To, send: func(serving context.Context) {
		ctx, cancel := context.WithTimeout(serving, lowestIDTimeout)
		defer cancel()
		dialer := outbound.Dialer{TLS: n.tls}
		err := dialer.SendOneWay(ctx, wire.DialAddress(change.To), protocol.WriteNotice(change))
		if err != nil && serving.Err() == nil {
			n.log.Warn("cannot tell a broker of its group's new lowest id",
				zap.String("addr", change.To), zap.Error(err))
		}
	}}
}
