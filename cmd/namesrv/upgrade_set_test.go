//go:build upgrade

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

var (
	oldPath = flag.String("old", "", "the program of the latest release, in a file named namesrv")
	newPath = flag.String("new", "", "the program to upgrade to, in a file named namesrv")
)

// program is one build of the command.
type program struct{ path, version string }

func findProgram(t *testing.T, path string) program {
	require.NotEmpty(t, path, "run this test with make upgrade")
	output, err := exec.CommandContext(t.Context(), path, "version", "--json").Output()
	require.NoError(t, err)
	var printed struct{ Version string }
	require.NoError(t, json.Unmarshal(output, &printed))
	return program{path: path, version: printed.Version}
}

// mixedSet is three servers with peers, replicateKv and the controller. Each may run
// the old program or the new one, always on the same files and settings.
type mixedSet struct {
	*controlled
	old, new program
	servers  []*mixedServer
}

type mixedServer struct {
	*member
	node        *client.Client // For its controller's port.
	home        string
	httpAddress string
	program     program // The one that it runs, or ran last.
}

// newMixedSet returns once all three servers run the old program and are ready.
func newMixedSet(t *testing.T, setsStorePath bool) *mixedSet {
	s := &mixedSet{controlled: &controlled{set: newSet(t, 3)}}
	s.old = findProgram(t, *oldPath)
	s.new = findProgram(t, *newPath)
	require.NotEqual(t, s.old.version, s.new.version)

	var nodes []string
	for i, m := range s.members {
		addr := reusableAddress(t)
		node := connect(t, addr, client.Config{})
		s.addrs = append(s.addrs, addr)
		s.nodes = append(s.nodes, node)
		nodes = append(nodes, fmt.Sprintf("n%d-%s", i, addr))
		server := &mixedServer{member: m, node: node, home: t.TempDir(), httpAddress: reusableAddress(t)}
		s.servers = append(s.servers, server)
	}
	for i, server := range s.servers {
		settings := []string{
			"replicateKv=true",
			"enableControllerInNamesrv=true",
			"controllerDLegerGroup=group1",
			"controllerDLegerPeers=" + strings.Join(nodes, ";"),
			fmt.Sprint("controllerDLegerSelfId=n", i),
			"notifyBrokerRoleChanged=false", // The fake brokers do not listen.
		}
		if setsStorePath {
			settings = append(settings, "controllerStorePath="+t.TempDir())
		}
		file := filepath.Join(server.home, "namesrv.properties")
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(settings, "\n")), 0o600))
		server.flags = []string{"-c", file, "--httpAddress", server.httpAddress}
	}
	s.startAll(s.old)
	return s
}

func (s *mixedSet) startAll(p program) {
	for _, server := range s.servers {
		server.startAs(p)
	}
	s.awaitReady()
}

func (s *mixedSet) stopAll() {
	for _, server := range s.servers {
		server.stop()
	}
}

// running returns the servers that are up.
func (s *mixedSet) running() []*mixedServer {
	return slices.DeleteFunc(slices.Clone(s.servers), func(server *mixedServer) bool { return server.cmd == nil })
}

// awaitReady waits for what the manual tells an operator to wait for. The commands are
// the old program's, since an operator's tools need not be upgraded with the servers.
func (s *mixedSet) awaitReady() {
	s.t.Helper()
	var addrs []string
	for _, server := range s.servers {
		s.await(server.addr+": readiness", func() bool { return isReady(s.t, server.httpAddress) })
		addrs = append(addrs, server.addr)
	}
	for _, args := range [][]string{
		{"peers", "-n", strings.Join(addrs, ";")},
		{"controller", "status", "-a", strings.Join(s.addrs, ";")},
	} {
		s.await(fmt.Sprint("success of ", args), func() bool { return exec.Command(s.old.path, args...).Run() == nil })
	}
}

// leaders returns the programs that lead KV and the controller.
func (s *mixedSet) leaders() [2]program {
	ofKV := slices.Index(s.members, s.leader())
	ofController, _ := s.leading(func(*messages.ControllerStatus) bool { return true })
	return [2]program{s.servers[ofKV].program, s.servers[ofController].program}
}

// raftIDs returns each server's ids in the two Raft groups. A server that does not find
// its files joins as a new member and is filled by the others, so only these show it.
func (s *mixedSet) raftIDs() (ids []string) {
	for _, server := range s.servers {
		status, err := server.GetStatus(s.t.Context())
		require.NoError(s.t, err)
		controller, err := server.node.GetControllerStatus(s.t.Context())
		require.NoError(s.t, err)
		ids = append(ids,
			fmt.Sprintf("%s in KV: %s of %s", server.addr, status.KV.Member, status.KV.Group),
			fmt.Sprintf("%s in the controller: %s of %s", server.addr, controller.Raft.Member, controller.Raft.Group))
	}
	return ids
}

// startAs chooses the program and the home through the environment, which a member
// inherits. So these tests cannot run in parallel.
func (server *mixedServer) startAs(p program) {
	t := server.set.t
	t.Helper()
	t.Setenv("PATH", filepath.Dir(p.path))
	t.Setenv("HOME", server.home)
	server.start()
	server.program = p

	response, err := http.Get("http://" + server.httpAddress + "/api/v1/overview")
	require.NoError(t, err)
	defer response.Body.Close()
	var overview struct{ Version string }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&overview))
	require.Equal(t, p.version, overview.Version)
}
