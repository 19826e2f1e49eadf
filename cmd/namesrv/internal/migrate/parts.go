package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

// part is the value of --only. It is empty for the whole state.
type part string

const onlyKV, onlyController part = "kv", "controller"

func (p *part) addFlag(cmd *cobra.Command) {
	cmd.Flags().Func("only", "take only one `part`: kv or controller", func(text string) error {
		if *p = part(text); *p != onlyKV && *p != onlyController {
			return errors.New("it must be kv or controller")
		}
		return nil
	})
}

// kvHolders returns one server for each KV that the set has: that of a replicateKv group, and that of each
// server without the setting. The error says what is missing.
func kvHolders(statuses []cli.Answer[*messages.Status]) (holders []string, err error) {
	var members []cli.Answer[*messages.Status]
	var missing error
	for _, a := range statuses {
		switch {
		case errors.Is(a.Err, cli.ErrNotOurs):
			return nil, fmt.Errorf("%s: %w", a.Server, a.Err)
		case a.Err != nil:
			missing = fmt.Errorf("%s does not answer: %v", a.Server, a.Verdict())
		case a.Value.KV == nil:
			holders = append(holders, a.Server)
		default:
			members = append(members, a)
		}
	}
	if len(members) == 0 {
		return holders, missing
	}
	leads := func(a cli.Answer[*messages.Status]) bool { return a.Value.KV.Role == messages.RaftLeader }
	isInStep := func(a cli.Answer[*messages.Status]) bool { return a.Value.KV.Leader != "" && a.Value.KV.Problem == "" }
	i := slices.IndexFunc(members, leads)
	if i < 0 { // We may be unable to reach the leader ourselves.
		i = slices.IndexFunc(members, isInStep)
	}
	if i < 0 {
		return nil, fmt.Errorf("KV has no leader; %s says: %s", members[0].Server, members[0].Value.KV.Problem)
	}
	for _, other := range members {
		if kv := other.Value.KV; kv.Leader != "" && kv.Group != members[i].Value.KV.Group {
			return nil, fmt.Errorf("%s and %s are not of one set", members[i].Server, other.Server)
		}
	}
	return append(holders, members[i].Server), nil
}

// runningBrokers returns the addresses in the routes of the servers that answer, sorted.
func runningBrokers(ctx context.Context, c *cli.Controllers) (addrs []string) {
	for _, server := range c.Set() {
		clusters, err := server.GetClusters(ctx)
		if err != nil {
			continue
		}
		for _, g := range clusters.Groups {
			for _, m := range g.Members {
				addrs = append(addrs, m.Addr)
			}
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

// storedGroups leaves out the groups that the controller knows of only from heartbeats.
func storedGroups(status *messages.ControllerStatus) []messages.SyncState {
	isUnknown := func(g messages.SyncState) bool { return len(g.Members) == 0 }
	return slices.DeleteFunc(slices.Clone(status.Groups), isUnknown)
}
