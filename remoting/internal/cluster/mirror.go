package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// revised is a Mirror as of one of the peer's revisions.
type revised struct {
	routing.PeerSnapshot
	revision uint64
}

// mirror keeps the latest snapshot in snapshots, so a busy RouteActor costs no event.
func mirror(ctx context.Context, c *client.Client, snapshots chan revised) error {
	var m routing.Mirror
	for event, err := range c.Watch(ctx, &messages.Watch{Subject: messages.SubjectTables}) {
		if err != nil {
			return err
		}
		switch event.Kind {
		case messages.EventLagged: // The next state may be another process's.
			return errors.New("the watch of its routes broke off")
		case messages.EventState:
			m = routing.Mirror{}
		}
		if err := m.Apply(event.Delta, time.Now()); err != nil {
			return err
		}
		select {
		case <-snapshots:
		default:
		}
		snapshots <- revised{m.PeerSnapshot(), event.Revision}
	}
	return nil
}
