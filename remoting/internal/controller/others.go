package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

// other is another listed node. Raft needs to know which member it is now.
type other struct {
	messages.ControllerNode
	name     string // That it must share with us.
	dialer   *outbound.Dialer
	log      *zap.Logger
	server   atomic.Pointer[consensus.Server]
	wasAsked atomic.Bool
}

func newOther(node messages.ControllerNode, name string, dialer *outbound.Dialer, log *zap.Logger) *other {
	log = log.With(zap.String("node", node.ID), zap.String("addr", node.Addr))
	o := &other{ControllerNode: node, name: name, dialer: dialer, log: log}
	o.server.Store(&consensus.Server{Addr: node.Addr})
	return o
}

// follow asks more often while the group is changing.
func (o *other) follow(ctx context.Context, own func() *messages.RaftStatus) {
	const usualPause, shortPause = time.Second, 100 * time.Millisecond
	var c *client.Client
	var reported string // Each kind of failure is logged once in a row.
	for ctx.Err() == nil {
		if c == nil { // Anew after each failure, for the TLS files may have changed.
			config := client.Config{TLS: o.dialer.TLS(), AccessKey: o.dialer.AccessKey, SecretKey: o.dialer.SecretKey}
			c, _ = client.New(o.Addr, config) // The settings are valid.
		}
		status, err := o.ask(ctx, c)
		server, pause := *o.server.Load(), shortPause
		if server.IsLive = err == nil; server.IsLive {
			server.IsKnown, server.Status, reported = true, status, ""
			if status.Problem == "" && own().Problem == "" {
				pause = usualPause
			}
		} else {
			c.Close()
			c = nil
			kind := "down"
			if !errors.Is(err, client.ErrUnavailable) {
				kind, pause = err.Error(), usualPause
			}
			if kind != reported && ctx.Err() == nil {
				o.log.Warn("cannot reach another node of the controller", zap.Error(err))
			}
			reported = kind
		}
		o.server.Store(&server)
		o.wasAsked.Store(true)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if c != nil {
		c.Close()
	}
}

func (o *other) ask(ctx context.Context, c *client.Client) (*messages.RaftStatus, error) {
	reply, err := c.Ask(ctx, &messages.GetControllerStatus{Brief: true})
	status, _ := reply.(*messages.ControllerStatus)
	switch {
	case errors.Is(err, messages.ErrUnsupported):
		return nil, errors.New("it is Java's controller, which ours cannot join, or a name server's port")
	case err != nil:
		return nil, err
	case status.Name != o.name || status.Self != o.ID:
		return nil, fmt.Errorf("it is the node %q of %q, and not %q of %q", status.Self, status.Name, o.ID, o.name)
	case status.Raft == nil:
		return nil, errors.New("it is stopping")
	}
	return status.Raft, nil
}
