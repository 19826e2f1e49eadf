//go:build !race

// These tests start further remotes of protoactor, and each such start is a data race.

package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
)

func startSystem(t *testing.T, options ...remote.ConfigOption) *actor.ActorSystem {
	system := quietSystem()
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0, options...))
	endpoint.Start()
	t.Cleanup(func() { endpoint.Shutdown(false) })
	return system
}

// onHostsRemote returns a rig whose gateway is one from Props.
func (r *rig) onHostsRemote(t *testing.T) *rig {
	host := startSystem(t)
	pid, err := host.Root.SpawnNamed(Props(r.ns.NameServer, nil), actorName)
	require.NoError(t, err)
	t.Cleanup(func() { host.Root.Stop(pid) })
	return r.callFrom(r.system, host.Address())
}

// inBothPlaces runs a test with a gateway on its own port, and with one on a host's remote.
func inBothPlaces(t *testing.T, test func(*testing.T, *rig), configure ...func(*messages.Settings)) {
	t.Run("Listen", func(t *testing.T) { test(t, start(t, configure...)) })
	t.Run("Props", func(t *testing.T) { test(t, start(t, configure...).onHostsRemote(t)) })
}

func TestBrokersAndWatchesEndWithTheirProcess(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r = r.callFrom(startSystem(t), r.target.GetAddress())
		_, replies := r.spawn(t, broker("a"), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"})
		<-replies
		<-replies
		remote.GetRemote(r.system).Shutdown(false)
		hasEnded := func() bool { return r.ns.Stats().Watches+len(r.ns.View().Brokers()) == 0 }
		require.Eventually(t, hasEnded, patience, time.Millisecond)
	})
}

func TestAWatchOfDialEndsWithItsLoop(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		for event, err := range r.api.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"}) {
			require.NoError(t, err)
			if event.Values["k"] == "v" {
				break
			}
			require.NoError(t, r.api.PutKV(t.Context(), "n", "k", "v"))
		}
		require.Eventually(t, func() bool { return r.ns.Stats().Watches == 0 }, patience, time.Millisecond)
	})
}

func TestASystemThatCannotBeDialledBackIsToldSo(t *testing.T) {
	r, closed := start(t), start(t)
	closed.Close()
	system := startSystem(t, remote.WithAdvertisedHost(closed.Addr()))
	_, err := Dial(system, r.Addr()).GetClusters(withoutHurry(t))
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, "cannot reply to this system at "+closed.Addr())
}

// addFleet registers 200 groups. Each topic is on two of them, and has a route of its own.
func (r *rig) addFleet(t *testing.T, topics int) {
	const groups = 200
	lists := make([][]messages.TopicConfig, groups)
	for i := range topics {
		name, queues := fmt.Sprintf("orders-of-the-shop-number-%07d", i), int32(1+i/groups)
		topic := messages.TopicConfig{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: 6}
		lists[i%groups] = append(lists[i%groups], topic)
		lists[(i+1)%groups] = append(lists[(i+1)%groups], topic)
	}
	for i, list := range lists {
		_, err := r.ns.RegisterBroker(t.Context(), &messages.RegisterBroker{
			Cluster: "c", Group: fmt.Sprint("broker-", i), Addr: fmt.Sprint("127.0.0.1:", 10000+i), Topics: list,
		})
		require.NoError(t, err)
	}
}

func stateOf(t *testing.T, api messages.API) *messages.Event {
	for event, err := range api.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectTopics}) {
		require.NoError(t, err)
		return event
	}
	return nil
}

func TestDialTakesALongEventInParts(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r.addFleet(t, 20_000)
		want := stateOf(t, r.ns.API)
		whole, err := Encode(want)
		require.NoError(t, err)
		require.Greater(t, len(whole.GetValue()), defaultMaxBytes)

		routeOf := map[string]messages.SharedRoute{}
		for _, shared := range stateOf(t, r.api).Routes {
			routeOf[shared.Topics[0]] = shared
		}
		require.Len(t, routeOf, 20_000)
		for _, shared := range want.Routes {
			require.Equal(t, shared, routeOf[shared.Topics[0]])
		}
	})
}

func TestDialTakesALongListInParts(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r.addFleet(t, 150_000)
		want, err := r.ns.Ask(t.Context(), &messages.ListTopics{})
		require.NoError(t, err)
		whole, err := Encode(want)
		require.NoError(t, err)
		require.Greater(t, len(whole.GetValue()), defaultMaxBytes)
		got, err := r.api.Ask(withoutHurry(t), &messages.ListTopics{})
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

// addLongNamespace stores more than gRPC takes at once.
func (r *rig) addLongNamespace(t *testing.T) {
	for i := range 10 {
		require.NoError(t, r.ns.PutKV(t.Context(), "long", strconv.Itoa(i), strings.Repeat("v", 500<<10)))
	}
}

// protoactor would put the replies that are queued together into one gRPC message.
func TestManyRepliesAtOnceStayWithinTheLimit(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r.addLongNamespace(t)
		var calls errgroup.Group
		for range 20 {
			calls.Go(func() error {
				_, err := r.api.ListKV(withoutHurry(t), "long")
				return err
			})
		}
		require.NoError(t, calls.Wait())
	})
}

func TestAnActorGetsAnErrorForALongReplyAndKeepsWhatItOwns(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r.addLongNamespace(t)
		_, replies := r.spawn(t, broker("a"))
		require.IsType(t, &messages.Registered{}, <-replies)
		_, events := r.spawn(t, &messages.Watch{Subject: messages.SubjectKV, Namespace: "short"})
		require.IsType(t, &messages.Event{}, <-events)

		_, replies = r.spawn(t, &messages.ListKV{Namespace: "long"}, &messages.ListNamespaces{})
		require.ErrorContains(t, (<-replies).(error), "takes it in parts")
		require.IsType(t, &messages.Namespaces{}, <-replies)
		_, replies = r.spawn(t, &messages.Watch{Subject: messages.SubjectKV, Namespace: "long"})
		require.ErrorContains(t, (<-replies).(error), "takes it in parts")

		require.Eventually(t, func() bool { return r.ns.Stats().Watches == 1 }, patience, time.Millisecond)
		require.NoError(t, r.api.PutKV(t.Context(), "short", "k", "v"))
		require.Equal(t, "v", (<-events).(*messages.Event).Values["k"])
		require.Len(t, r.ns.View().Brokers(), 1)
	})
}

func TestAnActorWhoseSystemHasRaisedTheLimitGetsALongReply(t *testing.T) {
	const limit = 8 << 20
	own := start(t).callFrom(startSystem(t, remote.WithServerOptions(grpc.MaxRecvMsgSize(limit))), "")
	own.addLongNamespace(t)
	request, err := Encode(&messages.ListKV{Namespace: "long"})
	require.NoError(t, err)
	replies := make(recorder, 1)
	sender, _ := own.system.ProcessRegistry.Add(replies, "future$1")
	for target, header := range map[*actor.PID]map[string]string{
		PID(own.Addr()):             nil,
		own.onHostsRemote(t).target: {MaxBytesHeader: strconv.Itoa(limit)},
	} {
		own.system.Root.Send(target, &actor.MessageEnvelope{Header: header, Message: request, Sender: sender})
		reply, err := decodeReply(actor.UnwrapEnvelopeMessage(<-replies).(*wrapperspb.BytesValue))
		require.NoError(t, err)
		require.Len(t, reply.(*messages.Table).Values, 10)
	}
}

func TestASystemThatStopsReadingIsDroppedAndToldSo(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		r.addLongNamespace(t)
		r = r.callFrom(startSystem(t), r.target.GetAddress())
		told := make(chan struct{}, 1)
		owner := r.system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch message := ctx.Message().(type) {
			case *actor.Started:
				ctx.Watch(r.target)
			case *actor.Terminated:
				told <- struct{}{}
			case *wrapperspb.BytesValue:
				if _, err := decodeReply(message); errors.Is(err, messages.ErrBusy) {
					told <- struct{}{}
				}
			}
		}))
		send := func(request messages.Request, sender *actor.PID) {
			value, err := Encode(request)
			require.NoError(t, err)
			r.system.Root.RequestWithCustomSender(r.target, value, sender)
		}
		brokersAre := func(n int) func() bool { return func() bool { return len(r.ns.View().Brokers()) == n } }
		send(broker("a"), owner)
		require.Eventually(t, brokersAre(1), patience, time.Millisecond)

		// The system reads its stream no further while this sender leaves a reply untaken.
		stuck := &replySlot{abandoned: make(chan struct{})}
		sender, _ := r.system.ProcessRegistry.Add(stuck, "future$stuck")
		for range 100 {
			send(&messages.GetKV{Namespace: "long", Key: "0"}, sender)
		}
		require.Eventually(t, brokersAre(0), patience, time.Millisecond)
		close(stuck.abandoned)
		<-told
	}, func(s *messages.Settings) { s.StallTimeoutSeconds = 1 })
}

func TestARequestThatIsTooLongFailsAlone(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.api.PutKV(t.Context(), "n", "k", "v"))
		e := endpointOf(r.system, r.target.GetAddress())
		err := r.api.PutKV(t.Context(), "n", "k", strings.Repeat("v", 6<<20))
		require.ErrorContains(t, err, "takes at once")
		require.NoError(t, r.api.PutKV(t.Context(), "n", "k", "v"))
		require.NoError(t, e.lost.Err())
	}, func(s *messages.Settings) { s.MaxFrameBytes = 5 << 20 })
}

func TestALongRequestPassesWhereItFits(t *testing.T) {
	long := broker("a")
	for i := range 80_000 {
		long.Topics = append(long.Topics, messages.TopicConfig{Name: fmt.Sprint("topic-", i)})
	}
	value, err := Encode(long)
	require.NoError(t, err)
	require.Greater(t, len(value.GetValue()), defaultMaxBytes)
	_, err = start(t).api.RegisterBroker(withoutHurry(t), long)
	require.NoError(t, err)
}

func TestDialReachesAHostWhoseRemoteHasTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1, and a client that trusts it.
	defer web.Close()
	trust := web.Client().Transport.(*http.Transport).TLSClientConfig
	options := []remote.ConfigOption{
		remote.WithServerOptions(grpc.Creds(credentials.NewServerTLSFromCert(&web.TLS.Certificates[0]))),
		remote.WithDialOptions(grpc.WithTransportCredentials(credentials.NewTLS(trust))),
	}
	host := startSystem(t, options...)
	pid, err := host.Root.SpawnNamed(Props(start(t).ns.NameServer, nil), actorName)
	require.NoError(t, err)
	defer host.Root.Stop(pid)
	require.NoError(t, Dial(startSystem(t, options...), host.Address()).PutKV(t.Context(), "n", "k", "v"))
}

func TestAGatewayMayBeSpawnedBeforeItsHostsRemoteStarts(t *testing.T) {
	r, host := start(t), quietSystem()
	pid, err := host.Root.SpawnNamed(Props(r.ns.NameServer, nil), actorName)
	require.NoError(t, err)
	defer host.Root.Stop(pid)
	endpoint := remote.NewRemote(host, remote.Configure("127.0.0.1", 0))
	endpoint.Start()
	defer endpoint.Shutdown(false)
	owner, replies := r.callFrom(r.system, host.Address()).spawn(t, broker("a"))
	require.IsType(t, &messages.Registered{}, <-replies)
	r.system.Root.Stop(owner)
	require.Eventually(t, func() bool { return len(r.ns.View().Brokers()) == 0 }, patience, time.Millisecond)
}
