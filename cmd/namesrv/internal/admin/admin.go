// Package admin is the subcommands that look into running servers and change them.
package admin

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
)

// Commands returns the subcommands of namesrv itself.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newHealthCommand(), newStatusCommand(), newBrokersCommand(), newTopicsCommand(), newRouteCommand(),
		newClientsCommand(), newMissingTopicsCommand(),
		newAuditCommand(), newPeersCommand(), newDiffCommand(), newWatchCommand(), newVersionCommand(),
	}
}

func newVersionCommand() *cobra.Command {
	var out cli.Output
	cmd := &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			version := cmd.Root().Version
			platform := runtime.GOOS + "/" + runtime.GOARCH
			fields := map[string]string{"version": version, "go": runtime.Version(), "platform": platform}
			line := fmt.Sprintf("namesrv %s (%s, %s)", version, runtime.Version(), platform)
			return cli.Show(out, fields, cli.Table{{line}})
		},
	}
	out.AddFlags(cmd)
	return cmd
}
