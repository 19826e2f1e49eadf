package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// KVCommands returns this package's subcommands of namesrv kv.
func KVCommands() []*cobra.Command {
	return []*cobra.Command{
		cli.RemoteCommand(&cobra.Command{
			Use: "get NAMESPACE KEY", Short: "Print a value", Args: cli.Arguments(2, 2),
		}, getKV),
		cli.RemoteCommand(&cobra.Command{
			Use: "list [NAMESPACE]", Short: "Print a namespace, or the namespaces", Args: cli.Arguments(0, 1),
		}, listKV),
		cli.RemoteCommand(&cobra.Command{
			Use: "find SEARCH", Short: "Print the keys that contain SEARCH, in every namespace",
			Args: cli.Arguments(1, 1),
		}, findKV),
		cli.RemoteCommand(&cobra.Command{
			Use: "put NAMESPACE KEY VALUE", Short: "Store a value on every server", Args: cli.Arguments(3, 3),
		}, putKV),
		cli.RemoteCommand(&cobra.Command{
			Use: "delete NAMESPACE KEY", Short: "Remove a key from every server", Args: cli.Arguments(2, 2),
		}, deleteKV),
	}
}

func getKV(ctx context.Context, s *cli.Servers, args []string) error {
	value, err := cli.AskAny(s, func(api messages.API) (string, error) { return api.GetKV(ctx, args[0], args[1]) })
	if err != nil {
		return err
	}
	if s.AsJSON {
		return cli.Show(s.Output, map[string]string{"namespace": args[0], "key": args[1], "value": value})
	}
	_, err = fmt.Fprintln(s.Cmd.OutOrStdout(), value)
	return err
}

func listKV(ctx context.Context, s *cli.Servers, args []string) error {
	if len(args) == 0 {
		return listNamespaces(ctx, s)
	}
	values, err := cli.AskAny(s, func(api messages.API) (map[string]string, error) { return api.ListKV(ctx, args[0]) })
	if err != nil {
		return err
	}
	rows := cli.Table{{"KEY", "VALUE"}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		rows.Add(key, values[key])
	}
	return cli.Show(s.Output, values, rows)
}

func findKV(ctx context.Context, s *cli.Servers, args []string) error {
	kv, err := cli.AskAny(s, func(api messages.API) (persistence.KV, error) {
		return cli.ReadAllKV(ctx, api, &cli.Progress{Cmd: s.Cmd})
	})
	if err != nil {
		return err
	}
	page, rows := messages.Page{Search: args[0]}, cli.Table{{"NAMESPACE", "KEY", "VALUE"}}
	for _, namespace := range slices.Sorted(maps.Keys(kv)) {
		values := kv[namespace]
		maps.DeleteFunc(values, func(key, _ string) bool { return !page.Matches(key) })
		for _, key := range slices.Sorted(maps.Keys(values)) {
			rows.Add(namespace, key, values[key])
		}
	}
	maps.DeleteFunc(kv, func(_ string, values map[string]string) bool { return len(values) == 0 })
	return cli.Show(s.Output, kv, rows)
}

func listNamespaces(ctx context.Context, s *cli.Servers) error {
	names, err := cli.AskAny(s, func(api messages.API) ([]string, error) { return api.ListNamespaces(ctx) })
	if errors.Is(err, messages.ErrUnsupported) {
		return errors.New("this name server cannot list namespaces; name one, such as " + messages.OrderNamespace)
	}
	if err != nil {
		return err
	}
	return cli.ShowNames(s.Output, names)
}

func putKV(ctx context.Context, s *cli.Servers, args []string) error {
	return cli.ChangeEach(s, func(api messages.API) error { return api.PutKV(ctx, args[0], args[1], args[2]) })
}

func deleteKV(ctx context.Context, s *cli.Servers, args []string) error {
	return cli.ChangeEach(s, func(api messages.API) error { return api.DeleteKV(ctx, args[0], args[1]) })
}
