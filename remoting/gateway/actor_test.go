package gateway

import (
	"context"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

func quietSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
}

// localGateway is a gateway's actor without protoactor's remote, for the fake clock.
type localGateway struct {
	t        *testing.T
	ns       *actors.NameServer
	system   *actor.ActorSystem
	actor    *gatewayActor
	pid      *actor.PID
	isHosted bool        // The pid is that of a gateway from Props.
	peer     string      // Requests seem to come from this address.
	isFrozen atomic.Bool // The callers' system takes nothing.
}

type freezableLink struct {
	link
	isFrozen *atomic.Bool
}

func (l *freezableLink) send(ctx context.Context, m outbound) error {
	if l.isFrozen.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	return l.link.send(ctx, m)
}

func withLocalGateway(t *testing.T, accessFile string, test func(*localGateway), keysAndValues ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		system := quietSystem()
		settings := messages.DefaultSettings()
		settings.AccessFile = accessFile
		for line := range slices.Chunk(keysAndValues, 2) {
			require.NoError(t, settings.Set(line[0], line[1]))
		}
		ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
		require.NoError(t, err)
		defer func() { require.NoError(t, ns.Stop(context.Background())) }()
		r := &localGateway{t: t, ns: ns, system: system, peer: "127.0.0.1:1"}
		r.actor, err = newGatewayActor(ns, zap.NewNop())
		require.NoError(t, err)
		r.actor.newLink = func(address string, lose func(error)) link {
			return &freezableLink{newHostLink(system, address, lose), &r.isFrozen}
		}
		r.pid, err = r.actor.spawn(system, actorName, actor.PropsFromProducer(nil), system.Root)
		require.NoError(t, err)
		test(r)
	})
}

// send sends requests from one new actor, and returns where its replies arrive.
func (r *localGateway) send(requests ...messages.Request) chan messages.Message {
	replies := make(chan messages.Message, len(requests))
	sender := r.system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if value, ok := ctx.Message().(*wrapperspb.BytesValue); ok {
			message, _ := Decode(value)
			replies <- message
		}
	}))
	for _, request := range requests {
		value, err := Encode(request)
		require.NoError(r.t, err)
		if r.isHosted {
			r.system.Root.RequestWithCustomSender(r.pid, value, sender)
		} else {
			r.actor.tell(r.actor.hold(&call{sender: sender, self: r.pid, value: value, peer: r.peer}))
		}
	}
	synctest.Wait()
	return replies
}

func toGateway(batch *remote.MessageBatch) *frame {
	return &frame{batch: batch, targets: [][]byte{[]byte(actorName)}}
}

// stallKV keeps the KVActor busy until resume is called.
func (r *localGateway) stallKV() (resume func()) {
	ctx, resume := context.WithCancel(r.t.Context())
	r.ns.Connect(actors.Peer{AwaitsWrites: true}).Submit(&messages.DeleteKV{}, func(messages.Reply) { <-ctx.Done() })
	synctest.Wait()
	return resume
}

func TestRequestsInFlightAreCapped(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		resume := r.stallKV()
		defer resume()
		var writes []messages.Request
		for i := range maxInFlight + 1 {
			writes = append(writes, &messages.PutKV{Namespace: "n", Key: strconv.Itoa(i)})
		}
		replies := r.send(writes...)
		require.Len(r.t, replies, 1)
		require.ErrorIs(r.t, (<-replies).(error), messages.ErrBusy)

		resume()
		synctest.Wait()
		require.Len(r.t, replies, maxInFlight)
		require.Len(r.t, (<-r.send(&messages.ListKV{Namespace: "n"})).(*messages.Table).Values, maxInFlight)
		require.Empty(r.t, r.actor.callers, "a sender that owns nothing is forgotten")
	})
}

func TestAConnectionIsFullWhileItsRequestsAreInFlight(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		resume := r.stallKV()
		defer resume()
		from := &inbound{connection: &connection{
			port: &port{shared: r.actor.shared}, peer: r.peer, inFlight: limits.NewShare(maxInFlightOfConnection),
		}}
		bring := func(count int, request messages.Request) {
			value, err := Encode(request)
			require.NoError(r.t, err)
			data, err := proto.Marshal(value)
			require.NoError(r.t, err)
			from.receiveBatch(toGateway(&remote.MessageBatch{
				TypeNames: []string{valueTypeName},
				Envelopes: slices.Repeat([]*remote.MessageEnvelope{{MessageData: data}}, count),
			}))
			synctest.Wait()
		}
		bring(maxInFlightOfConnection-1, &messages.PutKV{Namespace: "n"})
		bring(1, &messages.Ack{})
		bring(1, &messages.Watch{}) // It is refused, since it has no sender.
		require.False(r.t, from.inFlight.IsFull())
		bring(1, &messages.PutKV{Namespace: "n"})
		require.True(r.t, from.inFlight.IsFull())

		resume()
		synctest.Wait()
		require.Zero(r.t, from.inFlight.Used()+r.actor.requests.Used()+r.actor.replies.Used())
	})
}

func TestAnActorSeesItsOwnWritesInOrder(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		resume, get := r.stallKV(), &messages.GetKV{Namespace: "n", Key: "k"}
		replies := r.send(
			&messages.PutKV{Namespace: "n", Key: "k", Value: "1"}, get,
			&messages.PutKV{Namespace: "n", Key: "k", Value: "2"}, get)
		resume()
		for _, want := range []messages.Message{
			&messages.Done{}, &messages.Value{Value: "1"}, &messages.Done{}, &messages.Value{Value: "2"},
		} {
			require.Equal(r.t, want, <-replies)
		}
	})
}

func TestDialsReadsDoNotWaitForASlowWrite(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		defer r.stallKV()()
		r.send(&messages.PutKV{Namespace: "n"})
		began := time.Now()
		_, err := Dial(r.system, r.system.Address()).GetKV(r.t.Context(), "n", "k")
		require.ErrorIs(r.t, err, messages.ErrNotFound)
		require.Zero(r.t, time.Since(began))
	})
}

func TestALongReplyHoldsUpOnlyItsOwnCaller(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		slow := r.system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if o, ok := ctx.Message().(*outgoing); ok {
				time.Sleep(time.Second)
				ctx.Send(r.pid, r.actor.encode(o.call, o.reply))
			}
		}))
		synctest.Wait()
		r.actor.encoder = slow
		lister := r.send(&messages.ListTopics{}, &messages.GetClusters{})
		require.Len(r.t, r.send(&messages.Heartbeat{}), 1)
		require.Empty(r.t, lister)
		require.IsType(r.t, &messages.TopicList{}, <-lister)
		require.IsType(r.t, &messages.Clusters{}, <-lister)
	})
}

func TestRepliesThatAreNotTakenStayWithinTheirShare(t *testing.T) {
	const value = 1 << 20
	for _, read := range []messages.Request{&messages.ListKV{Namespace: "n"}, &messages.GetKV{Namespace: "n"}} {
		withLocalGateway(t, "", func(r *localGateway) {
			require.NoError(r.t, r.ns.PutKV(r.t.Context(), "n", "", strings.Repeat("v", value)))
			r.isFrozen.Store(true)
			replies := r.send(slices.Repeat([]messages.Request{read}, 100)...)
			require.InDelta(r.t, 2*value, r.actor.replies.Used(), value/2)
			r.send(broker("b"))
			require.Len(r.t, r.ns.View().Brokers(), 1, "a broker needs no room")

			r.isFrozen.Store(false)
			time.Sleep(3 * time.Second) // The system has a quarter of a second for each 128 KiB.
			synctest.Wait()
			require.Len(r.t, replies, 98, "the system is dropped with its two replies, and there is room again")
			require.Empty(r.t, r.ns.View().Brokers())
			require.Zero(r.t, r.actor.replies.Used()+r.actor.requests.Used())
		}, "maxBufferedBytes", "32MiB")
	}
}

func TestAWatchWhoseEventWouldBeTooLargeIsEnded(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		large := &messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "a"}
		for i := range int32(100) {
			large.Topics = append(large.Topics, messages.TopicConfig{Name: strconv.Itoa(int(i)), ReadQueues: i})
		}
		_, err := r.ns.RegisterBroker(r.t.Context(), large)
		require.NoError(r.t, err)
		all := &messages.Watch{Subject: messages.SubjectTopics}
		require.ErrorContains(r.t, (<-r.send(all)).(error), "maxFrameBytes")
		require.Zero(r.t, r.ns.Stats().Watches)
		two := &messages.Watch{Subject: messages.SubjectTopics, Topics: []string{"1", "2"}}
		require.Len(r.t, (<-r.send(two)).(*messages.Event).Routes, 2)
	}, "maxFrameBytes", "8KiB")
}

func TestConnectionsBringLargeBatchesInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &port{
			shared:      &shared{closing: t.Context(), requests: limits.NewShare(1)},
			connections: limits.NewConnections(0, 0),
		}
		began := time.Now()
		for i, wait := range []time.Duration{0, longestTurn, longestTurn} {
			ours, theirs := net.Pipe()
			c, _, err := p.ServerHandshake(ours)
			require.NoError(t, err)
			defer c.Close()
			go func() { _, _ = theirs.Write(make([]byte, 3*readOutOfTurn)) }()
			_, err = io.CopyN(io.Discard, c, 3*readOutOfTurn)
			require.NoError(t, err)
			require.Equal(t, wait, time.Since(began))
			if i == 1 { // Unlike the first, it was a whole batch.
				c.(*connection).endTurn()
			}
		}
	})
}
