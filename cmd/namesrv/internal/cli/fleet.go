package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// FleetCommand is [RemoteCommand] for a command that needs all name servers and the controller. Unless -a
// names the controller's nodes, they are those that a name server runs among.
func FleetCommand(cmd *cobra.Command, run func(context.Context, *Controllers, []string) error) *cobra.Command {
	c := &Controllers{}
	cmd.Flags().StringVarP(&c.nodes, "controllerAddr", "a", "",
		"some of the controller's nodes, as `host:port;host:port`, if it does not run in the name servers")
	return RemoteCommand(cmd, func(ctx context.Context, s *Servers, args []string) error {
		c.Servers = s
		if err := c.Find(ctx); err != nil {
			return err
		}
		return run(ctx, c, args)
	})
}

// Find surveys the name servers, and looks for the controller. A command that waits calls it again.
func (c *Controllers) Find(ctx context.Context) error {
	if err := c.Survey(ctx); err != nil {
		return err
	}
	c.findNodes(ctx)
	return nil
}

// findNodes asks the name servers where the controller is, unless -a has said so.
func (c *Controllers) findNodes(ctx context.Context) {
	for _, a := range c.Statuses {
		if a.Err == nil {
			c.nodes = cmp.Or(c.nodes, strings.Join(a.Value.Controller, ";"))
		}
	}
	for _, a := range c.Statuses {
		cannotSay := errors.Is(a.Err, ErrNotOurs) || a.Err == nil && a.Value.Controller == nil
		if c.nodes != "" || !cannotSay {
			continue
		}
		nodes, err := AskAt(c.Servers, a.Server, func(api messages.API) (string, error) { return nodesIn(ctx, api) })
		c.nodes = nodes
		if err != nil {
			c.whyUnknown = fmt.Errorf("%s does not say whether it runs a controller (%w)", a.Server, err)
		}
	}
}

// nodesIn reads the settings of Java's server or of an earlier release, whose status does not have the nodes.
func nodesIn(ctx context.Context, api messages.API) (string, error) {
	values, err := api.GetSettings(ctx)
	settings := messages.DefaultSettings()
	for key, value := range values {
		_ = settings.Set(key, value) // Java's server has many keys that mean nothing here.
	}
	if err != nil || !settings.EnableControllerInNamesrv {
		return "", err
	}
	layout, err := settings.ControllerLayout()
	var addrs []string
	for _, node := range layout.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return strings.Join(addrs, ";"), err
}

// WhyNodesUnknown returns nil unless there may be a controller that has not been found.
func (c *Controllers) WhyNodesUnknown() error {
	if c.nodes != "" || c.whyUnknown == nil {
		return nil
	}
	return fmt.Errorf("%w; give a key with the role admin, or name the controller's nodes with -a", c.whyUnknown)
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

// Examine asks the nodes themselves, for a controller that no name server has reported on.
func (c *Controllers) Examine(ctx context.Context) (nodes []messages.NodeHealth, problems messages.Problems) {
	ask := func(ctx context.Context, node messages.ControllerNode, request messages.Request) (messages.Reply, error) {
		reply, err := AskAt(c.Servers, node.Addr, func(api messages.API) (messages.Reply, error) {
			return api.Ask(ctx, request)
		})
		return reply, client.AboutOne(node.Addr, err)
	}
	status, err := AskLeader[*messages.ControllerStatus](ctx, c, &messages.GetControllerStatus{})
	switch {
	case errors.Is(err, messages.ErrUnsupported):
		problems.Add(messages.ProblemUnchecked, messages.Case{Subject: c.nodes, Detail: "it is Java's controller"})
		return nil, problems
	case err != nil:
		nodes = []messages.NodeHealth{{ControllerNode: messages.ControllerNode{Addr: c.nodes}, Error: err.Error()}}
	default:
		nodes = health.AskNodes(ctx, status.Nodes, ask)
	}
	var drained []string
	if fleet, err := AnyFleet(ctx, c.Servers); err == nil {
		drained = fleet.Drained
	}
	health.AddController(&problems, nodes, status, drained)
	return nodes, problems
}
