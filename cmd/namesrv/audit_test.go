package main

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	output, err := command(args...)
	require.NoError(t, err, output)
	return output
}

func TestAuditReadsAControllerThatRunsAlone(t *testing.T) {
	t.Parallel()
	node, dir := reusableAddress(t), t.TempDir()
	flags := serveFlags(dir, "--controllerOnly", "--controllerDLegerPeers", "n0-"+node,
		"--controllerDLegerSelfId", "n0", "--controllerStorePath", filepath.Join(dir, "controller"))
	alone := &alike{t: t, nodes: []string{node}}
	p := run(t, flags...)
	alone.claimAnID()
	p.signal(syscall.SIGTERM)
	require.NoError(t, p.Wait())
	succeed(t, append([]string{"controller", "detach"}, flags...)...)
	run(t, flags...)
	alone.leader()

	require.Regexp(t, node+` +recover +controller +user \S+ +- +detached`, succeed(t, "audit", "-a", node))
	nameServer := namesrvtest.Start(t)
	require.NoError(t, nameServer.PutKV(t.Context(), "n", "k", "v"))
	require.Regexp(t, `(?s)put-kv.*recover`, succeed(t, "audit", "-a", node, "-n", nameServer.Addr))
}

func TestAuditShowsAnImportIntoAFolderOnce(t *testing.T) {
	t.Parallel()
	node, dir := reusableAddress(t), t.TempDir()
	file := write(t, filepath.Join(t.TempDir(), "export"), `{"configTable":{"n":{"k":"v"}}}`)
	importFile := []string{"kv", "import", "--kvConfigPath", filepath.Join(dir, "kvConfig.json"), file}
	succeed(t, importFile...)
	succeed(t, append(importFile, "--replace")...)
	s := startServer(t, dir,
		"--enableControllerInNamesrv", "--controllerDLegerPeers", "n0-"+node, "--controllerDLegerSelfId", "n0")

	// The node has the same trail as its name server.
	output := succeed(t, "audit", "-a", node, "-n", s.addr)
	require.Equal(t, 2, strings.Count(output, "imported 1 keys in 1 namespaces"), output)
	require.Equal(t, 1, strings.Count(output, "and dropped all others"), output)
}
