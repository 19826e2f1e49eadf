package cluster_test

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
)

// startThree returns servers with replicateKv and the controller.
func startThree(t *testing.T) (servers []*actors.NameServer) {
	var listeners []net.Listener
	var peers, nodes []string
	for i := range 6 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		listeners = append(listeners, listener)
		if i < 3 {
			peers = append(peers, listener.Addr().String())
		} else {
			nodes = append(nodes, fmt.Sprintf("n%d-%s", i-3, listener.Addr()))
		}
	}
	system := actor.NewActorSystem()
	for i := range 3 {
		settings := messages.DefaultSettings()
		settings.KVConfigPath = filepath.Join(t.TempDir(), "kvConfig.json")
		settings.Peers, settings.ReplicateKV = strings.Join(peers, ";"), true
		settings.EnableControllerInNamesrv = true
		settings.ControllerDLegerPeers, settings.ControllerDLegerSelfID = strings.Join(nodes, ";"), fmt.Sprint("n", i)
		ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
		require.NoError(t, err)
		t.Cleanup(func() {
			_ = ns.Stop(t.Context()) // The context has ended, so this only begins the stop.
			<-ns.Done()
		})
		_, err = remoting.Serve(listeners[i], ns, nil)
		require.NoError(t, err)
		_, err = remoting.ServeController(listeners[i+3], ns, nil)
		require.NoError(t, err)
		servers = append(servers, ns)
	}
	return servers
}

func TestTheSoundMembersTakeOverFromALeaderWhoseDiskHangs(t *testing.T) {
	for name, group := range map[string]struct {
		status func(*actors.NameServer) *messages.RaftStatus
		write  func(id int64) messages.Request
	}{
		"raft-kv": {
			func(ns *actors.NameServer) *messages.RaftStatus {
				return ns.Query(&messages.GetStatus{}).(*messages.Status).KV
			},
			func(id int64) messages.Request { return &messages.PutKV{Namespace: "n", Key: fmt.Sprint(id)} },
		},
		"raft-controller": {
			func(ns *actors.NameServer) *messages.RaftStatus {
				return ns.Query(&messages.GetControllerStatus{Brief: true}).(*messages.ControllerStatus).Raft
			},
			func(id int64) messages.Request {
				return &messages.ClaimID{Cluster: "c", Group: fmt.Sprint("g", id), ID: 1, CheckCode: "127.0.0.1:1;0"}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := startThree(t)
			// awaitLeader returns one that has this problem, and takes a write.
			awaitLeader := func(problem string, id int64) (leader *actors.NameServer) {
				require.Eventually(t, func() bool {
					return slices.ContainsFunc(servers, func(ns *actors.NameServer) bool {
						leader = ns
						status := group.status(ns)
						_, afterAddress, _ := strings.Cut(status.Problem, " ")
						if status.Role != messages.RaftLeader || afterAddress != problem {
							return false
						}
						_, err := ns.Ask(t.Context(), group.write(id))
						return err == nil
					})
				}, time.Minute, time.Millisecond)
				return leader
			}
			hung := awaitLeader("", 1)
			release, err := cluster.HangDisk(hung, name)
			require.NoError(t, err)
			defer release()

			_, err = hung.Ask(t.Context(), group.write(2))
			// The group's own entries may reach the disk first, and then ours never enters the log.
			require.Regexp(t, "the outcome is unknown|was not made: the leader is still writing", err)
			require.NotSame(t, hung, awaitLeader("cannot write its log", 3))
			require.Contains(t, group.status(hung).Problem, "disk hangs")

			require.NoError(t, release())
			awaitLeader("", 4)
			isWell := func() bool { return group.status(hung).Problem == "" }
			require.Eventually(t, isWell, time.Minute, time.Millisecond)
		})
	}
}
