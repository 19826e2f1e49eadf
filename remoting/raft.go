package remoting

import (
	"bytes"
	"context"
	"net"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func (s *Server) dialer() *outbound.Dialer {
	settings := s.ns.Settings()
	return &outbound.Dialer{
		TLS: s.policy.Dialling, AccessKey: settings.PeerAccessKey, SecretKey: settings.PeerSecretKey,
	}
}

// raftHandler gives the connection to Raft.
func raftHandler(group *cluster.Group) handler {
	return forMembers(group, func(c *caller, b *transport.Batch, f *wire.Frame) {
		b.HandOver(f.Ticket(), func(ctx context.Context, stream net.Conn) {
			ctx, end := context.WithCancel(ctx)
			defer end()
			c.server.transport.Go(func(context.Context) {
				defer end()
				c.awaitLossOfRole(ctx)
			})
			group.Serve(ctx, stream)
		})
	})
}

// awaitLossOfRole is for a connection that has been handed over. Its signature cannot be checked
// again, so under new rules only its address counts.
func (c *caller) awaitLossOfRole(ctx context.Context) {
	for checks := time.Tick(time.Second); ; {
		select {
		case <-checks:
		case <-ctx.Done():
			return
		}
		rules := c.server.policy.Rules()
		if rules != c.rules && rules.RoleAt(c.conn.Origin) < messages.RoleAdmin {
			return
		}
	}
}

func proposalHandler(group *cluster.Group) handler {
	return forMembers(group, func(_ *caller, b *transport.Batch, f *wire.Frame) {
		if index, refusal := group.CommitForwarded(b.Context(), bytes.Clone(f.Body)); refusal != nil {
			b.Refuse(f.Ticket(), refusal)
		} else {
			b.Succeed(f.Ticket(), index)
		}
	})
}

// forMembers passes a full port, or clients could keep a group from electing a leader.
func forMembers(group *cluster.Group, serve serveFunc) handler {
	admitting := func(c *caller, b *transport.Batch, f *wire.Frame) {
		to, refusal := protocol.ReadRaft(f)
		if refusal == nil {
			refusal = group.Admit(to)
		}
		if refusal != nil {
			b.Refuse(f.Ticket(), refusal)
		} else {
			serve(c, b, f)
		}
	}
	return handler{role: messages.RoleAdmin, passesFullPort: true, serve: admitting}
}
