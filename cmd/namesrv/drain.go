package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
)

func newDrainCommand() *cobra.Command {
	var reason string
	var force bool
	cmd := &cobra.Command{
		Use: "drain GROUP", Short: "Show a group as read-only in every route, until undrain", Args: arguments(1, 1),
		Long: `Show a group as read-only in every route, until undrain.

Java's producers ask for routes every 30 s, so wait that long before you stop a broker.
List every name server with -n, unless they have replicateKv.`,
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a note, which is kept as the value in KV")
	cmd.Flags().BoolVar(&force, "force", false, "also if the group has no broker now")
	return remoteCommand(cmd, func(ctx context.Context, s *servers, args []string) error {
		return changeDrain(ctx, s, &messages.PutKV{Namespace: messages.DrainedNamespace, Key: args[0], Value: reason}, func(fleet *messages.Fleet) error {
			if !force && !hasGroup(fleet, args[0]) && !slices.Contains(fleet.Drained, args[0]) {
				return fmt.Errorf("%w, or add --force", unknownGroup(fleet, args[0]))
			}
			return nil
		})
	})
}

func newUndrainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undrain GROUP", Short: "Give a drained group its permissions back", Args: arguments(1, 1)}
	return remoteCommand(cmd, func(ctx context.Context, s *servers, args []string) error {
		return changeDrain(ctx, s, &messages.DeleteKV{Namespace: messages.DrainedNamespace, Key: args[0]}, func(fleet *messages.Fleet) error {
			if !hasGroup(fleet, args[0]) && !slices.Contains(fleet.Drained, args[0]) {
				return unknownGroup(fleet, args[0])
			}
			return nil
		})
	})
}

// changeDrain writes to each server that obeys drains, unless check fails on them all.
// It checks first, since a write to one server may reach the others.
func changeDrain(ctx context.Context, s *servers, write messages.Request, check func(*messages.Fleet) error) error {
	fleets, err := askEach(s, func(api messages.API) (*messages.Fleet, error) { return askOurs(ctx, api, api.GetFleet) })
	if err != nil {
		return err
	}
	var objections []error
	for _, a := range fleets {
		if a.err == nil {
			objections = append(objections, check(a.value))
		}
	}
	if len(objections) > 0 && !slices.Contains(objections, nil) {
		return objections[0]
	}
	return changeEach(s, func(api messages.API) error {
		_, err := askOurs(ctx, api, api.GetFleet)
		if errors.Is(err, errNotOurs) {
			return errors.New("it would ignore a drain, being Java's name server or an earlier release; use mqadmin wipeWritePerm and addWritePerm there")
		}
		if err == nil {
			_, err = api.Ask(ctx, write)
		}
		return err
	})
}

func hasGroup(fleet *messages.Fleet, name string) bool {
	return slices.ContainsFunc(fleet.Groups, func(g messages.GroupState) bool { return g.Name == name })
}

func unknownGroup(fleet *messages.Fleet, name string) error {
	names := slices.Clone(fleet.Drained)
	for _, g := range fleet.Groups {
		names = append(names, g.Name)
	}
	if near := messages.NearMiss(name, names); near != "" {
		return fmt.Errorf("there is no group %q (the nearest is %s); check the name", name, near)
	}
	return fmt.Errorf("there is no group %q; check the name with `namesrv brokers`", name)
}
