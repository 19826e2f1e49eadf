package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

type peersReport struct {
	cli.Verdict
	Status *messages.Status `json:"status"` // Nil if it did not answer.
}

func newPeersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "peers", Short: "Show how each name server stands with its peers", Args: cli.Arguments(0, 0),
		Long: `Show how each name server stands with its peers.

It fails unless each follows all its peers and agrees with them, and the Raft groups
that it runs, for KV and the controller, are whole. For the whole set, and between
restarts, use namesrv health.`,
	}
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, _ []string) error {
		answers, err := cli.AskEach(s, func(api messages.API) (*messages.Status, error) {
			status, err := api.GetStatus(ctx)
			if errors.Is(err, messages.ErrUnsupported) {
				return nil, errors.New("it is Java's server or an earlier release, which has no peers")
			}
			if err != nil {
				return nil, err
			}
			if problem := ProblemOf(status); problem != nil || len(status.Controller) == 0 {
				return status, problem
			}
			return status, problemOfController(ctx, api)
		})
		if err != nil {
			return err
		}
		var reports []peersReport
		servers := cli.Table{{"SERVER", "ROUTES", "SECOND-HAND BROKERS", "KV", "LEADER", "STATUS"}}
		links := cli.Table{{"SERVER", "PEER", "STATE", "PROBLEM"}}
		for _, a := range answers {
			report := peersReport{a.Verdict(), a.Value}
			reports = append(reports, report)
			servers = append(servers, report.row())
			links = append(links, report.links()...)
		}
		if len(links) == 1 {
			links = nil
		}
		if err := cli.Show(s.Output, reports, servers, links); err != nil {
			return err
		}
		if err := cli.Failures(answers); err != nil { // One server that is down makes its peers fail too.
			return fmt.Errorf("%w this check; the status of each says why", err)
		}
		return nil
	})
}

func (r peersReport) row() []string {
	if r.Status == nil {
		return []string{r.Server, "-", "-", "-", "-", r.String()}
	}
	routes, role, leader := "warm", "local", "-"
	if r.Status.Filling {
		routes = "filling"
	} else if r.Status.Cold {
		routes = "cold"
	}
	if kv := r.Status.KV; kv != nil {
		role, leader = string(kv.Role), cmp.Or(kv.Leader, "none")
	}
	return []string{r.Server, routes, strconv.Itoa(r.Status.SecondHand), role, leader, r.String()}
}

func (r peersReport) links() (rows cli.Table) {
	for _, peer := range cmp.Or(r.Status, &messages.Status{}).Peers {
		if peer.State != messages.PeerSelf {
			rows.Add(r.Server, peer.Addr, string(peer.State), cmp.Or(problemWith(peer), "-"))
		}
	}
	return rows
}

// ProblemOf returns why a server is not in step with its peers, or nil.
func ProblemOf(status *messages.Status) error {
	switch {
	case len(status.Peers) == 0:
		return errors.New("the setting peers is empty")
	case status.Filling:
		return errors.New("it is starting")
	case status.KV != nil && status.KV.Problem != "":
		return errors.New(status.KV.Problem)
	}
	for _, peer := range status.Peers {
		if problemWith(peer) != "" {
			return errors.New("it has a problem with " + peer.Addr)
		}
	}
	return nil
}

// problemOfController returns why the controller that a server takes part in is not whole, or nil.
func problemOfController(ctx context.Context, api messages.API) error {
	report, err := api.GetHealth(ctx)
	if err != nil {
		return err
	}
	isOwn := func(node messages.NodeHealth) bool { return node.ID == report.Node }
	i := slices.IndexFunc(report.Nodes, isOwn)
	switch {
	case i < 0 || report.Nodes[i].Raft == nil:
		return errors.New("its node of the controller does not answer (see namesrv health)")
	case report.Nodes[i].Raft.Leader == "":
		return errors.New("the controller has no leader (see namesrv health)")
	case report.Nodes[i].Raft.Problem != "":
		return errors.New("the controller: " + report.Nodes[i].Raft.Problem)
	}
	return nil
}

func problemWith(peer messages.PeerStatus) string {
	switch {
	case peer.Error != "":
		return peer.Error
	case peer.Disagreement() != "":
		return peer.Disagreement() + " (see namesrv diff)"
	}
	return ""
}
