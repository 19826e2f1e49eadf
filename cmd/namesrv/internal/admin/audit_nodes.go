package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/set"
)

// nodeTrails returns the controller's nodes, of which list names some. It returns none if they all run in the
// name servers of the survey, since a node shares the trail of its name server.
func nodeTrails(ctx context.Context, s *cli.Servers, list string) (nodes []set.Server, err error) {
	addrs, err := client.SplitAddresses(list)
	if err != nil {
		return nil, err
	}
	var known []string
	reply, _ := nodeAt(s, list).Ask(ctx, &messages.GetControllerStatus{Brief: true}) // The trails will say why.
	if status, ok := reply.(*messages.ControllerStatus); ok {
		for _, node := range status.Nodes {
			known = append(known, node.Addr)
		}
	}
	runsThem := func(a cli.Answer[*messages.Status]) bool {
		return a.Err == nil && slices.Equal(a.Value.Controller, known)
	}
	if len(known) > 0 && len(known) <= len(s.Statuses) && slices.ContainsFunc(s.Statuses, runsThem) {
		return nil, nil
	}
	if len(known) > len(addrs) { // A whole list is kept, since it may have the names of another network.
		addrs = known
	}
	for _, addr := range addrs {
		nodes = append(nodes, set.Server{Addr: addr, API: nodeAt(s, addr)})
	}
	return nodes, nil
}

func nodeAt(s *cli.Servers, list string) messages.API {
	return func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		reply, err := cli.AskAt(s, list, func(api messages.API) (messages.Reply, error) {
			return api.Ask(ctx, request)
		})
		if errors.Is(err, messages.ErrUnsupported) {
			return nil, errors.New("this is Java's controller, or an earlier release, which cannot answer that")
		}
		return reply, err
	}
}
