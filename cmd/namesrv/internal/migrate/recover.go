package migrate

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/serve"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

func newRecoverCommand() *cobra.Command {
	cmd := serve.WithServerFlags(&cobra.Command{
		Use:   "recover -c FILE",
		Short: "Prepare a stopped server's folder after a lost majority, for KV and the controller",
		Args:  cli.Arguments(0, 0),
		Long: `Prepare a stopped server's folder after a lost majority, for KV and the controller.

Use it when most servers have lost their folders for good. Start those with empty folders.
Then take each server in turn, the survivors first: stop it, run this with its settings,
and start it again.

It asks the other servers, and leaves a group alone that still has its majority. It deletes
nothing, and can be repeated.`,
	}, func(cmd *cobra.Command, config embed.Config) error {
		if !config.Settings.ReplicateKV && !config.Settings.EnableControllerInNamesrv {
			return errors.New("these settings have neither replicateKv nor a controller; " +
				"name the server's settings file with -c, and add --controllerOnly for a controller alone")
		}
		done, err := remoting.Recover(cmd.Context(), config.Settings)
		for _, group := range done {
			name, subject := "KV", subjectKV
			if group.IsController {
				name, subject = "The controller", subjectController
			}
			cmd.Println(name + ": " + group.Outcome)
			if group.HasChanged {
				recordChange(cmd, config.Settings.KVConfigPath, messages.AuditRecover, subject, group.Outcome)
			}
		}
		if err == nil {
			cmd.Println("Start this server, and do the same on the next. After the last, run `namesrv health`.")
		}
		return err
	})
	_ = cmd.Flags().MarkHidden("printConfigItem") // It exists.
	return cmd
}
