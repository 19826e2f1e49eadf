package actors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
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
	r := start(t, setup{dir: copyOf(t, "testdata/format-1"), settings: func(s *messages.Settings) {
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
		{Cluster: "c", Group: "a", Addr: "127.0.0.1:1", HAAddr: "127.0.0.1:2", Version: version, Timeout: time.Hour, Provisional: true},
		{Cluster: "c", Group: "a", ID: 1, Addr: "127.0.0.1:3", HAAddr: "127.0.0.1:2", Version: version, Timeout: time.Hour, Provisional: true},
	}, r.View().Brokers())
	route, err := r.GetRoute(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, &messages.Route{
		Groups: []messages.Group{{Name: "a", Cluster: "c", Zone: "east", ActingMaster: true, Members: []messages.Member{
			{Addr: "127.0.0.1:1", FilterServers: []string{"127.0.0.1:4"}}, {ID: 1, Addr: "127.0.0.1:3", FilterServers: []string{"127.0.0.1:4"}},
		}}},
		Queues:   []messages.Queue{{Group: "a", ReadQueues: 4, WriteQueues: 8, Perm: 4, SysFlag: 1}},
		Mappings: []messages.Mapping{{Topic: "t", Group: "a", Scope: "s", Epoch: 3, TotalQueues: 2, Dirty: true, Queues: []messages.QueueID{{Logical: 1, Physical: 5}}}},
		Ordered:  true, OrderConf: "a:4",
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

func TestLimitsNameTheirSetting(t *testing.T) {
	r := start(t, setup{settings: func(s *messages.Settings) { s.MaxNameBytes, s.MaxKVValueBytes, s.MaxKVBytes = 8, 16, 30 }})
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
	ns, err := actors.Spawn(newSystem().Root, actors.Config{SettingsFile: file})
	require.NoError(t, err)
	defer func() { require.NoError(t, ns.Stop(t.Context())) }()

	_, err = ns.UpdateSettings(t.Context(), map[string]string{"enableTopicList": "false", "kvConfigPath": "/elsewhere"})
	require.ErrorIs(t, err, messages.ErrDenied)
	reply, err := ns.UpdateSettings(t.Context(), map[string]string{"supportActingMaster": "TRUE", "orderMessageEnable": "true"})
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
	require.Equal(t, "# ours\r\nsupportActingMaster=true\r\nlistenPort=1\r\norderMessageEnable=true\r\n", string(content))
}
