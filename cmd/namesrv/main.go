// Java accepts a certificate with a negative serial number, and so must we.
//
//go:debug x509negativeserial=1

// Command namesrv is a drop-in replacement for Apache RocketMQ's NameServer,
// and a tool for looking into name servers of either kind.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set when an archive is built.
var version string

func main() {
	root := newRootCommand()
	root.SetOut(escapingWriter{os.Stdout})
	root.SetErr(escapingWriter{os.Stderr})
	if err := root.Execute(); err != nil {
		root.PrintErrln("namesrv:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := startCommand(&cobra.Command{
		Use: "namesrv", Args: refuseUnknownCommand, SuggestionsMinimumDistance: 2,
		Short: "A drop-in replacement for Apache RocketMQ's NameServer",
		Long: `A drop-in replacement for Apache RocketMQ's NameServer. With no command, it serves.

Each setting below is also a key of the settings file, and an environment variable:
--listenPort is listenPort and NAMESRV_LISTEN_PORT. Flags beat the environment,
which beats the file.`,
	}, serve)
	root.SilenceUsage, root.SilenceErrors, root.Version = true, true, buildVersion()
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		newServeCommand(), newCheckCommand(), newStatusCommand(), newBrokersCommand(), newTopicsCommand(), newRouteCommand(),
		newDrainCommand(), newUndrainCommand(), newClientsCommand(), newMissingTopicsCommand(), newAuditCommand(),
		newKVCommand(), newPeersCommand(), newDiffCommand(), newWatchCommand(), newControllerCommand(), newVersionCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}

func newVersionCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return show(out, map[string]string{"version": buildVersion(), "go": runtime.Version(), "platform": platform},
				table{{fmt.Sprintf("namesrv %s (%s, %s)", buildVersion(), runtime.Version(), platform)}})
		},
	}
	out.addFlags(cmd)
	return cmd
}

// arguments checks their number, and shows the right form if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; use: %s", cmd.UseLine())
		}
		return nil
	}
}
