package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
	cmd.Flags().BoolVar(&force, "force", false, "also if the group has no broker now")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		group := args[0]
		drain := func(api messages.API) error {
			earlier, _ := api.GetKV(ctx, messages.DrainedNamespace, group) // There is usually none.
			return api.PutKV(ctx, messages.DrainedNamespace, group, cmp.Or(reason, earlier))
		}
		err := changeDrain(ctx, s, drain, func(fleet *messages.Fleet) error {
			if group == "" {
				return errors.New("the group's name is empty")
			}
			if !force && !knowsOf(fleet, group) {
				return fmt.Errorf("%w, or add --force", unknownGroup(fleet, group))
			}
			return nil
		})
		if err == nil {
			warnOfUndrainable(ctx, s, group)
		}
		return err
	})
}

func warnOfUndrainable(ctx context.Context, s *cli.Servers, group string) {
	list, err := cli.AskAny(s, func(api messages.API) (*messages.TopicList, error) {
		return api.FindTopics(ctx, &messages.FindTopics{Group: group, Undrainable: true})
	})
	if err == nil && len(list.Topics) > 0 {
		s.Cmd.PrintErrf("namesrv: producers go on sending to its static and ordered topics (%d in all): %q\n",
			len(list.Topics), list.Topics[:min(len(list.Topics), 20)])
	}
}

func newUndrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undrain GROUP", Short: "Give a drained group its permissions back", Args: cli.Arguments(1, 1),
	}
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		undrain := func(api messages.API) error {
			return api.DeleteKV(ctx, messages.DrainedNamespace, args[0])
		}
		return changeDrain(ctx, s, undrain, func(fleet *messages.Fleet) error {
			if !knowsOf(fleet, args[0]) {
				return unknownGroup(fleet, args[0])
			}
			return nil
		})
	})
}

// changeDrain writes to each server that obeys drains, unless check fails on them all.
// It checks first, since a write to one server may reach the others.
func changeDrain(
	ctx context.Context, s *cli.Servers, write func(messages.API) error, check func(*messages.Fleet) error,
) error {
	fleets, err := cli.AskEach(s, func(api messages.API) (*messages.Fleet, error) {
		return cli.AskOurs(ctx, api, api.GetFleet)
	})
	if err != nil {
		return err
	}
	var objections []error
	for _, a := range fleets {
		if a.Err == nil {
			objections = append(objections, check(a.Value))
		}
	}
	if len(objections) > 0 && !slices.Contains(objections, nil) {
		return objections[0]
	}
	warnOfUnlistedPeers(ctx, s, len(fleets))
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

func warnOfUnlistedPeers(ctx context.Context, s *cli.Servers, listed int) {
	status, err := cli.AskAny(s, func(api messages.API) (*messages.Status, error) { return api.GetStatus(ctx) })
	if err == nil && status.KV == nil && len(status.Peers) > listed {
		s.Cmd.PrintErrf("namesrv: -n lists %d of %d peers, and without replicateKv the others will not follow\n",
			listed, len(status.Peers))
	}
}

// knowsOf reports whether a group has brokers, has lately had some, or is drained.
func knowsOf(fleet *messages.Fleet, name string) bool {
	isLost := slices.ContainsFunc(fleet.Lost, func(g messages.LostGroup) bool { return g.Name == name })
	return hasGroup(fleet, name) || isLost || slices.Contains(fleet.Drained, name)
}

func hasGroup(fleet *messages.Fleet, name string) bool {
	return slices.ContainsFunc(fleet.Groups, func(g messages.GroupState) bool { return g.Name == name })
}

func unknownGroup(fleet *messages.Fleet, name string) error {
	if knowsOf(fleet, name) {
		return fmt.Errorf("the group %q has no broker now", name)
	}
	names := slices.Clone(fleet.Drained)
	for _, g := range fleet.Groups {
		names = append(names, g.Name)
	}
	if near := messages.NearMiss(name, names); near != "" {
		return fmt.Errorf("there is no group %q (the nearest is %s); check the name", name, near)
	}
	return fmt.Errorf("there is no group %q; check the name with `namesrv brokers`", name)
}
