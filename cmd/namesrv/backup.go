package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/persistence"
)

// folderCommand has cmd call run with the kvConfigPath that a server would use,
// and its FILE argument, which is "-" if there is none.
func folderCommand(cmd *cobra.Command, run func(kvConfigPath, file string) error) *cobra.Command {
	var from sources
	from.addFlags(cmd.Flags(), "kvConfigPath")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := from.load()
		if err != nil {
			return err
		}
		for _, warning := range append(from.notes, from.warnings...) {
			cmd.PrintErrln("namesrv:", warning)
		}
		return run(settings.KVConfigPath, append(args, "-")[0])
	}
	return cmd
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export [FILE]", Short: "Write a data folder's KV as Java's kvConfig.json; the server may be running", Args: arguments(0, 1),
	}
	return folderCommand(cmd, func(kvConfigPath, file string) error {
		if file != "-" {
			return persistence.ExportKV(kvConfigPath, file)
		}
		kv, err := persistence.ReadKV(kvConfigPath)
		if err != nil {
			return err
		}
		data, err := persistence.FormatJavaKV(kv)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(data)
		}
		return err
	})
}

func newImportCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Add a kvConfig.json to a data folder's KV; the server must be stopped", Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "drop the keys that FILE lacks; this also replaces a damaged snapshot")
	return folderCommand(cmd, func(kvConfigPath, file string) error {
		imported, err := readJavaKV(file, cmd.InOrStdin())
		if err != nil {
			return fmt.Errorf("cannot import %s: %w", file, err)
		}
		store, err := persistence.Open(kvConfigPath)
		if err != nil {
			return err
		}
		if doubt := store.Doubt(); doubt != "" {
			cmd.PrintErrln("namesrv:", doubt)
		}
		if err := errors.Join(importKV(store, imported, replace), store.Close()); err != nil {
			return err
		}
		keys := 0
		for _, values := range imported {
			keys += len(values)
		}
		cmd.Printf("imported %d keys in %d namespaces\n", keys, len(imported))
		return nil
	})
}

func readJavaKV(file string, stdin io.Reader) (persistence.KV, error) {
	read := func() ([]byte, error) { return os.ReadFile(file) }
	if file == "-" {
		read = func() ([]byte, error) { return io.ReadAll(stdin) }
	}
	data, err := read()
	if err != nil {
		return nil, err
	}
	return persistence.ParseJavaKV(data)
}

func importKV(store *persistence.Store, imported persistence.KV, replace bool) error {
	if replace {
		return store.SaveKV(imported)
	}
	kv, _, err := store.LoadKV()
	if err != nil {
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
