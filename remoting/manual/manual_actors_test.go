package manual_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestAServerSpawnedByNameStopsWithItsParent(t *testing.T) {
	system := newSystem(t)
	servers := make(chan *actors.NameServer, 1)
	spawned := func(ns *actors.NameServer) { servers <- ns }
	failures := make(chan error, 1)
	parent := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if _, isStart := ctx.Message().(*actor.Started); isStart {
			_, err := ctx.SpawnNamed(actors.Props(actors.Config{}, spawned), "namesrv")
			failures <- err
		}
	}))
	require.NoError(t, receive(t, failures))
	ns := receive(t, servers)
	require.Equal(t, parent.Id+"/namesrv", ns.PID().Id)
	require.NoError(t, ns.Healthy(t.Context()))
	require.NoError(t, ns.Ping(t.Context()))

	system.Root.Stop(parent)
	await(t, "the stop", func() bool { return errors.Is(ns.Healthy(t.Context()), actors.ErrStopped) })
}

func TestOneServerAtATimeWritesToADataFolder(t *testing.T) {
	ctx, system := t.Context(), newSystem(t)
	settings := messages.DefaultSettings()
	settings.KVConfigPath = filepath.Join(t.TempDir(), "kvConfig.json")
	config := actors.Config{Settings: settings}
	ns := spawn(t, system, config)
	require.NoError(t, ns.PutKV(ctx, "features", "retries", "3"))
	require.NoError(t, actors.Check(config))

	_, err := actors.Spawn(system.Root, config)
	require.Error(t, err)
	reader := spawn(t, system, actors.Config{Settings: settings, AllowReadOnly: true})
	require.Error(t, reader.PutKV(ctx, "features", "retries", "4"))

	require.NoError(t, ns.Stop(ctx))
	value, err := spawn(t, system, config).GetKV(ctx, "features", "retries")
	require.NoError(t, err)
	require.Equal(t, "3", value)
}

func TestCheckFindsADamagedFile(t *testing.T) {
	settings := messages.DefaultSettings()
	settings.KVConfigPath = filepath.Join(t.TempDir(), "kvConfig.json")
	require.NoError(t, os.WriteFile(settings.KVConfigPath, []byte("{damaged"), 0o600))
	require.ErrorContains(t, actors.Check(actors.Config{Settings: settings}), "kvConfig.json")
}

func TestAChangeOfALiveSettingIsSavedToTheHostsFile(t *testing.T) {
	file := writeFile(t, "")
	ns := spawn(t, newSystem(t), actors.Config{SaveSettingsTo: file})
	_, err := ns.UpdateSettings(t.Context(), map[string]string{"orderMessageEnable": "true"})
	require.NoError(t, err)
	require.Contains(t, read(t, file), "orderMessageEnable=true")
}

func TestAHostsLoggerFollowsTheLiveLevel(t *testing.T) {
	level := zap.NewAtomicLevelAt(zap.InfoLevel)
	core, logs := observer.New(&level)
	ns := spawn(t, newSystem(t), actors.Config{Logger: zap.New(core), LogLevel: &level})
	addBroker(t, ns)
	await(t, "a line in the log", func() bool { return logs.Len() > 0 })

	_, err := ns.UpdateSettings(t.Context(), map[string]string{"logLevel": "error"})
	require.NoError(t, err)
	await(t, "the new level", func() bool { return level.Level() == zap.ErrorLevel })
}

func TestAnActorGetsARouteOrAnError(t *testing.T) {
	system := newSystem(t)
	ns := spawn(t, system, actors.Config{})
	answers := make(chan string, 1)
	asker := actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Request(ns.PID(), &messages.GetRoute{Topic: "orders"})
		case *messages.Route:
			answers <- message.Groups[0].Members[0].Addr
		case *messages.Error:
			if errors.Is(message, messages.ErrNoTopic) {
				answers <- "no topic"
			}
		}
	})
	system.Root.Spawn(asker)
	require.Equal(t, "no topic", receive(t, answers))
	addBroker(t, ns)
	system.Root.Spawn(asker)
	require.Equal(t, brokerAddr, receive(t, answers))
}

func TestOtherCodeCallsMethods(t *testing.T) {
	ns := spawn(t, newSystem(t), actors.Config{})
	addBroker(t, ns)
	route, err := ns.GetRoute(t.Context(), "orders")
	require.NoError(t, err)
	require.Equal(t, brokerAddr, route.Groups[0].Members[0].Addr)

	var reused messages.Route
	require.NoError(t, ns.Lookup(messages.GetRoute{Topic: "orders"}, &reused, nil))
	require.Equal(t, route.Queues, reused.Queues)
	require.ErrorIs(t, ns.Lookup(messages.GetRoute{Topic: "unknown"}, &reused, nil), messages.ErrNoTopic)
}

// hostActor is an actor that a test speaks for.
type hostActor struct {
	system  *actor.ActorSystem
	pid     *actor.PID
	server  *actor.PID
	replies chan messages.Reply
}

func newHostActor(system *actor.ActorSystem, ns *actors.NameServer) *hostActor {
	a := &hostActor{system: system, server: ns.PID(), replies: make(chan messages.Reply, 16)}
	a.pid = system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if reply, isReply := ctx.Message().(messages.Reply); isReply {
			a.replies <- reply
		}
	}))
	return a
}

func (a *hostActor) send(request messages.Request) {
	a.system.Root.RequestWithCustomSender(a.server, request, a.pid)
}

func next[T messages.Reply](t *testing.T, replies <-chan messages.Reply) T {
	t.Helper()
	reply := receive(t, replies)
	require.IsType(t, *new(T), reply)
	return reply.(T)
}

func TestAWatcherSeesABrokerComeAndGoWithItsActor(t *testing.T) {
	system := newSystem(t)
	ns := spawn(t, system, actors.Config{})
	watcher, owner := newHostActor(system, ns), newHostActor(system, ns)
	watcher.send(&messages.Watch{Subject: messages.SubjectBrokers})
	state := next[*messages.Event](t, watcher.replies)
	require.Equal(t, messages.EventState, state.Kind)
	watcher.send(state.Ack())

	owner.send(broker())
	owner.send(&messages.Heartbeat{Cluster: "c", Group: "broker-a", Addr: brokerAddr})
	next[*messages.Registered](t, owner.replies)
	next[*messages.Done](t, owner.replies)
	joined := next[*messages.Event](t, watcher.replies)
	require.Equal(t, messages.EventChange, joined.Kind)
	require.Equal(t, state.Revision, joined.Previous)
	require.Greater(t, joined.Revision, state.Revision)

	system.Root.Stop(owner.pid)
	left := next[*messages.Event](t, watcher.replies)
	require.Equal(t, brokerAddr, left.Departed[0].Broker.Addr)

	watcher.send(&messages.Unwatch{Watch: state.Watch})
	next[*messages.Done](t, watcher.replies)
}

func TestALazyWatchYieldsOneRouteAtATime(t *testing.T) {
	ns := spawn(t, newSystem(t), actors.Config{})
	addBroker(t, ns)
	session := ns.Connect(actors.Peer{LazyRoutes: true})
	defer session.Close()
	replies := make(chan messages.Reply, 16)
	session.Submit(&messages.Watch{Subject: messages.SubjectTopics}, func(reply messages.Reply) { replies <- reply })

	var topics []string
	for shared := range next[*routing.LazyEvent](t, replies).EachRoute() {
		require.Equal(t, brokerAddr, shared.Route.Groups[0].Members[0].Addr)
		topics = append(topics, shared.Topics...)
	}
	require.ElementsMatch(t, []string{"orders", "payments"}, topics)
}
