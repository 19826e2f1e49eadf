package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
)

// FleetCommand is [RemoteCommand] for a command that needs all name servers and the controller. Unless -a
// names the controller's nodes, they are those that a name server runs among.
func FleetCommand(cmd *cobra.Command, run func(context.Context, *Controllers, []string) error) *cobra.Command {
	c := &Controllers{}
	cmd.Flags().StringVarP(&c.nodes, "controllerAddr", "a", "",
		"some of the controller's nodes, as `host:port;host:port`, if it does not run in the name servers")
	return RemoteCommand(cmd, func(ctx context.Context, s *Servers, args []string) error {
		c.Servers = s
		statuses, err := AskEach(s, func(api messages.API) (*messages.Status, error) {
			return AskOurs(ctx, api, api.GetStatus)
		})
		if err != nil {
			return err
		}
		c.Statuses = statuses
		c.includePeers(ctx)
		for _, a := range c.Statuses {
			if a.Err == nil {
				c.nodes = cmp.Or(c.nodes, strings.Join(a.Value.Controller, ";"))
			}
		}
		return run(ctx, c, args)
	})
}

// includePeers adds the peers of the listed name servers to the list, if it lacks some. Each server
// has its own routes and audit trail, and without replicateKv its own drains.
func (c *Controllers) includePeers(ctx context.Context) {
	var list []string
	instances := map[string]bool{}
	for _, a := range c.Statuses {
		list = append(list, a.Server)
		if a.Err == nil {
			instances[a.Value.Instance] = true
		}
	}
	for _, a := range c.Statuses {
		if a.Err != nil || len(a.Value.Peers) <= len(list) {
			continue
		}
		for _, peer := range a.Value.Peers {
			if peer.State == messages.PeerSelf || slices.Contains(list, peer.Addr) {
				continue
			}
			status, err := AskAt(c.Servers, peer.Addr, func(api messages.API) (*messages.Status, error) {
				return AskOurs(ctx, api, api.GetStatus)
			})
			if err != nil || !instances[status.Instance] { // It may be listed under another name.
				list = append(list, peer.Addr)
				c.Statuses = append(c.Statuses, Answer[*messages.Status]{peer.Addr, status, err})
			}
		}
	}
	c.List = strings.Join(list, ";")
}

// WhyIncomplete returns "" unless the list of name servers seems to lack some. Servers that are not peers
// know of each other only as the controller's nodes.
func (c *Controllers) WhyIncomplete() string {
	for _, a := range c.Statuses {
		if a.Err == nil && len(a.Value.Controller) > len(c.Statuses) {
			return fmt.Sprintf("-n lists only %d of the %d name servers that run the controller",
				len(c.Statuses), len(a.Value.Controller))
		}
	}
	return ""
}

// HasNodes reports whether a [FleetCommand] has found a controller, or been told of one.
func (c *Controllers) HasNodes() bool { return c.nodes != "" }

// ReadGroup returns a group's state from the leader, or nil if the controller does not have it.
func (c *Controllers) ReadGroup(ctx context.Context, name string) (*messages.SyncState, error) {
	var groups []messages.SyncState
	status, err := AskLeader[*messages.ControllerStatus](ctx, c, &messages.GetControllerStatus{})
	if err == nil {
		groups, err = status.Groups, NeedLeader(status)
	} else if errors.Is(err, messages.ErrUnsupported) { // It is Java's controller.
		var states *messages.SyncStates
		states, err = AskLeader[*messages.SyncStates](ctx, c, &messages.ListSyncStates{Groups: []string{name}})
		groups = cmp.Or(states, &messages.SyncStates{}).Groups
	}
	i := slices.IndexFunc(groups, func(g messages.SyncState) bool { return g.Name == name && len(g.Members) > 0 })
	if err != nil || i < 0 {
		return nil, err
	}
	return &groups[i], nil
}
