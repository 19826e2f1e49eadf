package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// Controllers is the nodes that a subcommand talks to, and the name servers beside them.
type Controllers struct {
	*Servers
	nodes      string
	whyUnknown error    // A name server has not said whether it runs a node.
	groups     []string // As CLUSTER/GROUP.
}

const defaultNode = "127.0.0.1:9878"

// ControllerCommand is [RemoteCommand] for a command that needs the controller. It finds that through
// the name servers, unless -a names its nodes.
func ControllerCommand(cmd *cobra.Command, run func(context.Context, *Controllers, []string) error) *cobra.Command {
	c, flags := &Controllers{}, cmd.Flags()
	flags.StringVarP(&c.nodes, "controllerAddr", "a", "",
		"some of the controller's nodes, as `host:port;host:port` (default: those that the name servers of -n run, "+
			"or else "+defaultNode+")")
	flags.StringArrayVar(&c.groups, "group", nil,
		"for Java's controller, which cannot list its groups: one that the name server lacks, as `CLUSTER/GROUP`")
	return RemoteCommand(cmd, func(ctx context.Context, s *Servers, args []string) error {
		c.Servers = s
		if !flags.Changed("controllerAddr") {
			if err := c.findNodesOrDefault(ctx); err != nil {
				return err
			}
		}
		return run(ctx, c, args)
	})
}

func (c *Controllers) findNodesOrDefault(ctx context.Context) error {
	if !c.HasNameServer() {
		c.nodes = defaultNode
		return nil
	}
	if err := c.Find(ctx); err != nil || c.HasNodes() {
		return err
	}
	// A server that has not answered may run a controller, which need not be the one on this host.
	for _, a := range c.Statuses {
		if a.Err != nil && !errors.Is(a.Err, ErrNotOurs) {
			return fmt.Errorf("cannot find the controller through %s: %v", a.Server, a.Verdict())
		}
	}
	c.nodes = defaultNode
	c.Cmd.PrintErrf("namesrv: %v; trying %s\n",
		cmp.Or(c.whyUnknown, errors.New("the name servers run no controller, and -a names none")), defaultNode)
	return nil
}

// FindLeader returns the leader's address, or if no leader answers, that of a node which does.
// It prefers an address that it was given, since the leader's own may be for another network.
func (c *Controllers) FindLeader(ctx context.Context) (addr string, err error) {
	meta := func(api messages.API) (*messages.ControllerMeta, error) { return api.GetControllerMeta(ctx) }
	var leader messages.ControllerNode
	answers, err := askEachOf(c.Servers, c.nodes, meta)
	for _, a := range answers {
		switch {
		case errors.Is(a.Err, messages.ErrUnsupported):
			err = fmt.Errorf("%s is not a controller's port; that is in controllerDLegerPeers", a.Server)
		case errors.Is(a.Err, client.ErrUnavailable):
			cause := strings.TrimPrefix(a.Err.Error(), client.ErrUnavailable.Error()+": ")
			err = fmt.Errorf("no node of the controller answered: %s; if they have other addresses here, use -a", cause)
		case a.Err != nil:
			err = a.Err
		case a.Value.IsLeader && addr != "" && a.Value.Leader != leader:
			return "", fmt.Errorf("both %s and %s lead, so they are not nodes of one controller", addr, a.Server)
		case a.Value.IsLeader:
			addr, leader = a.Server, a.Value.Leader
		}
	}
	if addr != "" {
		return addr, nil
	}
	for _, a := range answers {
		if a.Err != nil {
			continue
		}
		if named, err := AskAt(c.Servers, a.Value.Leader.Addr, meta); err == nil && named.IsLeader {
			return a.Value.Leader.Addr, nil
		}
		addr = a.Server
	}
	if addr != "" {
		return addr, nil
	}
	return "", err
}

// AskLeader sends a request to the controller's leader.
func AskLeader[R messages.Reply](ctx context.Context, c *Controllers, request messages.Request) (reply R, err error) {
	leader, err := c.FindLeader(ctx)
	if err != nil {
		return reply, err
	}
	answer, err := AskAt(c.Servers, leader, func(api messages.API) (messages.Reply, error) {
		return api.Ask(ctx, request)
	})
	if errors.Is(err, messages.ErrNotLeader) {
		return reply, errNoLeader
	}
	reply, _ = answer.(R) // It is of the declared type, unless there is an error.
	return reply, err
}

// Read returns the status from the leader, or else from another node. It also works with
// Java's controller.
func (c *Controllers) Read(ctx context.Context) (*messages.ControllerStatus, error) {
	leader, err := c.FindLeader(ctx)
	if err != nil {
		return nil, err
	}
	return AskAt(c.Servers, leader, func(api messages.API) (*messages.ControllerStatus, error) {
		status, err := api.GetControllerStatus(ctx)
		if errors.Is(err, messages.ErrUnsupported) {
			return c.readJavaController(ctx, api)
		}
		return status, err
	})
}

func (c *Controllers) readJavaController(ctx context.Context, api messages.API) (*messages.ControllerStatus, error) {
	meta, err := api.GetControllerMeta(ctx)
	if err != nil {
		return nil, err
	}
	status := &messages.ControllerStatus{ControllerMeta: *meta}
	clusterOf, named, err := c.groupNames(ctx)
	if err != nil || !meta.IsLeader || len(clusterOf) == 0 {
		return status, err
	}
	states, err := api.ListSyncStates(ctx, slices.Sorted(maps.Keys(clusterOf))...)
	if err != nil {
		return nil, err
	}
	for _, g := range states.Groups {
		g.Cluster = clusterOf[g.Name]
		next, err := api.GetNextID(ctx, g.Cluster, g.Name)
		if err != nil {
			return nil, err
		}
		for _, m := range g.Members { // Java counts the claims, and so can offer an id that is taken.
			next.NextID = max(next.NextID, m.ID+1)
		}
		g.NextID, g.Obstacle = next.NextID, g.FindObstacle(false)
		status.Groups = append(status.Groups, g)
		delete(named, g.Name)
	}
	if len(named) > 0 {
		return nil, fmt.Errorf("the controller knows no group %s", slices.Min(slices.Collect(maps.Keys(named))))
	}
	c.Cmd.PrintErrln("namesrv: Java's controller cannot list its groups; " +
		"name any that has no running broker with --group")
	return status, nil
}

// HasNameServer reports whether the user has named a name server.
func (s *Servers) HasNameServer() bool { return cmp.Or(s.List, os.Getenv("NAMESRV_ADDR")) != "" }

// groupNames returns each group's cluster, and the groups that the user has named.
func (c *Controllers) groupNames(ctx context.Context) (clusterOf, named map[string]string, err error) {
	named = map[string]string{}
	for _, item := range c.groups {
		cluster, name, _ := strings.Cut(item, "/")
		named[name] = cluster
		if cluster == "" || name == "" {
			return nil, nil, fmt.Errorf("--group is %q, but must be CLUSTER/GROUP", item)
		}
	}
	clusterOf = maps.Clone(named)
	if len(named) > 0 && !c.HasNameServer() {
		return clusterOf, named, nil
	}
	clusters, err := AskAny(c.Servers, func(api messages.API) (*messages.Clusters, error) {
		return api.GetClusters(ctx)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("this controller is Java's, "+
			"so the groups' names must come from a name server (-n) or from --group: %w", err)
	}
	for _, g := range clusters.Groups {
		clusterOf[g.Name] = cmp.Or(named[g.Name], g.Cluster)
	}
	return clusterOf, named, nil
}

var errNoLeader = errors.New("the controller has no leader that answers")

// NeedLeader returns an error unless the groups in status come from the leader.
func NeedLeader(status *messages.ControllerStatus) error {
	if !status.IsLeader && !status.HasLeadersGroups {
		return errNoLeader
	}
	return nil
}
