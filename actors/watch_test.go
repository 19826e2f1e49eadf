package actors_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// replica is a subscriber that rebuilds its subject from events.
type replica struct {
	session  actors.Session
	events   chan *messages.Event
	state    map[string]string
	revision uint64
	kinds    []messages.EventKind
}

func subscribe(r *rig, watch *messages.Watch) *replica {
	s := &replica{
		session: r.Connect(actors.Peer{}), events: make(chan *messages.Event, messages.WatchWindow+1),
		state: map[string]string{},
	}
	s.session.Submit(watch, func(reply messages.Reply) { s.events <- reply.(*messages.Event) })
	return s
}

// catchUp needs the fake clock.
func (s *replica) catchUp(t require.TestingT) {
	for advance(time.Second); len(s.events) > 0; advance(0) {
		event := <-s.events
		require.Equal(t, s.revision, event.Previous, "a gap")
		s.apply(event)
		s.session.Submit(event.Ack(), nil)
	}
}

func (s *replica) apply(e *messages.Event) {
	s.revision, s.kinds = e.Revision, append(s.kinds, e.Kind)
	if e.Kind == messages.EventState {
		clear(s.state)
	}
	for _, d := range e.Departed {
		delete(s.state, d.Broker.Cluster+d.Broker.Addr)
	}
	for _, name := range slices.Concat(e.RemovedTopics, e.RemovedKeys) {
		delete(s.state, name)
	}
	maps.Copy(s.state, brokerState(e.Brokers))
	maps.Copy(s.state, e.Values)
	for _, shared := range e.Routes {
		for _, topic := range shared.Topics {
			s.state[topic] = fmt.Sprint(&shared.Route)
		}
	}
}

func brokerState(brokers []messages.Broker) map[string]string {
	state := map[string]string{}
	for _, b := range brokers {
		state[b.Cluster+b.Addr] = fmt.Sprint(b)
	}
	return state
}

func routeState(r *rig, topics iter.Seq[string]) map[string]string {
	state := map[string]string{}
	for topic := range topics {
		if route, found := r.Query(&messages.GetRoute{Topic: topic}).(*messages.Route); found {
			state[topic] = fmt.Sprint(route)
		}
	}
	return state
}

func TestSubscribersReachTheOwnersState(t *testing.T) {
	var restarts uint64
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			t.Cleanup(outlastDeadLetters)
			var armed atomic.Bool
			r := start(t, setup{logHook: panickingAt("broker joined", &armed)})
			require.NoError(t, r.PutKV(t.Context(), "n", "first", ""))
			some := []string{"t", "v"}
			var checks []func()
			follow := func(watch *messages.Watch, want func() map[string]string) {
				s := subscribe(r, watch)
				checks = append(checks, func() {
					s.catchUp(t)
					require.Equal(t, want(), s.state)
				})
			}
			for range 2 { // The second subscribers start midway.
				follow(&messages.Watch{Subject: messages.SubjectBrokers}, func() map[string]string {
					return brokerState(r.View().Brokers())
				})
				follow(&messages.Watch{Subject: messages.SubjectTopics}, func() map[string]string {
					return routeState(r, r.View().Topics())
				})
				follow(&messages.Watch{Subject: messages.SubjectTopics, Topics: some}, func() map[string]string {
					return routeState(r, slices.Values(some))
				})
				follow(&messages.Watch{Subject: messages.SubjectKV, Namespace: "n"}, func() map[string]string {
					return r.Query(&messages.ListKV{Namespace: "n"}).(*messages.Table).Values
				})
				for _, request := range rapid.SliceOfN(anyWrite(), 5, 30).Draw(t, "requests") {
					armed.Store(rapid.IntRange(0, 4).Draw(t, "fault") == 4)
					_, _ = r.Ask(t.Context(), request) // Some requests are meant to be refused.
				}
				for _, check := range checks {
					check()
				}
			}
			restarts += r.Stats().Restarts["route"]
		})
	})
	require.Positive(t, restarts, "no history restarted the RouteActor")
}

func TestACacheThatFollowsLookupsIsNeverStale(t *testing.T) {
	others := rapid.Custom(func(t *rapid.T) messages.Request {
		topic, value := generate.Topic().Draw(t, "topic"), strconv.FormatBool(rapid.Bool().Draw(t, "value"))
		return rapid.SampledFrom([]messages.Request{
			&messages.PutKV{Namespace: messages.OrderNamespace, Key: topic, Value: value},
			&messages.DeleteKV{Namespace: messages.OrderNamespace, Key: topic},
			&messages.UpdateSettings{Changes: map[string]string{"orderMessageEnable": value}},
			&messages.UpdateSettings{Changes: map[string]string{"supportActingMaster": value}},
		}).Draw(t, "request")
	})
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			t.Cleanup(outlastDeadLetters)
			r, cache, topics := start(t, setup{}), map[string]string{}, []string{"t", "u", "v", "w"}
			lookUp := func(topic string) string {
				return fmt.Sprint(r.Query(&messages.GetRoute{Topic: topic}),
					r.Query(&messages.GetRoute{Topic: topic, Zone: "east"}))
			}
			s := subscribe(r, &messages.Watch{Subject: messages.SubjectLookups})
			requests := rapid.SliceOfN(rapid.OneOf(generate.RouteWrite(), others), 10, 40)
			for _, request := range requests.Draw(t, "requests") {
				_, _ = r.Ask(t.Context(), request) // Some requests are meant to be refused.
				for advance(0); len(s.events) > 0; advance(0) {
					event := <-s.events
					for _, topic := range topics {
						if event.Kind == messages.EventState || slices.Contains(event.StaleTopics, topic) {
							cache[topic] = lookUp(topic)
						}
					}
					s.session.Submit(event.Ack(), nil)
				}
				for _, topic := range topics {
					require.Equal(t, lookUp(topic), cache[topic])
				}
			}
		})
	})
}

func anyWrite() *rapid.Generator[messages.Request] {
	kvWrite := rapid.Custom(func(t *rapid.T) messages.Request {
		namespace := rapid.SampledFrom([]string{"n", "other"}).Draw(t, "namespace")
		key := generate.Topic().Draw(t, "key")
		if rapid.Bool().Draw(t, "delete") {
			return &messages.DeleteKV{Namespace: namespace, Key: key}
		}
		return &messages.PutKV{Namespace: namespace, Key: key, Value: generate.Topic().Draw(t, "value")}
	})
	return rapid.OneOf(generate.RouteWrite(), generate.RouteWrite(), kvWrite)
}

func TestWatch(t *testing.T) {
	onFakeClock(t, "starts a slow subscriber again", func(t *testing.T) {
		r := start(t, setup{})
		s := subscribe(r, &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"})
		advance(0)
		for i := range 1000 {
			require.NoError(t, r.PutKV(t.Context(), "n", "k", strconv.Itoa(i)))
		}
		s.catchUp(t)
		require.Equal(t, []messages.EventKind{messages.EventLagged, messages.EventState},
			s.kinds[messages.WatchWindow:])
		require.Equal(t, map[string]string{"k": "999"}, s.state)
	})

	onFakeClock(t, "catches up after the WatchActor itself fell behind", func(t *testing.T) {
		var stalled atomic.Bool
		r := start(t, setup{intercept: func(_ string, message any) {
			if fmt.Sprintf("%T", message) == "*watch.changed" && !stalled.Swap(true) {
				time.Sleep(time.Millisecond)
			}
		}})
		s := subscribe(r, &messages.Watch{Subject: messages.SubjectKV, Namespace: "quiet"})
		advance(0)
		for i := range 5000 {
			require.NoError(t, r.PutKV(t.Context(), "busy", "k", strconv.Itoa(i)))
		}
		require.NoError(t, r.PutKV(t.Context(), "quiet", "k", "v"))
		s.catchUp(t)
		require.Equal(t, []messages.EventKind{messages.EventState, messages.EventLagged, messages.EventState}, s.kinds)
		require.Equal(t, map[string]string{"k": "v"}, s.state)
	})

	onFakeClock(t, "makes one event of a large broker", func(t *testing.T) {
		r, broker := start(t, setup{}), master("a", 0)
		s := subscribe(r, &messages.Watch{Subject: messages.SubjectTopics})
		advance(0)
		for i := range 9998 {
			broker.Topics = append(broker.Topics, messages.TopicConfig{Name: strconv.Itoa(i)})
		}
		r.register(broker)
		r.register(broker)
		s.catchUp(t)
		require.Equal(t, []messages.EventKind{messages.EventState, messages.EventChange}, s.kinds)
		require.Len(t, s.state, 10000)
	})

	onFakeClock(t, "ends with Unwatch, a loop's end or the server's", func(t *testing.T) {
		r, watch := start(t, setup{}), &messages.Watch{Subject: messages.SubjectBrokers}
		_, err := r.Ask(t.Context(), &messages.Unwatch{Watch: (<-subscribe(r, watch).events).Watch})
		require.NoError(t, err)
		for range r.Watch(t.Context(), watch) {
			break
		}
		advance(0)
		require.Zero(t, r.Stats().Watches)
		for _, err = range r.Watch(t.Context(), watch) {
			r.stop()
		}
		require.ErrorIs(t, err, actors.ErrStopped)
	})
}

func TestAnEventsSenderTakesAcksAndOtherRequests(t *testing.T) {
	onFakeClock(t, "past the window", func(t *testing.T) {
		const changes = 2 * messages.WatchWindow
		r := start(t, setup{})
		var kinds []messages.EventKind
		unwatched := false
		subscriber := r.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch message := ctx.Message().(type) {
			case *actor.Started:
				ctx.Request(r.PID(), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"})
			case *messages.Event:
				kinds = append(kinds, message.Kind)
				ctx.Respond(message.Ack())
				if message.Revision == changes {
					ctx.Request(ctx.Sender(), &messages.Unwatch{Watch: message.Watch})
				}
			case *messages.Done:
				unwatched = true
			}
		}))
		defer r.root.Stop(subscriber)
		for i := range changes + 1 {
			advance(0)
			require.NoError(t, r.PutKV(t.Context(), "n", "k", strconv.Itoa(i)))
		}
		advance(0)

		require.True(t, unwatched)
		require.Len(t, kinds, 1+changes, "the state, and no change after Unwatch")
		require.NotContains(t, kinds, messages.EventLagged)
	})
}

func TestALazySubscriberLagsOnceItsChangesAreLarge(t *testing.T) {
	onFakeClock(t, "every route differs", func(t *testing.T) {
		r, events := start(t, setup{}), make(chan messages.Reply, messages.WatchWindow)
		join := func(group int) {
			broker := master(fmt.Sprint("g", group), 0)
			for i := range int32(1000) {
				broker.Topics = append(broker.Topics, messages.TopicConfig{Name: fmt.Sprint(i), ReadQueues: i})
			}
			r.register(broker)
		}
		join(0)
		r.Connect(actors.Peer{LazyRoutes: true}).Submit(&messages.Watch{Subject: messages.SubjectTopics},
			func(e messages.Reply) { events <- e })
		state, _ := (<-events).(*routing.LazyEvent)
		want := r.View().EventSince(&routing.View{}, nil).Whole().Routes
		require.Empty(t, state.Routes)
		require.Equal(t, want, state.Whole().Routes)
		for group := range 40 {
			join(1 + group)
		}
		advance(0)
		require.Len(t, events, 31, "16 MiB at 32 bytes for each topic and queue, and the notice")
		for len(events) > 1 {
			<-events
		}
		last, _ := (<-events).(*messages.Event)
		require.Equal(t, messages.EventLagged, last.Kind)
	})
}

func TestAStopDeliversTheChangesThatWereAcknowledged(t *testing.T) {
	onFakeClock(t, "to a watch whose actor is behind", func(t *testing.T) {
		r, mayGoOn := start(t, setup{}), make(chan struct{})
		var values []string
		r.Connect(actors.Peer{}).Submit(
			&messages.Watch{Subject: messages.SubjectKV, Namespace: "n"},
			func(reply messages.Reply) {
				if event, ok := reply.(*messages.Event); ok && event.Kind == messages.EventChange {
					<-mayGoOn // This holds the WatchActor up, so that the next change waits in its mailbox.
					values = append(values, event.Values["k"])
				}
			})
		advance(0)
		require.NoError(t, r.PutKV(t.Context(), "n", "k", "first"))
		require.NoError(t, r.PutKV(t.Context(), "n", "k", "last"))
		r.Backend().Family.BeginStop()
		advance(0)
		close(mayGoOn)
		r.stop()
		require.Equal(t, []string{"first", "last"}, values)
	})
}

func TestAWatchOfTheTablesNeverLagsAndHurriesOnlyForALoss(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T) {
		r := start(t, setup{})
		s, mirror := subscribe(r, &messages.Watch{Subject: messages.SubjectTables}), &routing.Mirror{}
		take := func(after time.Duration) (deltas int) {
			for advance(after); len(s.events) > 0; advance(0) {
				event := <-s.events
				require.NoError(t, mirror.Apply(event.Delta, time.Now()))
				s.session.Submit(event.Ack(), nil)
				deltas++
			}
			return deltas
		}
		for i := range 2 * messages.WatchWindow {
			r.register(master(strconv.Itoa(i), time.Hour))
		}
		require.Equal(t, 2, take(0), "the state, and one delta for all that followed")
		require.True(t, mirror.PeerSnapshot().Agrees(r.View()))

		r.register(master("late", time.Hour))
		require.Zero(t, take(250*time.Millisecond), "a pause follows a large delta")
		require.NoError(t, r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: "0"}))
		require.Equal(t, 1, take(0))
		require.True(t, mirror.PeerSnapshot().Agrees(r.View()))
	})
}
