//go:build !race

package gateway

import (
	"context"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

type (
	heartbeatDue  struct{}
	gatewayIsBack struct{}
)

// recoveringBroker follows the manual's recipe for an actor that loses its gateway.
type recoveringBroker struct {
	running    context.Context
	address    string
	isUp       bool
	isDialling bool
	registered chan struct{}
	failures   chan struct{} // It is offered a value for each call through Dial that fails.
}

func (b *recoveringBroker) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started, *actor.Terminated, *actor.DeadLetterResponse:
		b.isUp = false
		if !b.isDialling {
			b.isDialling = true
			go b.awaitGateway(ctx.ActorSystem(), ctx.Self())
		}
	case gatewayIsBack:
		b.isUp, b.isDialling = true, false
		ctx.Watch(PID(b.address))
		topics := []messages.TopicConfig{{Name: "t"}, {Name: "u"}}
		b.send(ctx, &messages.RegisterBroker{Cluster: "c", Group: "g", Addr: "127.0.0.1:1", Topics: topics})
	case heartbeatDue:
		if b.isUp {
			b.send(ctx, &messages.Heartbeat{Cluster: "c", Group: "g", Addr: "127.0.0.1:1"})
		}
	case *wrapperspb.BytesValue:
		reply, _ := Decode(message)
		if _, ok := reply.(*messages.Registered); ok {
			b.registered <- struct{}{}
		}
	}
}

func (b *recoveringBroker) send(ctx actor.Context, request messages.Request) {
	value, _ := Encode(request) // The requests are declared.
	ctx.Request(PID(b.address), value)
}

func (b *recoveringBroker) awaitGateway(system *actor.ActorSystem, self *actor.PID) {
	for b.running.Err() == nil {
		if _, err := Dial(system, b.address).GetStatus(b.running); err == nil {
			system.Root.Send(self, gatewayIsBack{})
			return
		}
		select {
		case b.failures <- struct{}{}:
		default:
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// runOutages leaves the gateway down, and the actor running.
func runOutages(t *testing.T, system *actor.ActorSystem, ns *namesrvtest.Server, count int) *actor.PID {
	g, err := Listen("127.0.0.1:0", ns.NameServer, nil)
	require.NoError(t, err)
	running, stop := context.WithCancel(t.Context())
	defer stop()
	b := &recoveringBroker{
		running: running, address: g.Addr(), registered: make(chan struct{}, 100), failures: make(chan struct{}),
	}
	pid := system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return b }))
	for outage := range count {
		if outage > 0 {
			g, err = Listen(b.address, ns.NameServer, nil)
			require.NoError(t, err)
		}
		<-b.registered
		g.Close()
		for range 20 {
			<-b.failures
			system.Root.Send(pid, heartbeatDue{})
		}
	}
	return pid
}

func requireNoLeak(t *testing.T, before goleak.Option) {
	for deadline := time.Now().Add(patience); goleak.Find(before) != nil && time.Now().Before(deadline); {
		continue // Find pauses by itself.
	}
	require.NoError(t, goleak.Find(before))
}

func TestAnActorThatRecoversThroughDialLeaksNothing(t *testing.T) {
	// The actor may send a heartbeat before it hears of an outage, and protoactor then dials in vain.
	system, ns := startSystem(t, CloseFailedDials()), namesrvtest.Start(t)
	before := goleak.IgnoreCurrent()
	runOutages(t, system, ns, 3)
	requireNoLeak(t, before)
}

func TestAnActorThatStopsInAnOutageLeaksNothingWithCloseFailedDials(t *testing.T) {
	twoAttempts := func(config *remote.Config) { config.MaxRetryCount = 2 }
	system, ns := startSystem(t, twoAttempts, CloseFailedDials()), namesrvtest.Start(t)
	before := goleak.IgnoreCurrent()
	pid := runOutages(t, system, ns, 1)
	require.NoError(t, system.Root.StopFuture(pid).Wait())
	requireNoLeak(t, before)
}
