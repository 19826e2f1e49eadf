package actors_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// hostActor is one of the host's actors. It keeps what it gets, and acknowledges events.
type hostActor struct {
	pid  *actor.PID
	mail chan *actor.MessageEnvelope
}

func newHostActor(root *actor.RootContext, acknowledges bool) *hostActor {
	g := &hostActor{mail: make(chan *actor.MessageEnvelope, 10_000)}
	g.pid = root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if event, isEvent := ctx.Message().(*messages.Event); isEvent && acknowledges {
			ctx.Respond(event.Ack())
		}
		if reply, isReply := ctx.Message().(messages.Reply); isReply {
			g.mail <- &actor.MessageEnvelope{Header: ctx.MessageHeader().ToMap(), Message: reply, Sender: ctx.Sender()}
		}
	}, actor.WithContextDecorator(func(next actor.ContextDecoratorFunc) actor.ContextDecoratorFunc { return next })))
	return g
}

// received returns the kinds of the events, and the errors, that have come since it was last called.
func (g *hostActor) received() (kinds []string) {
	for advance(0); len(g.mail) > 0; {
		switch reply := (<-g.mail).Message.(type) {
		case *messages.Event:
			kinds = append(kinds, string(reply.Kind))
		case *messages.Error:
			kinds = append(kinds, reply.Error())
		}
	}
	return kinds
}

// host is an actor with two children: a name server, and a sibling that
// panics at any string.
type host struct {
	root    *actor.RootContext
	sibling atomic.Pointer[actor.PID]
	servers chan *actors.NameServer // It gets one each time the host starts.
}

func newHost(t *testing.T, strategy actor.SupervisorStrategy, panicsAtOnce bool) *host {
	t.Helper()
	h, settings := &host{root: newSystem().Root, servers: make(chan *actors.NameServer, 2)}, messages.DefaultSettings()
	settings.KVConfigPath = filepath.Join(t.TempDir(), "kvConfig.json")
	props := actors.Props(actors.Config{Settings: settings}, func(ns *actors.NameServer) { h.servers <- ns })
	pid := h.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if _, started := ctx.Message().(*actor.Started); !started {
			return
		}
		h.sibling.Store(ctx.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if cause, ok := ctx.Message().(string); ok {
				panic(cause)
			}
		})))
		if panicsAtOnce {
			panicsAtOnce = false
			h.fail()
		}
		if _, err := ctx.SpawnNamed(props, "namesrv"); err != nil {
			t.Error(err)
		}
	}, actor.WithSupervisor(strategy)))
	t.Cleanup(func() {
		h.root.Stop(pid)
		advance(0)
	})
	return h
}

func (h *host) fail() { h.root.Send(h.sibling.Load(), "the sibling fails") }

type fate string

const (
	untouched fate = "untouched"
	restarted fate = "restarted"
	stopped   fate = "stopped"
	replaced  fate = "replaced" // It stops, and the restarted host spawns another.
)

type strategyCase struct {
	strategy actor.SupervisorStrategy
	fate     fate
}

func everyStrategy() map[string]strategyCase {
	always := func(d actor.Directive) actor.DeciderFunc { return func(any) actor.Directive { return d } }
	one := func(d actor.Directive) actor.SupervisorStrategy {
		return actor.NewOneForOneStrategy(9, time.Hour, always(d))
	}
	all := func(d actor.Directive) actor.SupervisorStrategy {
		return actor.NewAllForOneStrategy(9, time.Hour, always(d))
	}
	return map[string]strategyCase{
		"default":               {actor.DefaultSupervisorStrategy(), untouched},
		"restarting":            {actor.NewRestartingStrategy(), untouched},
		"back-off":              {actor.NewExponentialBackoffStrategy(time.Hour, time.Millisecond), untouched},
		"one for one, resume":   {one(actor.ResumeDirective), untouched},
		"one for one, restart":  {one(actor.RestartDirective), untouched},
		"one for one, stop":     {one(actor.StopDirective), untouched},
		"one for one, escalate": {one(actor.EscalateDirective), replaced},
		"all for one, resume":   {all(actor.ResumeDirective), untouched},
		"all for one, restart":  {all(actor.RestartDirective), restarted},
		"all for one, stop":     {all(actor.StopDirective), stopped},
		"all for one, escalate": {all(actor.EscalateDirective), replaced},
		"all for one, no retry": {actor.NewAllForOneStrategy(0, time.Hour, always(actor.RestartDirective)), stopped},
	}
}

func TestEveryStrategyWhileServing(t *testing.T) {
	for name, c := range everyStrategy() {
		for _, isBusy := range []bool{false, true} {
			onFakeClock(t, fmt.Sprint(name, ", busy ", isBusy), func(t *testing.T) {
				h := newHost(t, c.strategy, false)
				r := &rig{NameServer: <-h.servers, t: t, root: h.root}
				subscriber, session := newHostActor(h.root, true), r.Connect(actors.Peer{})
				submit(session, master("a", time.Minute))
				h.root.RequestWithCustomSender(r.PID(),
					&messages.Watch{Subject: messages.SubjectBrokers}, subscriber.pid)
				advance(40 * time.Second)
				require.Equal(t, []string{"state"}, subscriber.received())

				resume, written := func() {}, make(chan messages.Reply, 1)
				if isBusy {
					resume = r.stall(&messages.PutKV{Namespace: "n", Key: "first"})
				}
				session.Submit(&messages.PutKV{Namespace: "n", Key: "k", Value: "v"},
					func(reply messages.Reply) { written <- reply })
				h.fail()
				advance(time.Second)
				resume()
				require.Equal(t, &messages.Done{}, <-written)

				want := map[fate][]string{
					restarted: {"state"}, stopped: {actors.ErrStopped.Error()}, replaced: {actors.ErrStopped.Error()},
				}
				require.Equal(t, want[c.fate], subscriber.received())
				switch c.fate {
				case replaced:
					require.Equal(t, &messages.Value{Value: "v"},
						(<-h.servers).Query(&messages.GetKV{Namespace: "n", Key: "k"}))
					fallthrough
				case stopped:
					<-r.Done()
					require.ErrorIs(t, r.Ping(t.Context()), actors.ErrStopped)
				default:
					advance(18 * time.Second)
					require.Equal(t, []string{"a"}, r.addrs())
					advance(2 * time.Second)
					require.Empty(t, r.addrs(), "the deadline moved")
					require.Equal(t, []string{"change"}, subscriber.received())
					require.Equal(t, 1, r.Stats().Watches)
					require.Zero(t, r.Stats().Restarts["supervisor"])
				}
			})
		}
	}
}

func TestEveryStrategyWhileStartingAndStopping(t *testing.T) {
	for name, c := range everyStrategy() {
		onFakeClock(t, name+", starting", func(t *testing.T) {
			ns := <-newHost(t, c.strategy, true).servers
			advance(time.Second)
			_, err := ns.RegisterBroker(t.Context(), master("a", time.Second))
			if c.fate == stopped || c.fate == replaced {
				require.ErrorIs(t, err, actors.ErrStopped)
				<-ns.Done()
			} else {
				require.NoError(t, err)
				advance(2 * time.Second)
				require.Empty(t, ns.View().Brokers())
			}
		})
		for _, hasStopped := range []bool{false, true} {
			onFakeClock(t, fmt.Sprint(name, ", stopping, done ", hasStopped), func(t *testing.T) {
				h := newHost(t, c.strategy, false)
				r := &rig{NameServer: <-h.servers, t: t, root: h.root}
				resume := r.stall(&messages.PutKV{Namespace: "n", Key: "k"})
				if h.root.Stop(r.PID()); hasStopped {
					resume()
					<-r.Done()
				}
				h.fail()
				advance(time.Second)
				resume()
				<-r.Done()
				require.ErrorIs(t, r.Ping(t.Context()), actors.ErrStopped)
			})
		}
	}
}

func TestAStopAnswersEveryRequest(t *testing.T) {
	const count = 4000
	stops := map[string]func(*rig){
		"Stop":   func(r *rig) { go r.stop() },
		"PID":    func(r *rig) { r.root.Stop(r.PID()) },
		"Poison": func(r *rig) { r.root.Poison(r.PID()) },
	}
	for way, newCaller := range waysIn {
		for how, stop := range stops {
			onFakeClock(t, way+" "+how, func(t *testing.T) {
				r, replies := start(t, setup{}), make(chan messages.Reply, 2*count)
				send := newCaller(r, func(reply messages.Reply) { replies <- reply })
				resume := r.stall(&messages.PutKV{Namespace: "other", Key: "k"})
				for i := range 2 * count {
					if i == count {
						advance(0)
						stop(r)
						advance(0)
					}
					send(&messages.PutKV{Namespace: "n", Key: strconv.Itoa(i)})
				}
				advance(0)
				resume()
				<-r.Done()
				for range count {
					require.Equal(t, &messages.Done{}, <-replies)
				}
				for range count {
					require.ErrorIs(t, (<-replies).(error), actors.ErrStopped)
				}
				require.Len(t, r.Query(&messages.ListKV{Namespace: "n"}).(*messages.Table).Values, count)
			})
		}
	}

	onFakeClock(t, "also those left in the Supervisor's mailbox", func(t *testing.T) {
		held := make(chan struct{})
		r := start(t, setup{intercept: func(id string, message any) {
			if _, last := message.(*actor.Stopped); last && !strings.Contains(id, "/") {
				<-held
			}
		}})
		g := newHostActor(r.root, false)
		process, _ := r.root.ActorSystem().ProcessRegistry.Get(r.PID())
		r.root.Stop(r.PID())
		advance(0)
		process.SendUserMessage(r.PID(), &actor.MessageEnvelope{Message: &messages.GetClusters{}, Sender: g.pid})
		close(held)
		require.Equal(t, []string{actors.ErrStopped.Error()}, g.received())
	})
}

func TestEveryErrorAfterAStopMatchesErrStopped(t *testing.T) {
	r := start(t, setup{})
	r.stop()
	for _, request := range []messages.Request{
		&messages.GetRoute{}, &messages.GetKV{}, &messages.ListTopics{}, &messages.PutKV{}, master("a", 0),
	} {
		_, err := r.Ask(t.Context(), request)
		require.ErrorIs(t, err, actors.ErrStopped)
		require.ErrorIs(t, submit(r.Connect(actors.Peer{}), request).(error), actors.ErrStopped)
	}
	for _, err := range r.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers}) {
		require.ErrorIs(t, err, actors.ErrStopped)
	}
	for _, err := range []error{
		r.Ready(), r.Ping(t.Context()), r.Healthy(t.Context()), r.Lookup(messages.GetRoute{}, &messages.Route{}, nil),
	} {
		require.ErrorIs(t, err, actors.ErrStopped)
	}
	require.NotErrorIs(t, messages.ErrFailed.With("another cause"), actors.ErrStopped)
}

func TestRepliesHaveTheServersPIDAndTheirRequestsHeaders(t *testing.T) {
	onFakeClock(t, "events too", func(t *testing.T) {
		r := start(t, setup{})
		g := newHostActor(r.root, true)
		for i, request := range []messages.Request{
			&messages.GetRoute{}, &messages.GetClusters{}, (*messages.Ack)(nil),
			&messages.Watch{Subject: messages.SubjectKV, Namespace: "n"},
		} {
			r.root.Send(r.PID(), &actor.MessageEnvelope{
				Header: map[string]string{"id": strconv.Itoa(i)}, Message: request, Sender: g.pid,
			})
			reply := <-g.mail
			require.Equal(t, strconv.Itoa(i), reply.GetHeader("id"))
			require.True(t, r.PID().Equal(reply.Sender))
		}
		require.NoError(t, r.PutKV(t.Context(), "n", "k", "v"))
		require.Equal(t, "3", (<-g.mail).GetHeader("id"))
	})
}

func TestStrayMessagesHarmNothing(t *testing.T) {
	onFakeClock(t, "nils and a parent's own", func(t *testing.T) {
		r := start(t, setup{})
		for _, stray := range []any{
			nil, (*messages.Ack)(nil), (*messages.Watch)(nil), (*messages.Event)(nil), (*actor.Terminated)(nil),
			(*actor.Touch)(nil),
			&actor.Started{}, &actor.Restarting{}, &actor.Stopping{}, &actor.Stopped{},
		} {
			r.root.Send(r.PID(), stray)
		}
		advance(time.Second)
		require.NoError(t, r.Ping(t.Context()))
		require.Zero(t, r.logged("panicked"))
	})
}

func TestRetriesAreBounded(t *testing.T) {
	onFakeClock(t, "of a message that always panics", func(t *testing.T) {
		r := start(t, setup{intercept: func(_ string, message any) {
			if message == "poison" {
				panic("injected")
			}
		}})
		r.root.Send(r.PID(), "poison")
		advance(10 * time.Minute)
		require.Equal(t, 13, r.logged("actor panicked"))
		require.Equal(t, 1, r.logged("gave up"))
	})
}

func TestPropsSpawnByName(t *testing.T) {
	root, settings := newSystem().Root, messages.DefaultSettings()
	settings.KVConfigPath = filepath.Join(t.TempDir(), "kvConfig.json")
	props := actors.Props(actors.Config{Settings: settings}, nil)
	for range 2 {
		pid, err := root.SpawnNamed(props, "routes")
		require.NoError(t, err)
		require.Equal(t, "routes", pid.GetId())
		_, err = root.SpawnNamed(props, "routes")
		require.ErrorIs(t, err, actor.ErrNameExists)
		_, err = root.SpawnNamed(props, "other")
		require.ErrorContains(t, err, "in use")
		require.NoError(t, root.StopFuture(pid).Wait())
	}
}

func TestActorsAsSubscribers(t *testing.T) {
	onFakeClock(t, "an equal Watch replaces the earlier one", func(t *testing.T) {
		r := start(t, setup{})
		g := newHostActor(r.root, true)
		for _, topics := range [][]string{{"t", "u"}, {"u", "t", "t"}, {"t", "u"}, {"t"}} {
			r.root.RequestWithCustomSender(r.PID(), &messages.Watch{
				Subject: messages.SubjectTopics, Topics: topics,
			}, g.pid)
		}
		require.Len(t, g.received(), 4)
		r.register(master("a", 0))
		require.Equal(t, []string{"change", "change"}, g.received())
		require.Equal(t, 2, r.Stats().Watches)
	})

	onFakeClock(t, "one that never acknowledges is logged once", func(t *testing.T) {
		r := start(t, setup{})
		good, silent := newHostActor(r.root, true), newHostActor(r.root, false)
		for _, g := range []*hostActor{good, silent} {
			r.root.RequestWithCustomSender(r.PID(), &messages.Watch{Subject: messages.SubjectBrokers}, g.pid)
		}
		advance(time.Minute)
		require.Contains(t, r.onlyLine("not acknowledged")["subscriber"], silent.pid.GetId())
	})
}
