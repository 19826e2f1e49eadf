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
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

const patience = time.Minute

// callerSystem is started before any test. Each start of protoactor's remote writes gRPC's global logger, so
// a later one is a data race, and the tests that need it are left out under the detector.
var callerSystem *actor.ActorSystem

func TestMain(m *testing.M) {
	callerSystem = quietSystem()
	remote.NewRemote(callerSystem, remote.Configure("127.0.0.1", 0)).Start()
	m.Run()
}

type rig struct {
	*Gateway
	ns     *namesrvtest.Server
	system *actor.ActorSystem // It is the caller's.
	target *actor.PID
	api    messages.API
}

func start(t *testing.T, configure ...func(*messages.Settings)) *rig {
	t.Helper()
	r := &rig{ns: namesrvtest.Start(t, configure...)}
	var err error
	r.Gateway, err = Listen("127.0.0.1:0", r.ns.NameServer, nil)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r.callFrom(callerSystem, r.Addr())
}

func (r rig) callFrom(system *actor.ActorSystem, address string) *rig {
	r.system, r.target, r.api = system, PID(address), Dial(system, address)
	return &r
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
		r.system.Root.RequestWithCustomSender(r.target, value, pid)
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
}

func TestAnActorThatHasStoppedAlreadyOwnsNothing(t *testing.T) {
	r := start(t)
	_, events := r.spawn(t, &messages.Watch{Subject: messages.SubjectBrokers})
	<-events
	value, err := Encode(broker("a"))
	require.NoError(t, err)
	r.system.Root.RequestWithCustomSender(r.target, value, r.system.NewLocalPID("stopped"))
	require.Len(t, (<-events).(*messages.Event).Brokers, 1)
	require.Equal(t, messages.ReasonDisconnected, (<-events).(*messages.Event).Departed[0].Reason)
}

func TestAnActorOwnsTheBrokerThatItReportsToTheController(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := start(t, func(s *messages.Settings) {
		s.EnableControllerInNamesrv, s.ControllerStorePath = true, t.TempDir()
		s.ControllerDLegerPeers, s.ControllerDLegerSelfID = "n0-"+listener.Addr().String(), "n0"
	})
	_, err = remoting.ServeController(listener, r.ns.NameServer, nil)
	require.NoError(t, err)
	heard := func() int { return len(r.ns.Query(&messages.ListHeard{}).(*messages.Heard).Brokers) }

	heartbeat := &messages.ControllerHeartbeat{Cluster: "c", Group: "g", Addr: "127.0.0.1:1", ID: 1, Timeout: time.Hour}
	owner, replies := r.spawn(t, heartbeat)
	require.IsType(t, &messages.Done{}, <-replies)
	require.NoError(t, r.api.Heartbeat(t.Context(), &messages.Heartbeat{})) // The gateway is done with the first.
	require.Equal(t, 1, heard())
	require.Equal(t, 1, r.ns.Stats().Channels)

	r.system.Root.Stop(owner)
	require.Eventually(t, func() bool { return heard()+r.ns.Stats().Channels == 0 }, patience, time.Millisecond)

	// A call of Dial owns nothing, so its broker is heard until its timeout.
	for range 2 {
		_, err = r.api.Ask(t.Context(), heartbeat)
		require.NoError(t, err)
	}
	require.NoError(t, r.api.Heartbeat(t.Context(), &messages.Heartbeat{}))
	require.Equal(t, 1, heard())
	require.Zero(t, r.ns.Stats().Channels)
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
	stream, err := openStream(t.Context(), connection)
	require.NoError(t, err)
	batch := &remote.MessageBatch{
		TypeNames: []string{"google.protobuf.BytesValue", "no.Such", "actor.Terminated"},
		Senders: []*actor.PID{
			actor.NewPID(r.Addr(), actorName), actor.NewPID("127.0.0.1:1", "unreachable"),
		},
		Envelopes: []*remote.MessageEnvelope{
			{TypeId: 1}, {TypeId: 2}, {TypeId: 9}, {TypeId: -1}, {Target: 9},
			{Sender: 9}, {Sender: -1}, {SerializerId: 9}, {Sender: 1}, {Sender: 2},
			{MessageData: data},
		},
	}
	require.NoError(t, stream.SendMsg(toGateway(batch)))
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
	_, replies := r.spawn(t, &messages.Heartbeat{})
	require.IsType(t, &messages.Done{}, <-replies)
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
	defer r.system.ProcessRegistry.Remove(caller)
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

func TestCloseLeavesNothingRunningOnEitherSide(t *testing.T) {
	ns := namesrvtest.Start(t)
	before := goleak.IgnoreCurrent()
	g, err := Listen("127.0.0.1:0", ns.NameServer, nil)
	require.NoError(t, err)
	subscriptions := callerSystem.EventStream.Length()
	for range 3 {
		_, err = Dial(callerSystem, g.Addr()).GetClusters(t.Context())
		require.NoError(t, err)
	}
	require.LessOrEqual(t, callerSystem.EventStream.Length(), subscriptions+1, "the results of Dial share one endpoint")
	g.Close()
	require.NoError(t, ns.Stop(t.Context()))
	for deadline := time.Now().Add(patience); goleak.Find(before) != nil && time.Now().Before(deadline); {
		continue // protoactor keeps a goroutine for a second after a dead letter, and Find pauses by itself.
	}
	require.NoError(t, goleak.Find(before))
	_, isKept := callerSystem.ProcessRegistry.GetLocal(endpointPrefix + g.Addr())
	require.False(t, isKept)
}
