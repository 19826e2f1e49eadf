package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

func newDrainCommand() *cobra.Command {
	var reason string
	var force bool
	cmd := &cobra.Command{
		Use: "drain GROUP", Short: "Show a group as read-only in every route, until undrain", Args: cli.Arguments(1, 1),
		Long: `Show a group as read-only in every route, until undrain.

Java's producers ask for routes every 30 s, so wait that long before you stop a broker.
List every name server with -n, unless they have replicateKv.`,
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a note, which is kept as the value in KV")
	cmd.Flags().BoolVar(&force, "force", false,
		"also if that leaves topics with no writable group, or if no server knows the group")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		return drain(ctx, s, args[0], reason, force)
	})
}

// drain checks before it writes, since a write to one server may reach the others.
func drain(ctx context.Context, s *cli.Servers, group, reason string, force bool) error {
	if err := checkName(ctx, s, group); err != nil && group == "" {
		return err
	} else if err != nil && !force {
		return fmt.Errorf("%w, or add --force", err)
	}
	found, err := explainOnEach(ctx, s, group)
	if err != nil {
		return err
	}
	stranded := strings.Join(found.whatIsStranded(), "; ")
	isDrainedAlready := len(found.undrainedServers()) == 0
	if stranded != "" && !isDrainedAlready && !force {
		return fmt.Errorf("%s; their sends would fail, so give them another group, or add --force", stranded)
	}
	err = changeDrain(ctx, s, func(api messages.API) error {
		earlier, _ := api.GetKV(ctx, messages.DrainedNamespace, group) // There is usually none.
		return api.PutKV(ctx, messages.DrainedNamespace, group, cmp.Or(reason, earlier))
	})
	if err == nil {
		warnOfDrain(s, found, stranded)
	}
	return err
}

func warnOfDrain(s *cli.Servers, found reports, stranded string) {
	if stranded != "" {
		s.Cmd.PrintErrln("namesrv:", stranded+"; their sends will fail")
	}
	if len(found.answered()) == 0 {
		s.Cmd.PrintErrln("namesrv: no server is new enough to say which topics are left with no writable group")
	} else if static := found.answered()[0].Static; static.Count > 0 {
		s.Cmd.PrintErrf("namesrv: static topics cannot be drained; move these with mqadmin remappingStaticTopic: %v\n",
			static)
	}
	if all := found.answered(); len(all) > 0 && all[0].Ordered.Count > 0 {
		s.Cmd.PrintErrln("namesrv: these ordered topics have fewer queues during a drain, "+
			"so messages with one key can overtake each other:", all[0].Ordered)
	}
	s.Cmd.PrintErrln("note: mqadmin updateTopicPerm sees the drained permission, so do not use it before undrain")
}

func newUndrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undrain GROUP", Short: "Give a drained group its permissions back", Args: cli.Arguments(1, 1),
	}
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		if err := checkName(ctx, s, args[0]); err != nil {
			return err
		}
		return changeDrain(ctx, s, func(api messages.API) error {
			return api.DeleteKV(ctx, messages.DrainedNamespace, args[0])
		})
	})
}

// changeDrain writes to each server that obeys drains.
func changeDrain(ctx context.Context, s *cli.Servers, write func(messages.API) error) error {
	status, err := cli.AskAny(s, func(api messages.API) (*messages.Status, error) {
		return cli.AskOurs(ctx, api, api.GetStatus)
	})
	if listed := s.Count(); err == nil && status.KV == nil && len(status.Peers) > listed {
		s.Cmd.PrintErrf("namesrv: -n lists %d of %d peers, and without replicateKv the others will not follow\n",
			listed, len(status.Peers))
	}
	return cli.ChangeEach(s, func(api messages.API) error {
		_, err := cli.AskOurs(ctx, api, api.GetFleet)
		if errors.Is(err, cli.ErrNotOurs) {
			return errors.New("it would ignore a drain, being Java's name server or an earlier release; " +
				"use mqadmin wipeWritePerm and addWritePerm there")
		}
		if err == nil {
			err = write(api)
		}
		return err
	})
}
