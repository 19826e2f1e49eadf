package browsertest

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startSet returns three servers with replicateKv and a controller, whose leader comes first.
func startSet(t *testing.T) (servers []*embed.Server) {
	var ports []int
	var peers, nodes []string
	for i := range 3 {
		ports = append(ports, freePort(t))
		peers = append(peers, fmt.Sprint("127.0.0.1:", ports[i]))
		nodes = append(nodes, fmt.Sprintf("n%d-127.0.0.1:%d", i, freePort(t)))
	}
	for i, port := range ports {
		s := messages.DefaultSettings()
		s.BindAddress, s.ListenPort, s.HTTPAddress = "127.0.0.1", port, "127.0.0.1:0"
		s.KVConfigPath, s.WaitSecondsForService = filepath.Join(t.TempDir(), "kvConfig.json"), 0
		s.Peers, s.ReplicateKV, s.EnableControllerInNamesrv = strings.Join(peers, ";"), true, true
		s.ControllerDLegerPeers, s.ControllerDLegerSelfID = strings.Join(nodes, ";"), fmt.Sprint("n", i)
		s.NotifyBrokerRoleChanged = false
		server, err := embed.Start(embed.Config{Settings: s})
		require.NoError(t, err)
		t.Cleanup(server.Close)
		servers = append(servers, server)
	}
	require.Eventually(t, func() bool {
		servers = append(servers[1:], servers[0])
		return servers[0].NameServer.Query(&messages.GetControllerMeta{}).(*messages.ControllerMeta).IsLeader
	}, patience, patience/1000)
	return servers
}

func TestConsoleOfAFollowerSpeaksForTheSet(t *testing.T) {
	servers := startSet(t)
	leader, follower, third := servers[0], servers[1], servers[2]
	ask := func(server *embed.Server, requests ...messages.Request) {
		for _, request := range requests {
			_, err := server.NameServer.Ask(t.Context(), request)
			require.NoError(t, err)
		}
	}
	p := open(t, "http://"+follower.HTTPAddr)
	p.await("verdict", "Healthy. The set can lose 1 server")
	p.visit("#/clients")
	p.await("clients", "No client or broker is connected.", "peer")
	require.NotContains(t, p.text("clients"), "GO")
	p.photograph("set-clients")

	ask(third, broker(0, 0))
	p.visit("#/peers")
	p.await("second-hand", "127.0.100.100:10911: a broker of broker-00, through "+third.Addr)
	p.photograph("set-peers")

	// The slave is in sync, but only the follower still hears it.
	heartbeat := func(id int64, timeout time.Duration) messages.Request {
		return &messages.ControllerHeartbeat{
			Cluster: "c", Group: "g", ID: id, Addr: fmt.Sprint("127.0.0.1:", id), Timeout: timeout,
		}
	}
	for id := range int64(2) {
		code := fmt.Sprintf("127.0.0.1:%d;0", id+1)
		ask(leader, &messages.ClaimID{Cluster: "c", Group: "g", ID: id + 1, CheckCode: code})
		for _, server := range servers {
			ask(server, heartbeat(id+1, time.Hour))
		}
	}
	ask(leader, &messages.ElectMaster{Group: "g", ID: 1},
		&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, Set: []int64{1, 2}, SetEpoch: 1})
	p.visit("#/controller")
	p.await("groups", "ready")
	ask(leader, heartbeat(2, 100*time.Millisecond))
	p.await("groups", "not heard in sync")
	require.NotContains(t, p.text("groups"), "ready")
	p.await("controller", leader.ControllerAddr+"leader", third.ControllerAddr+"answers")
	p.photograph("set-controller")

	ask(third, &messages.PutKV{Namespace: "n", Key: "first", Value: "v"})
	p.visit("#/audit?kind=put-kv")
	p.await("audit", "first")
	ask(leader, &messages.PutKV{Namespace: "n", Key: "second", Value: "v"})
	p.await("audit", "second")
	require.Regexp(t, leader.Addr+".*second.*"+third.Addr+".*first", p.text("audit"))
	third.Close()
	p.await("audit", "The entries of "+third.Addr+" are missing")
	p.photograph("set-audit")
	p.visit("#/")
	p.await("problems", "Something has failed. The set can lose 0 servers", "cannot be reached", third.ControllerAddr)
	p.photograph("set-now")
}
