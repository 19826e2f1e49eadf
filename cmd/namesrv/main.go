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
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/admin"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/failover"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/migrate"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/serve"
)

// version is set by the Makefile.
var version string

func main() {
	root := newRootCommand()
	root.SetOut(cli.EscapingWriter{To: os.Stdout})
	root.SetErr(cli.EscapingWriter{To: os.Stderr})
	if err := root.Execute(); err != nil {
		root.PrintErrln("namesrv:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := serve.Root(buildVersion())
	root.AddCommand(admin.Commands()...)
	root.AddCommand(failover.Commands()...)
	root.AddCommand(migrate.Commands()...)
	root.AddCommand(
		cli.Group("kv", "Read, write, export and import the namespaced config",
			admin.KVCommands(), migrate.KVCommands()),
		cli.Group("controller", "Look into the controller, name a master, and move or rebuild its state",
			admin.ControllerCommands(), migrate.ControllerCommands()),
	)
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
