package remoting_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// startController returns a rig whose connections go to the controller's port.
func startController(t *testing.T, store string, settings ...string) *rig {
	t.Helper()
	return start(t, setup{settings: append(settings, controllerSettings(store)...)}).serveController()
}

func controllerSettings(store string) []string {
	return []string{
		"enableControllerInNamesrv=true", "controllerDLegerPeers=n0-my-host:9878", "controllerDLegerSelfId=n0",
		"controllerStorePath=" + store,
	}
}

func (r *rig) serveController() *rig {
	listener := listen(r.t)
	core, logs := observer.New(zap.InfoLevel)
	server, err := remoting.ServeController(listener, r.ns, zap.New(core))
	require.NoError(r.t, err)
	r.t.Cleanup(server.Close)
	r.await("a leader", func() bool {
		return r.ns.Query(&messages.GetControllerMeta{}).(*messages.ControllerMeta).IsLeader
	})
	return &rig{Server: server, t: r.t, ns: r.ns, logs: logs, dial: dialer(listener.Addr())}
}

func heartbeatOf(id int64, addr string) *messages.ControllerHeartbeat {
	return &messages.ControllerHeartbeat{Cluster: "c", Group: "g", Addr: addr, ID: id, Timeout: 10 * patience}
}

func requireReply(t *testing.T, f *wire.Frame, code int64, fields, body string) {
	t.Helper()
	var got []string
	for _, field := range f.Fields {
		got = append(got, field.Key+"="+field.Value)
	}
	slices.Sort(got)
	require.Equal(t, []string{fmt.Sprint(code), "[" + fields + "]", body},
		[]string{fmt.Sprint(f.Code), fmt.Sprint(got), string(f.Body)}, f.Remark)
}

func TestTheControllersRepliesAndItsNotice(t *testing.T) {
	r, slavesPort := startController(t, t.TempDir()), listen(t)
	master, slave, slaveAddr := r.connect(), r.connect(), slavesPort.Addr().String()
	requireReply(t, master.ask(&messages.GetControllerMeta{}), 0,
		"controllerLeaderAddress=my-host:9878 controllerLeaderId=n0 isLeader=true peers=n0:my-host:9878;", "")
	requireReply(t, master.ask(&messages.GetNextID{Cluster: "c", Group: "g"}),
		0, "brokerName=g clusterName=c nextBrokerId=1", "")
	requireReply(t, master.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"}),
		0, "brokerName=g clusterName=c", "")
	requireReply(t, master.ask(&messages.RegisterID{Cluster: "c", Group: "g", ID: 1, Addr: "127.0.0.1:1"}),
		0, "brokerName=g clusterName=c", `{"syncStateSet":[],"syncStateSetEpoch":0}`)
	master.send(frameOf(t, heartbeatOf(1, "127.0.0.1:1"), oneWay))
	const first = "masterAddress=127.0.0.1:1 masterBrokerId=1 masterEpoch=1"
	requireReply(t, master.ask(&messages.ElectMaster{Group: "g", ID: 1}), 0, first+" syncStateSetEpoch=1",
		`{"brokerMemberGroup":{"brokerAddrs":{"1":"127.0.0.1:1"},"brokerName":"g","cluster":"c"},"syncStateSet":[1]}`)
	requireReply(t, master.ask(&messages.ElectMaster{Group: "g", ID: 1}),
		2011, first+" syncStateSetEpoch=1", `{"syncStateSet":[1]}`)

	require.Zero(t, slave.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 2, CheckCode: slaveAddr + ";0"}).Code)
	require.Zero(t, slave.ask(heartbeatOf(2, slaveAddr)).Code)
	const both = `{"syncStateSet":[1,2],"syncStateSetEpoch":2}`
	requireReply(t,
		master.ask(&messages.AlterSyncSet{
			Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: []int64{2, 1},
		}), 0, "newSyncStateSetEpoch=2", both)
	requireReply(t, slave.ask(&messages.GetSyncState{Group: "g"}), 0, first, both)
	requireRefusal(t, slave.ask(&messages.GetRoute{Topic: "t"}), messages.ErrUnsupported, "105")
	requireRefusal(t, slave.ask(&messages.Heartbeat{Cluster: "c", Group: "g", Addr: "a"}), messages.ErrNoID, "brokerId")

	require.NoError(t, master.Close())
	for unanswered := 0; unanswered < 2; { // It comes again, since it gets no reply.
		socket, err := slavesPort.Accept()
		require.NoError(t, err)
		notice := (&peer{socket, t}).read()
		if require.NoError(t, socket.Close()); notice.Fields.Get("masterEpoch") == "2" {
			requireReply(t, notice, 1008,
				"masterAddress="+slaveAddr+" masterBrokerId=2 masterEpoch=2 syncStateSetEpoch=3",
				`{"syncStateSet":[2],"syncStateSetEpoch":3}`)
			unanswered++
		}
	}
}

// awaitNotice returns the next request to a broker's port, and its connection. It answers and skips the
// role notices of any epoch but the given one.
func awaitNotice(t *testing.T, port net.Listener, epoch string) (*peer, *wire.Frame) {
	t.Helper()
	for {
		socket, err := port.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { _ = socket.Close() })
		p := &peer{socket, t}
		f := p.read()
		if f.Code != 1008 || f.Fields.Get("masterEpoch") == epoch {
			return p, f
		}
		p.reply(f)
	}
}

func (p *peer) reply(to *wire.Frame, fields ...wire.Field) {
	p.sendFrame(&wire.Frame{Header: wire.Header{Opaque: to.Opaque, Flag: wire.FlagReply, Fields: fields}})
}

func TestAnOldMasterIsToldWhereToCopyFromOnceItsSuccessorHasItsRole(t *testing.T) {
	r, oldPort, newPort := startController(t, t.TempDir()), listen(t), listen(t)
	oldAddr, newAddr := oldPort.Addr().String(), newPort.Addr().String()
	p := r.connect()
	for _, request := range []messages.Request{
		&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: oldAddr + ";0"}, heartbeatOf(1, oldAddr),
		&messages.ClaimID{Cluster: "c", Group: "g", ID: 2, CheckCode: newAddr + ";0"}, heartbeatOf(2, newAddr),
		&messages.ElectMaster{Group: "g", ID: 1},
		&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: []int64{1, 2}},
		&messages.DesignateMaster{Group: "g", ID: 2},
	} {
		require.Zero(t, p.ask(request).Code)
	}
	for _, port := range []net.Listener{oldPort, newPort} {
		broker, notice := awaitNotice(t, port, "2")
		broker.reply(notice)
	}
	master, query := awaitNotice(t, newPort, "")
	requireReply(t, query, 906, "", "")
	master.reply(query, wire.Field{Key: "masterHaAddress", Value: "127.0.0.1:2"},
		wire.Field{Key: "masterAddress", Value: newAddr}, wire.Field{Key: "masterFlushOffset", Value: "7"})
	_, introduction := awaitNotice(t, oldPort, "")
	requireReply(t, introduction, 906, "masterAddress="+newAddr+" masterFlushOffset=7 masterHaAddress=127.0.0.1:2", "")
}

func TestAHeartbeatPassesTheElectionThatWaitsForIt(t *testing.T) {
	r := startController(t, t.TempDir())
	p := r.connect()
	require.Zero(t, p.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"}).Code)
	p.send(frameOf(t, &messages.ElectMaster{Group: "g", ID: 1}, func(f *wire.Frame) { f.Opaque = 7 }))
	require.Zero(t, p.ask(&messages.GetControllerMeta{}).Opaque, "the connection has waited for the election")
	old := heartbeatOf(1, "127.0.0.1:1")
	old.Epoch = 5
	p.send(frameOf(t, old, oneWay))
	requireRefusal(t, p.read(), messages.ErrFailed, "lost or stale")
}

func TestASilentMasterIsDeposedAndHungUpOn(t *testing.T) {
	r := startController(t, t.TempDir())
	p, heartbeat := r.connect(), heartbeatOf(1, "127.0.0.1:1")
	for _, request := range []messages.Request{
		&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"}, heartbeat,
		&messages.ElectMaster{Group: "g", ID: 1},
	} {
		require.Zero(t, p.ask(request).Code)
	}
	heartbeat.Timeout = 1e6
	p.send(frameOf(t, heartbeat, oneWay))
	p.requireClosed()
	r.await("the election", func() bool {
		status, err := r.ns.GetControllerStatus(t.Context())
		return err == nil && status.Totals[messages.ElectionTimeout] == 1
	})
}

func TestClosingTheControllersPortDeposesNobody(t *testing.T) {
	r := startController(t, t.TempDir())
	p := r.connect()
	for _, request := range []messages.Request{
		&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"}, heartbeatOf(1, "127.0.0.1:1"),
		&messages.ElectMaster{Group: "g", ID: 1},
	} {
		require.Zero(t, p.ask(request).Code)
	}
	_, err := remoting.ServeController(listen(t), r.ns, nil)
	require.ErrorContains(t, err, "has a port already")
	r.Close()
	_, err = r.ns.GetSyncState(t.Context(), "g")
	require.ErrorIs(t, err, messages.ErrNotLeader)
	g, err := r.serveController().ns.GetSyncState(t.Context(), "g")
	require.NoError(t, err)
	require.Equal(t, []int64{1, 1}, []int64{g.MasterID, int64(g.MasterEpoch)})
}

func TestEveryControllerCodeAgainstEveryRole(t *testing.T) {
	needs := map[int64]messages.Role{}
	for role, codes := range map[messages.Role][]int64{
		messages.RoleRead:   {1004, 1005, 1006, 21907, 21912, 21916, 21917},
		messages.RoleBroker: {904, 1001, 1002, 1003, 1012, 1013},
		messages.RoleAdmin:  {1009, 1010, 1011, 21905, 21908, 21915},
	} {
		for _, code := range codes {
			needs[code] = role
		}
	}
	for _, entry := range protocol.ControllerEntries() {
		require.Contains(t, needs, entry.Code, "a code that this test does not try")
	}
	p := startController(t, t.TempDir(), "accessFile="+writeFile(t, "access", rules)).connect()
	for role, key := range []string{"nobody", "producer", "app", "brokers", "ops"} {
		sign := signed(key, key+"-secret")
		for code, needed := range needs {
			require.Equal(t, messages.Role(role) < needed,
				p.ask(&messages.GetClusters{}, bare(code),
					sign).Code == int64(messages.ErrDenied), "%d by %s", code, key)
		}
		require.Equal(t, key != "ops",
			p.ask(&messages.DesignateMaster{Group: "g", ID: 1}, sign).Code == int64(messages.ErrDenied), key)
	}
}

func TestAControllerThatIsOffOpensNothing(t *testing.T) {
	r, listener := start(t, setup{}), listen(t)
	_, err := remoting.ServeController(listener, r.ns, nil)
	require.ErrorContains(t, err, "the controller is off")
	_, err = listener.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
	require.NotContains(t, r.ns.Stats().MailboxDepth, "controller")
	requireRefusal(t, r.connect().ask(&messages.GetControllerMeta{}), messages.ErrUnsupported, "1005")
}

// Every later release must open testdata/controller-1 as it is. Never rewrite it.
func TestAControllersStoreOfFormat1Opens(t *testing.T) {
	store := t.TempDir()
	require.NoError(t, os.CopyFS(store, os.DirFS("testdata/controller-1")))
	status, err := startController(t, store,
		"controllerImportFile=testdata/controller-1/export.json").ns.GetControllerStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, []messages.SyncState{{
		Name: "g", Cluster: "c", NextID: 5, MasterID: 2, MasterEpoch: 9, Set: []int64{2}, SetEpoch: 1311,
		Obstacle: "no slave is alive",
		Members:  []messages.SyncMember{{ID: 1, Addr: "127.0.0.1:1"}, {ID: 2, Addr: "127.0.0.1:2", Alive: true}},
	}}, status.Groups)
	require.EqualValues(t, 2, status.Totals[messages.ElectionDesignated])
	require.Len(t, status.Elections, 2)
}

// Every later release must open testdata/controller-1-unconfirmed as it is. Never rewrite
// it. Its log has an import, a rebuild that confirms "kept", a recovery, and a rebuild that
// adds the member 3 to "waiting" and excuses the member 1.
func TestAStoreWithUnconfirmedGroupsOpens(t *testing.T) {
	store := t.TempDir()
	require.NoError(t, os.CopyFS(store, os.DirFS("testdata/controller-1-unconfirmed")))
	status, err := startController(t, store).ns.GetControllerStatus(t.Context())
	require.NoError(t, err)
	var got []string
	for _, g := range status.Groups {
		got = append(got,
			fmt.Sprint(g.Name, " ", g.Unconfirmed, g.Awaited, g.MasterID, g.MasterEpoch, g.Set, g.SetEpoch))
	}
	require.Equal(t, []string{"kept true [1 2] 1 4 [1] 2007", "waiting true [2 3] 1 4 [1] 2007"}, got)
}

func TestWithoutAStorePathTheStateGoesInTheDataFolder(t *testing.T) {
	dir := t.TempDir()
	startController(t, "", "kvConfigPath="+filepath.Join(dir, "kvConfig.json"))
	require.DirExists(t, filepath.Join(dir, "controller", "raft", "node-n0"))
}

func TestADamagedStoreIsRefusedByName(t *testing.T) {
	const log = "raft/node-n0/HRDOJYAI252U.1.db"
	for name, damage := range map[string]func(store string) error{
		"empty":       func(store string) error { return os.Truncate(filepath.Join(store, log), 0) },
		"cut":         func(store string) error { return os.Truncate(filepath.Join(store, log), 16<<10) },
		"no snapshot": func(store string) error { return os.RemoveAll(filepath.Join(store, "raft/node-n0/snapshots")) },
	} {
		store := t.TempDir()
		require.NoError(t, os.CopyFS(store, os.DirFS("testdata/controller-1")))
		require.NoError(t, damage(store))
		_, err := remoting.ServeController(listen(t), start(t, setup{settings: controllerSettings(store)}).ns, nil)
		require.ErrorContains(t, err, log+" is damaged", name)
	}
}
