package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/serve"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// ControllerCommands returns this package's subcommands of namesrv controller.
func ControllerCommands() []*cobra.Command {
	return []*cobra.Command{
		cli.ControllerCommand(&cobra.Command{
			Use: "export [FILE]", Short: "Write the state of either kind of controller as JSON",
			Args: cli.Arguments(0, 1),
		}, exportController),
		cli.ControllerCommand(&cobra.Command{
			Use: "restore FILE", Short: "Fill an empty controller of either kind from an export",
			Args: cli.Arguments(1, 1),
		}, restoreController),
		cli.RemoteCommand(&cobra.Command{
			Use: "verify FILE", Short: "Check an export's masters and epochs against a name server",
			Args: cli.Arguments(1, 1),
		}, verifyExport),
		newControllerDetachCommand(),
	}
}

func exportController(ctx context.Context, c *cli.Controllers, args []string) error {
	status, err := c.Read(ctx)
	if err == nil {
		err = cli.NeedLeader(status) // Another node may be behind.
	}
	if err != nil {
		return err
	}
	for _, g := range status.Groups {
		if g.Stale != "" || g.Unconfirmed {
			c.Cmd.PrintErrf("namesrv: warning: the state of %s is %s\n", g.Name, g.Obstacle)
		}
	}
	groups := storedGroups(status)
	if len(groups) == 0 { // An empty backup would go unnoticed.
		return errors.New("the controller has no group to export")
	}
	if file := append(args, "-")[0]; file == "-" {
		_, err = c.Cmd.OutOrStdout().Write(persistence.FormatControllerExport(groups))
	} else {
		err = writeExport(c.Output, file, groups)
	}
	if invalid := messages.ValidateGroups(groups); err == nil && invalid != nil {
		return fmt.Errorf("edit the export before you import it: %w", invalid)
	}
	return err
}

func writeExport(out cli.Output, file string, groups []messages.SyncState) error {
	if err := persistence.WriteControllerExport(file, groups); err != nil {
		return err
	}
	line := fmt.Sprintf("exported %d groups", len(groups))
	return cli.Show(out, map[string]int{"groups": len(groups)}, cli.Table{{line}})
}

func newControllerDetachCommand() *cobra.Command {
	cmd := serve.WithServerFlags(&cobra.Command{
		Use: "detach", Short: "Make a stopped node a controller of its own, with all its state",
		Args: cli.Arguments(0, 0),
		Long: `Make a stopped node a controller of its own, with all its state.

It takes the node's settings, as in -c FILE. Every other listed node must then start with an
empty folder. After a lost majority, use namesrv recover, which does this if it is needed.`,
	}, func(cmd *cobra.Command, config embed.Config) error {
		if !config.Settings.EnableControllerInNamesrv {
			return errors.New("these settings have no controller; name the node's settings file with -c")
		}
		if err := remoting.DetachController(config.Settings); err != nil {
			return err
		}
		recordChange(cmd, config.Settings.KVConfigPath, messages.AuditRecover, subjectController, "detached")
		cmd.Println("detached; start this node, and every other one with an empty folder")
		return nil
	})
	_ = cmd.Flags().MarkHidden("printConfigItem") // It exists.
	return cmd
}
