package remoting

import (
	"bytes"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func dialerOf(settings *messages.Settings, policy *security.Policy) *outbound.Dialer {
	return &outbound.Dialer{TLS: policy.Dialling, AccessKey: settings.PeerAccessKey, SecretKey: settings.PeerSecretKey}
}

func raftHandler(group *consensus.Group) transport.Handler {
	return forMembers(group, func(b *transport.Batch, f *wire.Frame) { b.HandOver(f.Ticket(), group.Serve) })
}

func proposalHandler(group *consensus.Group) transport.Handler {
	return forMembers(group, func(b *transport.Batch, f *wire.Frame) {
		if index, refusal := group.CommitForwarded(b.Context(), bytes.Clone(f.Body)); refusal != nil {
			b.Refuse(f.Ticket(), refusal)
		} else {
			b.Succeed(f.Ticket(), index)
		}
	})
}

// forMembers passes a full port, or clients could keep a group from electing a leader.
func forMembers(group *consensus.Group, serve transport.ServeFunc) transport.Handler {
	return transport.Handler{Role: messages.RoleAdmin, PassesFullPort: true, Serve: func(b *transport.Batch, f *wire.Frame) {
		to, refusal := protocol.ReadRaft(f)
		if refusal == nil {
			refusal = group.Admit(b.Context(), to)
		}
		if refusal != nil {
			b.Refuse(f.Ticket(), refusal)
		} else {
			serve(b, f)
		}
	}}
}
