package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/remoting"
)

func newCheckCommand() *cobra.Command {
	return startCommand(&cobra.Command{
		Use: "check", Short: "Read every file that a start would, and report what is wrong; it binds and changes nothing",
	}, check)
}

func check(cmd *cobra.Command, s start) error {
	if cmd.Flags().NArg() > 0 && s.SettingsFile == "" { // To pass the defaults would mislead.
		return fmt.Errorf("name the settings file with -c; use: %s -c FILE", cmd.CommandPath())
	}
	if err := errors.Join(remoting.Check(s.Settings, s.Logger), actors.Check(s.Config)); err != nil {
		return err
	}
	flush(s.Logger)
	cmd.Println("ok")
	return nil
}
