//go:build !race

// Each start of protoactor's remote writes gRPC's global logger, so two in one
// process are a data race. The command's tests run the gateway under the detector.

package gateway

import (
	"io"
	"iter"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

const patience = time.Minute

type rig struct {
	*Gateway
	ns     *namesrvtest.Server
	system *actor.ActorSystem // It is the caller's.
	remote *remote.Remote
	api    messages.API
}

func start(t *testing.T, configure ...func(*messages.Settings)) *rig {
	t.Helper()
	r := &rig{ns: namesrvtest.Start(t, configure...)}
	var err error
	r.Gateway, err = Listen("127.0.0.1:0", r.ns.NameServer, nil)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	r.system = quietSystem()
	r.remote, err = startRemote(r.system, "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { r.remote.Shutdown(false) })
	r.api = Dial(r.system, r.Addr())
	return r
}

// spawn starts an actor in the caller's system that sends requests, and passes on what it gets.
func (r *rig) spawn(t *testing.T, requests ...messages.Request) (*actor.PID, <-chan messages.Message) {
	t.Helper()
	received := make(chan messages.Message, 100)
	pid := r.system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if value, ok := ctx.Message().(*wrapperspb.BytesValue); ok {
			message, _ := Decode(value)
			received <- message
		}
	}))
	for _, request := range requests {
		value, err := Encode(request)
		require.NoError(t, err)
		r.system.Root.RequestWithCustomSender(PID(r.Addr()), value, pid)
	}
	return pid, received
}

func TestRequestsGetTheSameRepliesAsInProcess(t *testing.T) {
	r := start(t)
	_, err := r.api.RegisterBroker(t.Context(), broker("a"))
	require.NoError(t, err)
	require.NoError(t, r.api.PutKV(t.Context(), "n", "k", "v"))
	for _, request := range []messages.Request{
		&messages.GetRoute{Topic: "t"}, &messages.GetRoute{Topic: "unknown"}, &messages.GetClusters{},
		&messages.ListKV{Namespace: "n"}, &messages.GetSettings{}, &messages.QueryDataVersion{Cluster: "c", Addr: "a"},
	} {
		want, wantErr := r.ns.Ask(t.Context(), request)
		got, err := Dial(r.system, strings.Replace(r.Addr(), "127.0.0.1", "localhost", 1)).Ask(t.Context(), request)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	}
	_, err = r.api.Ask(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers})
	require.ErrorContains(t, err, "needs an actor")
}

func TestARemoteActorOwnsItsBrokersAndWatches(t *testing.T) {
	r := start(t)
	_, events := r.spawn(t, &messages.Watch{Subject: messages.SubjectBrokers})
	require.Equal(t, messages.EventState, (<-events).(*messages.Event).Kind)
	owner, _ := r.spawn(t, broker("a"))
	require.Equal(t, "a", (<-events).(*messages.Event).Brokers[0].Addr)
	_, err := r.api.GetClusters(t.Context()) // By now the caller's system has seen that we watch its actor.
	require.NoError(t, err)
	r.system.Root.Stop(owner)
	require.Equal(t, messages.ReasonDisconnected, (<-events).(*messages.Event).Departed[0].Reason)

	r.remote.Shutdown(false)
	require.Eventually(t, func() bool { return r.ns.Stats().Watches == 0 }, patience, time.Millisecond,
		"the watch outlived its process")
}

func TestWithAnAccessFileItOnlyReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte("anonymous=admin"), 0o600))
	r := start(t, func(s *messages.Settings) { s.AccessFile = path })
	require.ErrorIs(t, r.api.PutKV(t.Context(), "n", "k", "v"), messages.ErrDenied)
	_, err := r.api.GetKV(t.Context(), "n", "k")
	require.ErrorIs(t, err, messages.ErrNotFound)
}

func TestACallerIsJudgedByTheAddressOfItsConnection(t *testing.T) {
	r := start(t, func(s *messages.Settings) { s.TrustedNetworks = "private" })
	_, err := r.api.GetRoute(t.Context(), "t")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	require.ErrorContains(t, r.api.PutKV(t.Context(), "n", "k", "v"), "trustedNetworks=private,127.0.0.1")
}

func TestAPortInUseIsAnError(t *testing.T) {
	r := start(t)
	_, err := Listen(r.Addr(), r.ns.NameServer, nil)
	require.ErrorContains(t, err, "in use")
}

func TestBadMessagesHarmNothing(t *testing.T) {
	r := start(t)
	for _, garbage := range []string{
		"", "\xc1", "\x81\xa4type\xa1x", "\x82\xa4type\xb3namesrv.v1.GetRoute\xa4body\x01",
	} {
		reply, err := r.system.Root.RequestFuture(PID(r.Addr()), wrapperspb.Bytes([]byte(garbage)), patience).Result()
		require.NoError(t, err)
		message, err := Decode(reply.(*wrapperspb.BytesValue))
		require.NoError(t, err)
		require.IsType(t, &messages.Error{}, message)
	}
	for _, id := range []string{actorName, "EndpointSupervisor", "activator", r.ns.PID().GetId()} {
		target := actor.NewPID(r.Addr(), id)
		r.system.Root.Stop(target)
		r.system.Root.Poison(target)
		r.system.Root.Send(target, wrapperspb.String("hello"))
	}
	sendBadBatches(t, r)
	require.NoError(t, r.api.PutKV(t.Context(), "n", "k", "v"))
}

func sendBadBatches(t *testing.T, r *rig) {
	t.Helper()
	connection, err := grpc.NewClient(r.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	_, err = remote.NewRemotingClient(connection).ListProcesses(t.Context(), &remote.ListProcessesRequest{})
	require.Equal(t, codes.Unimplemented, status.Code(err))

	value, err := Encode(&messages.PutKV{Namespace: "batch", Key: "k"})
	require.NoError(t, err)
	data, err := proto.Marshal(value)
	require.NoError(t, err)
	stream, err := remote.NewRemotingClient(connection).Receive(t.Context())
	require.NoError(t, err)
	batch := &remote.MessageBatch{
		TypeNames: []string{"google.protobuf.BytesValue", "no.Such", "actor.Terminated"},
		Targets:   []*actor.PID{PID(r.Addr())},
		Senders: []*actor.PID{
			actor.NewPID(r.Addr(), "EndpointSupervisor"), actor.NewPID("127.0.0.1:1", "unreachable"),
		},
		Envelopes: []*remote.MessageEnvelope{
			{TypeId: 1}, {TypeId: 2}, {TypeId: 9}, {TypeId: -1}, {Target: 9},
			{Sender: 9}, {Sender: -1}, {SerializerId: 9}, {Sender: 1}, {Sender: 2},
			{MessageData: data},
		},
	}
	message := &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch}}
	require.NoError(t, stream.Send(message))
	require.Eventually(t, func() bool {
		_, err := r.ns.GetKV(t.Context(), "batch", "k")
		return err == nil
	}, patience, time.Millisecond, "the good message after the bad ones was lost")
}

func TestRepliesThatAreReadMakeRoomForMore(t *testing.T) {
	r := start(t, func(s *messages.Settings) { s.MaxBufferedBytes, s.StallTimeoutSeconds = 1<<20, 3600 })
	value := strings.Repeat("v", 100<<10)
	for range 20 {
		require.NoError(t, r.api.PutKV(t.Context(), "n", "k", value))
		got, err := r.api.GetKV(t.Context(), "n", "k")
		require.NoError(t, err)
		require.Len(t, got, len(value))
	}
}

func TestMaxGatewayConnections(t *testing.T) {
	r := start(t, func(s *messages.Settings) { s.MaxGatewayConnections = 1 })
	require.NoError(t, r.api.Heartbeat(t.Context(), &messages.Heartbeat{}))
	second, err := net.Dial("tcp", r.Addr())
	require.NoError(t, err)
	defer second.Close()
	greeting, err := io.ReadAll(second)
	require.NoError(t, err)
	require.Empty(t, greeting)
}

func TestASystemThatFloodsIsHeldBackAndNotRefused(t *testing.T) {
	const count = 2 * maxInFlight
	r := start(t)
	_, replies := r.spawn(t, slices.Repeat([]messages.Request{&messages.GetClusters{}}, count)...)
	for range count {
		require.IsType(t, &messages.Clusters{}, <-replies)
	}
}

func TestASilentConnectionDoesNotHoldUpClose(t *testing.T) {
	r := start(t, func(s *messages.Settings) { s.StallTimeoutSeconds = 3600 })
	silent, err := net.Dial("tcp", r.Addr())
	require.NoError(t, err)
	defer silent.Close()
	_, err = silent.Read(make([]byte, 1)) // The handshake has begun.
	require.NoError(t, err)
	r.Close()
}

func TestRepliesComeFromTheAddressThatWasDialled(t *testing.T) {
	r := start(t)
	dialled, got := PID(strings.Replace(r.Addr(), "127.0.0.1", "localhost", 1)), make(chan any, 2)
	caller, _ := r.system.ProcessRegistry.Add(recorder(got), "caller")
	value, err := Encode(broker("b"))
	require.NoError(t, err)
	r.system.Root.Send(dialled, &actor.MessageEnvelope{
		Header: map[string]string{"trace": "7"}, Message: value, Sender: caller,
	})
	watcher := (<-got).(*actor.Watch).GetWatcher()
	reply := (<-got).(*actor.MessageEnvelope)
	require.True(t, dialled.Equal(watcher), watcher)
	require.True(t, dialled.Equal(reply.Sender), reply.Sender)
	require.Equal(t, map[string]string{"trace": "7"}, reply.Header.ToMap())

	process, _ := r.system.ProcessRegistry.Get(watcher)
	process.SendSystemMessage(watcher, &actor.Terminated{Who: caller})
	require.Eventually(t, func() bool { return len(r.ns.View().Brokers()) == 0 }, patience, time.Millisecond)
}

func TestAnEqualWatchReplacesTheEarlierOne(t *testing.T) {
	r := start(t)
	_, events := r.spawn(t, slices.Repeat([]messages.Request{&messages.Watch{Subject: messages.SubjectBrokers}}, 6)...)
	for range 6 {
		require.IsType(t, &messages.Event{}, <-events)
	}
	require.Equal(t, 1, r.ns.Stats().Watches)
}

func TestTheGatewayFollowsAStopAndAWatchOutlastsIt(t *testing.T) {
	r, brokers := start(t), &messages.Watch{Subject: messages.SubjectBrokers}
	_, told := r.spawn(t, brokers)
	<-told
	next, stop := iter.Pull2(r.api.Watch(t.Context(), brokers))
	defer stop()
	nextKind := func() messages.EventKind {
		event, err, _ := next()
		require.NoError(t, err)
		return event.Kind
	}
	require.Equal(t, messages.EventState, nextKind())

	require.NoError(t, r.ns.Stop(t.Context()))
	require.ErrorIs(t, (<-told).(error), messages.ErrStopped)
	require.Equal(t, messages.EventLagged, nextKind())
	_, err := Listen("127.0.0.1:0", r.ns.NameServer, nil)
	require.ErrorIs(t, err, messages.ErrStopped)

	successor := namesrvtest.Start(t)
	require.Eventually(t, func() bool {
		g, err := Listen(r.Addr(), successor.NameServer, nil)
		if err == nil {
			t.Cleanup(g.Close)
		}
		return err == nil
	}, patience, 10*time.Millisecond, "the gateway kept its port")
	require.Equal(t, messages.EventState, nextKind())
	stop()
	require.Eventually(t, func() bool { return successor.Stats().Watches == 0 }, patience, time.Millisecond)
}

func TestPropsServeOnTheHostsOwnRemote(t *testing.T) {
	r, host := start(t), quietSystem()
	endpoint := remote.NewRemote(host, remote.Configure("127.0.0.1", 0))
	endpoint.Start()
	defer endpoint.Shutdown(false)
	_, err := host.Root.SpawnNamed(Props(r.ns.NameServer, nil), "namesrv")
	require.NoError(t, err)
	api := Dial(r.system, host.Address())
	for event, err := range api.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"}) {
		require.NoError(t, err)
		if event.Values["k"] == "v" {
			break
		}
		require.NoError(t, api.PutKV(t.Context(), "n", "k", "v"))
	}
	require.Eventually(t, func() bool { return r.ns.Stats().Watches == 0 }, patience, time.Millisecond)
}
