package actors_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestEmbedding(t *testing.T) {
	onFakeClock(t, "a host's actor owns its broker and its watch until it stops", func(t *testing.T) {
		r := start(t, setup{settings: func(s *messages.Settings) { s.NotifyMinBrokerIDChanged = true }})
		notices := make(chan *messages.LowestIDChanged, 1)
		hostActor := r.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch message := ctx.Message().(type) {
			case *actor.Started:
				ctx.Request(r.PID(), &messages.RegisterBroker{Cluster: "c", Group: "a", ID: 1, Addr: "slave"})
				ctx.Request(r.PID(), &messages.Watch{Subject: messages.SubjectBrokers})
			case *messages.LowestIDChanged:
				notices <- message
			}
		}))
		advance(0)
		r.register(master("a", 0))
		require.Equal(t, "a", (<-notices).LowestAddr)
		require.Equal(t, 1, r.Stats().Watches)
		r.root.Stop(hostActor)
		advance(0)
		require.Equal(t, []string{"a"}, r.addrs())
		require.Zero(t, r.Stats().Watches+r.Stats().Channels)
	})

	onFakeClock(t, "several share a system, and each stops with its own parent", func(t *testing.T) {
		r := start(t, setup{})
		spawned := make(chan *actors.NameServer, 1)
		host := r.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if _, started := ctx.Message().(*actor.Started); started {
				ns, _ := actors.Spawn(ctx, actors.Config{})
				spawned <- ns
			}
		}))
		child := <-spawned
		require.NoError(t, child.PutKV(t.Context(), "n", "k", "v"))
		r.root.Stop(host)
		<-child.Done()
		require.ErrorIs(t, child.PutKV(t.Context(), "n", "k", "v"), actors.ErrStopped)
		_, err := r.GetKV(t.Context(), "n", "k")
		require.ErrorIs(t, err, messages.ErrNotFound)
	})
}

func TestCallersCannotChangeTheTables(t *testing.T) {
	r, broker := start(t, setup{}), master("a", 0)
	broker.FilterServers = []string{"f"}
	broker.Mappings = []messages.Mapping{{Topic: "t", Queues: []messages.QueueID{{Logical: 1}}}}
	require.NoError(t, r.PutKV(t.Context(), messages.OrderNamespace, "t", "a:4"))
	registered := submit(r.Connect(actors.Peer{}), broker).(*messages.Registered)
	read := func() (*messages.Route, *messages.Table) {
		return r.Query(&messages.GetRoute{Topic: "t"}).(*messages.Route),
			r.Query(&messages.ListKV{Namespace: messages.OrderNamespace}).(*messages.Table)
	}
	route, table := read()
	before := fmt.Sprint(route, table)

	broker.FilterServers[0], broker.Mappings[0].Queues[0].Physical, broker.Topics[0].Perm = "x", 9, 0
	route.Groups[0].Members[0].FilterServers[0], route.Mappings[0].Queues[0].Physical, route.Queues[0].Perm = "y", 8, 1
	registered.OrderConfs["t"], table.Values["u"] = "x", "y"
	r.Settings().OrderMessageEnable = true
	require.Equal(t, before, fmt.Sprint(read()))
}

func TestActorsImportsNoTransport(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "namesrv/messages")
	for _, unwanted := range []string{
		"namesrv/remoting", "google.golang.org/grpc", "spf13/cobra", "hashicorp/raft", "bbolt",
	} {
		require.NotContains(t, string(deps), unwanted)
	}
}

// notifier passes on the address of each broker that it should dial.
type notifier chan string

func (n notifier) Receive(ctx actor.Context) {
	if notice, ok := ctx.Message().(*messages.LowestIDChanged); ok {
		n <- notice.To
	}
}

func TestANoticeIsNotLostWhileItsBrokersSessionEnds(t *testing.T) {
	onFakeClock(t, "behind a busy RouteActor", func(t *testing.T) {
		r := start(t, setup{settings: func(s *messages.Settings) { s.NotifyMinBrokerIDChanged = true }})
		notices := make(chan string, 1)
		_, err := kit.Shared(r.Backend().Family, kit.Notifier, func(self *kit.Ref) (actor.Actor, *kit.Ref) {
			return notifier(notices), self
		})
		require.NoError(t, err)
		session := r.Connect(actors.Peer{})
		submit(session, &messages.RegisterBroker{Cluster: "c", Group: "a", ID: 1, Addr: "slave"})
		resume := r.stall(&messages.Heartbeat{})
		r.root.Send(r.PID(), master("a", 0))
		advance(0)
		session.Detach()
		advance(0)
		resume()
		advance(0)
		require.Len(t, notices, 1)
		require.Equal(t, "slave", <-notices)
	})
}
