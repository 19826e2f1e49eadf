// Package cli is what the subcommands of namesrv share: their arguments, their output, and
// the ways to ask name servers and controllers.
package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// Arguments checks the number of arguments, and shows the right form if it is wrong.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; use: %s", cmd.UseLine())
		}
		return nil
	}
}

// Group returns a command that only holds subcommands.
func Group(use, short string, subcommands ...[]*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, list := range subcommands {
		cmd.AddCommand(list...)
	}
	return cmd
}

// EnvPrefix starts the name of each of our environment variables.
const EnvPrefix = "NAMESRV_"

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// EnvName turns tls.server.certPath into NAMESRV_TLS_SERVER_CERT_PATH.
func EnvName(key string) string {
	return EnvPrefix + strings.ToUpper(wordStart.ReplaceAllString(strings.ReplaceAll(key, ".", "_"), "${1}_$2"))
}
