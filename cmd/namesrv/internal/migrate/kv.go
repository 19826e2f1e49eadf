// Package migrate is the subcommands that move state: into and out of Java's servers, backups,
// and Raft groups that have lost their majority.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/serve"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// maxImportBytes is several times the default of maxKvBytes, since JSON escapes make a file longer.
const maxImportBytes = 512 << 20

// Commands returns this package's subcommands of namesrv itself.
func Commands() []*cobra.Command {
	return []*cobra.Command{newBackupCommand(), newRestoreCommand(), newRecoverCommand()}
}

// KVCommands returns this package's subcommands of namesrv kv.
func KVCommands() []*cobra.Command {
	return []*cobra.Command{newExportCommand(), newImportCommand(), newDetachCommand()}
}

// folderOrServersCommand has cmd work on running servers if it is given -n, and else on a
// data folder. Both get its FILE argument, which is "-" if there is none.
func folderOrServersCommand(
	cmd *cobra.Command,
	offline func(kvConfigPath, file string) error,
	online func(ctx context.Context, s *cli.Servers, file string) error,
) *cobra.Command {
	kvConfigPath := serve.AddDataFolderFlags(cmd)
	cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		flags, file := cmd.Flags(), append(args, "-")[0]
		switch isOnline := flags.Changed("namesrvAddr"); {
		case isOnline && (flags.Changed("configFile") || flags.Changed("kvConfigPath")):
			return errors.New("give -n for running servers, or else -c or --kvConfigPath for a data folder")
		case isOnline && s.List == "":
			return errors.New("-n is empty")
		case isOnline:
			return online(ctx, s, file)
		}
		path, err := kvConfigPath()
		if err != nil {
			return err
		}
		return offline(path, file)
	})
	cmd.Flags().Lookup("namesrvAddr").Usage = "work on these running servers, as `host:port;host:port`, " +
		"in place of a data folder"
	return cmd
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export [FILE]", Short: "Write a data folder's KV, or with -n a server's, as Java's kvConfig.json",
		Args: cli.Arguments(0, 1),
	}
	write := func(kv persistence.KV, file string) error {
		if file != "-" {
			return persistence.WriteJavaKV(file, kv)
		}
		data, err := persistence.FormatJavaKV(kv)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(data)
		}
		return err
	}
	return folderOrServersCommand(cmd, func(kvConfigPath, file string) error {
		if file != "-" {
			return persistence.ExportKV(kvConfigPath, file)
		}
		kv, err := persistence.ReadKV(kvConfigPath)
		if err != nil {
			return err
		}
		return write(kv, file)
	}, func(ctx context.Context, s *cli.Servers, file string) error {
		kv, err := exportOnline(ctx, s)
		if err != nil {
			return err
		}
		return write(kv, file)
	})
}

func newImportCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add a kvConfig.json to a stopped server's data folder, or with -n to running servers",
		Args:  cli.Arguments(1, 1),
	}
	cmd.Flags().BoolVar(&replace, "replace", false,
		"drop the keys that FILE lacks; this also replaces a damaged snapshot")
	return folderOrServersCommand(cmd, func(kvConfigPath, file string) error {
		imported, err := readJavaKV(file, cmd.InOrStdin())
		if err != nil {
			return err
		}
		change := func(store *persistence.Store) error { return importKV(store, imported, replace) }
		if err := changeFolder(cmd, kvConfigPath, change); err != nil {
			return err
		}
		done := fmt.Sprintf("imported %d keys in %d namespaces", imported.Count(), len(imported))
		cmd.Println(done)
		if replace {
			done += ", and dropped all others"
		}
		recordChange(cmd, kvConfigPath, messages.AuditImport, subjectKV, done)
		return nil
	}, func(ctx context.Context, s *cli.Servers, file string) error {
		imported, err := readJavaKV(file, cmd.InOrStdin())
		if err != nil {
			return err
		}
		return importOnline(ctx, s, imported, replace)
	})
}

func newDetachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "detach", Short: "Take a stopped server's data folder out of its replicateKv group, and keep its KV",
		Args: cli.Arguments(0, 0),
		Long: `Take a stopped server's data folder out of its replicateKv group, and keep its KV.

Once every listed server has been detached or is empty, they form a new group with the KV of
the one that has the latest. After a lost majority, use namesrv recover, which does this if
it is needed.`,
	}
	kvConfigPath := serve.AddDataFolderFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		path, err := kvConfigPath()
		if err == nil {
			_, err = persistence.ReadKV(path) // Opening would make a folder at a mistyped path.
		}
		if err != nil {
			return err
		}
		var kv persistence.KV
		var wasInGroup bool
		err = changeFolder(cmd, path, func(store *persistence.Store) (err error) {
			kv, wasInGroup, err = store.Detach()
			return err
		})
		if err == nil && wasInGroup {
			done := fmt.Sprintf("detached, with %d keys", kv.Count())
			cmd.Println(done)
			recordChange(cmd, path, messages.AuditRecover, subjectKV, done)
		} else if err == nil {
			cmd.Printf("the folder of %s is in no group, and has %d keys\n", path, kv.Count())
		}
		return err
	}
	return cmd
}

func changeFolder(cmd *cobra.Command, kvConfigPath string, change func(*persistence.Store) error) error {
	store, err := persistence.Open(kvConfigPath)
	if err != nil {
		return err
	}
	if doubt := store.Doubt(); doubt != "" {
		cmd.PrintErrln("namesrv:", doubt)
	}
	return errors.Join(change(store), store.Close())
}

func readJavaKV(file string, in io.Reader) (kv persistence.KV, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot import %s: %w", file, err)
		}
	}()
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = opened.Close() }()
		in = opened
	}
	data, err := io.ReadAll(io.LimitReader(in, maxImportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxImportBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxImportBytes>>20)
	}
	return persistence.ParseJavaKV(data)
}

func importKV(store *persistence.Store, imported persistence.KV, replace bool) error {
	kv, _, err := store.LoadKV()
	switch {
	case store.Membership().Member != "":
		return errors.New("this folder is a member of a replicateKv group, whose KV counts; " +
			"import into the running group with -n, or first leave it with `namesrv kv detach`")
	case replace:
		return store.SaveKV(imported)
	case err != nil:
		return err
	}
	for namespace, values := range imported {
		if kv[namespace] == nil {
			kv[namespace] = map[string]string{}
		}
		maps.Copy(kv[namespace], values)
	}
	return store.SaveKV(kv)
}
