package actors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// copyOf is the folder as a crash would leave it now.
func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func TestWarmRestart(t *testing.T) {
	onFakeClock(t, "has a change within five seconds of it", func(t *testing.T) {
		dir := t.TempDir()
		start(t, setup{dir: dir}).register(master("a", time.Minute))
		advance(5 * time.Second)
		r := start(t, setup{dir: copyOf(t, dir)})
		require.NoError(t, r.Lookup(messages.GetRoute{Topic: "t"}, &messages.Route{}, nil))
		advance(time.Minute - time.Nanosecond)
		require.Equal(t, []string{"a"}, r.addrs())
		advance(time.Nanosecond)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "has quiet routes after a long run", func(t *testing.T) {
		dir := t.TempDir()
		start(t, setup{dir: dir}).register(master("a", time.Hour))
		advance(15 * time.Minute)
		require.Equal(t, []string{"a"}, start(t, setup{dir: copyOf(t, dir)}).addrs())
	})

	onFakeClock(t, "drops what the master no longer declares", func(t *testing.T) {
		dir := t.TempDir()
		r, broker := start(t, setup{dir: dir}), master("a", time.Hour)
		r.register(broker)
		r.stop()
		r, broker.Topics[1].Name = start(t, setup{dir: dir}), "v"
		r.register(broker)
		advance(2*time.Minute - time.Nanosecond)
		require.Equal(t, 3, r.View().TopicCount())
		advance(time.Nanosecond)
		require.ErrorIs(t, r.Lookup(messages.GetRoute{Topic: "u"}, &messages.Route{}, nil), messages.ErrNoTopic)
	})

	onFakeClock(t, "counts a loop of failed starts and short runs as downtime", func(t *testing.T) {
		for _, run := range []time.Duration{0, 90 * time.Second} {
			dir := t.TempDir()
			r := start(t, setup{dir: dir})
			r.register(master("a", time.Hour))
			for range 10 {
				r.stop()
				advance(time.Minute)
				r = start(t, setup{dir: dir})
				require.Equal(t, []string{"a"}, r.addrs())
				advance(run)
			}
			r.stop()
			advance(time.Second)
			require.Empty(t, start(t, setup{dir: dir}).addrs())
		}
	})

	onFakeClock(t, "forgets a downtime once the brokers have been heard from", func(t *testing.T) {
		dir := t.TempDir()
		for i := range 3 {
			r := start(t, setup{dir: dir})
			require.Len(t, r.addrs(), min(i, 1))
			r.register(master("a", time.Hour))
			r.stop()
			advance(9 * time.Minute)
		}
	})

	onFakeClock(t, "has quiet routes after a crash, however short their maximum age", func(t *testing.T) {
		s := setup{dir: t.TempDir(), settings: func(s *messages.Settings) { s.RouteSnapshotMaxAgeSeconds = 1 }}
		start(t, s).register(master("a", time.Hour))
		advance(47*time.Second + 950*time.Millisecond)
		s.dir = copyOf(t, s.dir)
		advance(900 * time.Millisecond)
		require.Equal(t, []string{"a"}, start(t, s).addrs())
	})

	onFakeClock(t, "waits for service only if the routes were saved during that wait", func(t *testing.T) {
		s := setup{dir: t.TempDir(), settings: func(s *messages.Settings) { s.NeedWaitForService = true }}
		r := start(t, s)
		r.register(master("a", time.Hour))
		for range 2 {
			r.stop()
			r = start(t, s)
			require.Equal(t, []string{"a"}, r.addrs())
			require.ErrorContains(t, r.Ready(), "not ready")
		}
		advance(50 * time.Second) // The end of the wait is saved like a change.
		crashed := s
		crashed.dir = copyOf(t, s.dir)
		r.stop()
		for _, s := range []setup{s, crashed} {
			r = start(t, s)
			require.NoError(t, r.Lookup(messages.GetRoute{Topic: "t"}, &messages.Route{}, nil))
			r.stop()
			require.NoError(t, start(t, s).Ready(), "a warm server's short run has made its routes cold")
		}
	})

	onFakeClock(t, "logs a restored wipe, its end, and a stale master", func(t *testing.T) {
		dir := t.TempDir()
		r, broker := start(t, setup{dir: dir}), master("a", time.Hour)
		r.register(broker)
		r.register(master("b", time.Hour))
		_, err := r.WipeWritePerm(t.Context(), "a")
		require.NoError(t, err)
		r.stop()
		r = start(t, setup{dir: dir})
		require.Equal(t, map[string]any{"group": "a", "topics": int64(2)},
			r.onlyLine("restored a wiped write permission"))
		r.register(broker)
		require.Zero(t, r.logged("ended a wipe"))
		broker.Version.StateVersion++
		r.register(broker)
		require.Equal(t, map[string]any{"group": "a", "addr": "a", "topics": int64(2)}, r.onlyLine("ended a wipe"))

		broker.Addr, broker.Version.StateVersion = "deposed", 0
		r.register(broker)
		require.Subset(t, r.onlyLine("as stale"), map[string]any{"addr": "deposed", "holder": "a"})
	})

	for name, spoil := range map[string]func(t *testing.T, path string){
		"damaged": func(t *testing.T, path string) { require.NoError(t, os.Truncate(path, 40)) },
		"old":     func(*testing.T, string) { advance(10*time.Minute + time.Second) },
	} {
		onFakeClock(t, "sets aside a snapshot that is "+name, func(t *testing.T) {
			dir := t.TempDir()
			r := start(t, setup{dir: dir})
			r.register(master("a", time.Hour))
			r.stop()
			spoil(t, filepath.Join(dir, "routes.snapshot"))
			r = start(t, setup{dir: dir})
			require.Empty(t, r.addrs())
			require.Equal(t, 1, r.logged("starting without saved routes"))
			require.FileExists(t, filepath.Join(dir, "routes.snapshot.unused"))
		})
	}

	onFakeClock(t, "does not stop the service when it cannot write", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "routes.snapshot.tmp", "in-the-way"), 0o750))
		r := start(t, setup{dir: dir})
		r.register(master("a", time.Hour))
		advance(time.Minute)
		require.Equal(t, []string{"a"}, r.addrs())
		require.Positive(t, r.Stats().RouteSnapshots.Failures)
		require.Equal(t, 1, r.logged("cannot save the routes"))
	})
}

// Every later release must open testdata/format-1 as it is. Never rewrite it.
func TestFormat1KeepsOpening(t *testing.T) {
	for _, name := range []string{"kvConfig.json", "kv-a.json"} {
		t.Run(name, func(t *testing.T) { openFormat1(t, filepath.Join(copyOf(t, "testdata/format-1"), name)) })
	}
}

func openFormat1(t *testing.T, kvConfigPath string) {
	r := start(t, setup{settings: func(s *messages.Settings) {
		s.KVConfigPath = kvConfigPath
		s.RouteSnapshotMaxAgeSeconds, s.OrderMessageEnable = 1<<31-1, true
	}})
	values, err := r.ListKV(t.Context(), "app")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"empty": "", "颜色": "蓝\n"}, values)
	names, err := r.ListNamespaces(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{messages.OrderNamespace, "app", "emptied"}, names)

	version := messages.DataVersion{Counter: 7, StateVersion: 2, Timestamp: 1700000000000}
	require.Equal(t, []messages.Broker{
		{
			Cluster: "c", Group: "a", Addr: "127.0.0.1:1", HAAddr: "127.0.0.1:2", Version: version, Timeout: time.Hour,
			Provisional: true,
		},
		{
			Cluster: "c", Group: "a", ID: 1, Addr: "127.0.0.1:3", HAAddr: "127.0.0.1:2", Version: version,
			Timeout: time.Hour, Provisional: true,
		},
	}, r.View().Brokers())
	route, err := r.GetRoute(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, &messages.Route{
		Groups: []messages.Group{{Name: "a", Cluster: "c", Zone: "east", ActingMaster: true, Members: []messages.Member{
			{Addr: "127.0.0.1:1", FilterServers: []string{"127.0.0.1:4"}},
			{ID: 1, Addr: "127.0.0.1:3", FilterServers: []string{"127.0.0.1:4"}},
		}}},
		Queues: []messages.Queue{{Group: "a", ReadQueues: 4, WriteQueues: 8, Perm: 4, SysFlag: 1}},
		Mappings: []messages.Mapping{
			{
				Topic: "t", Group: "a", Scope: "s", Epoch: 3, TotalQueues: 2, Dirty: true,
				Queues: []messages.QueueID{{Logical: 1, Physical: 5}},
			},
		},
		Ordered: true, OrderConf: "a:4",
	}, route)
	require.Equal(t, 2, r.View().TopicCount())
}

func TestAWriteThatCannotBeStoredIsNotServed(t *testing.T) {
	dir := t.TempDir()
	r := start(t, setup{dir: dir})
	require.NoError(t, r.PutKV(t.Context(), "n", "k", "first-secret"))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "kv.snapshot.tmp", "in-the-way"), 0o750))
	require.ErrorIs(t, r.PutKV(t.Context(), "n", "k", "second-secret"), messages.ErrFailed)
	for _, server := range []*rig{r, start(t, setup{dir: copyOf(t, dir)})} {
		value, err := server.GetKV(t.Context(), "n", "k")
		require.NoError(t, err)
		require.Equal(t, "first-secret", value)
	}
	require.Equal(t, 1, r.logged("put KV"))
	require.NotContains(t, fmt.Sprint(r.logs.All()), "secret")
}

func TestADeletedFolderLosesNoAcknowledgedWrite(t *testing.T) {
	for name, then := range map[string]func(*rig){
		"a write":        func(r *rig) { require.NoError(r.t, r.PutKV(r.t.Context(), "n", "l", "w")) },
		"the same write": func(r *rig) { require.NoError(r.t, r.PutKV(r.t.Context(), "n", "k", "v")) },
		"two seconds":    func(*rig) { advance(2 * time.Second) },
		"a stop":         (*rig).stop,
	} {
		onFakeClock(t, "followed by "+name, func(t *testing.T) {
			dir := t.TempDir()
			r := start(t, setup{dir: dir})
			require.NoError(t, r.PutKV(t.Context(), "n", "k", "v"))
			require.NoError(t, os.RemoveAll(dir))
			then(r)
			kv, err := persistence.ReadKV(filepath.Join(dir, "kvConfig.json"))
			require.NoError(t, err)
			require.Equal(t, "v", kv["n"]["k"])
		})
	}
}

func TestAFolderThatIsInUse(t *testing.T) {
	onFakeClock(t, "is read, if the host allows that", func(t *testing.T) {
		dir := t.TempDir()
		first := start(t, setup{dir: dir})
		require.NoError(t, first.PutKV(t.Context(), "n", "k", "v"))
		first.register(master("a", time.Hour))
		advance(5 * time.Second)
		_, err := actors.Spawn(newSystem().Root, actors.Config{Settings: first.Settings()})
		require.ErrorIs(t, err, persistence.ErrInUse)

		other := setup{dir: dir, allowReadOnly: true, settings: func(s *messages.Settings) { s.ListenPort++ }}
		second := start(t, other)
		require.Equal(t, []bool{false, true}, []bool{first.Stats().ReadOnly, second.Stats().ReadOnly})
		for _, value := range []string{"v", "w"} {
			require.ErrorContains(t, second.PutKV(t.Context(), "n", "k", value), "in use by another namesrv")
		}
		value, err := second.GetKV(t.Context(), "n", "k")
		require.NoError(t, err)
		require.Equal(t, "v", value)
		second.register(master("b", time.Hour))
		require.Equal(t, []string{"b"}, second.addrs())

		first.stop()
		second.stop()
		second = start(t, other) // Now it has the lock, and each still gets its own routes.
		require.Equal(t, []string{"b"}, second.addrs())
		second.stop()
		require.Equal(t, []string{"a"}, start(t, setup{dir: dir}).addrs())
	})

	onFakeClock(t, "is waited for while its server stops", func(t *testing.T) {
		dir := t.TempDir()
		time.AfterFunc(2*time.Second, start(t, setup{dir: dir}).stop)
		require.NoError(t, start(t, setup{dir: dir, allowReadOnly: true}).PutKV(t.Context(), "n", "k", "v"))
	})
}

func TestLimitsNameTheirSetting(t *testing.T) {
	r := start(t, setup{settings: func(s *messages.Settings) {
		s.MaxNameBytes, s.MaxKVValueBytes, s.MaxKVBytes = 8, 16, 30
	}})
	require.NoError(t, r.PutKV(t.Context(), "n", "k", strings.Repeat("v", 16)))
	require.ErrorContains(t, r.PutKV(t.Context(), "n", "k", strings.Repeat("v", 17)), "maxKvValueBytes")
	require.ErrorContains(t, r.PutKV(t.Context(), "n", "l", strings.Repeat("v", 16)), "maxKvBytes")
	require.ErrorContains(t, r.PutKV(t.Context(), "n", "123456789", ""), "maxNameBytes")
	_, err := r.RegisterBroker(t.Context(), master("123456789", 0))
	require.ErrorContains(t, err, "maxNameBytes")
	require.Empty(t, r.addrs())
}

func TestUpdateSettingsRewritesOnlyItsLines(t *testing.T) {
	file := filepath.Join(t.TempDir(), "namesrv.properties")
	require.NoError(t, os.WriteFile(file, []byte("# ours\r\nsupportActingMaster : false\r\nlistenPort=1\r\n"), 0o600))
	core, logs := observer.New(zap.WarnLevel)
	settings := messages.DefaultSettings()
	overrides := []messages.Assignment{{Key: "listenPort"}, {Key: "enableAllTopicList"}}
	settings.Origin = &messages.SettingsOrigin{File: file, Overrides: overrides}
	ns, err := actors.Spawn(newSystem().Root, actors.Config{Settings: settings, Logger: zap.New(core)})
	require.NoError(t, err)
	defer func() { require.NoError(t, ns.Stop(t.Context())) }()

	_, err = ns.UpdateSettings(t.Context(), map[string]string{"enableTopicList": "false", "kvConfigPath": "/elsewhere"})
	require.ErrorIs(t, err, messages.ErrDenied)
	reply, err := ns.UpdateSettings(t.Context(), map[string]string{
		"supportActingMaster": "TRUE", "orderMessageEnable": "true",
	})
	require.NoError(t, err)
	require.Empty(t, reply.Note)

	require.NoError(t, os.Chmod(file, 0o400))
	reply, err = ns.UpdateSettings(t.Context(), map[string]string{"waitSecondsForService": "3"})
	require.NoError(t, err)
	require.Contains(t, reply.Note, "until restart")
	require.Equal(t, 3, ns.Settings().WaitSecondsForService)
	require.True(t, ns.Settings().EnableTopicList)
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, "# ours\r\nsupportActingMaster=true\r\nlistenPort=1\r\norderMessageEnable=true\r\n",
		string(content))

	require.NoError(t, os.Chmod(file, 0o600))
	reply, err = ns.UpdateSettings(t.Context(), map[string]string{"enableAllTopicList": "false"})
	require.NoError(t, err)
	require.Contains(t, reply.Note, "also set by a flag or a variable")
	require.Equal(t, 2, logs.FilterMessageSnippet("holds until restart").Len())
}
