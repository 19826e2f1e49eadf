package client_test

import (
	"errors"
	"fmt"
	"iter"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

// refusing is a name server that answers watches and writes with what refusal returns, unless that is nil.
type refusing struct {
	ns      *actors.NameServer
	refusal func() error
}

func willing(s *namesrvtest.Server) refusing {
	return refusing{s.NameServer, func() error { return nil }}
}

// serveAt gives a backend one more listener.
func serveAt(t *testing.T, addr string, backend refusing) *remoting.Server {
	t.Helper()
	server, err := backend.serve(listen(t, addr))
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

type refusingSession struct {
	actors.Session
	refusal func() error
}

func (b refusing) serve(listener net.Listener) (*remoting.Server, error) {
	connect := func(peer actors.Peer) actors.Session { return refusingSession{b.ns.Connect(peer), b.refusal} }
	return remoting.ServeStandIn(listener, b.ns, remoting.StandIn{Connect: connect}, nil)
}

func (s refusingSession) Submit(request messages.Request, respond func(messages.Reply)) {
	if refusal, ok := errors.AsType[*messages.Error](s.refusal()); ok {
		respond(refusal)
	} else {
		s.Session.Submit(request, respond)
	}
}

// withoutWatches answers a watch as Java's server 5 does.
func withoutWatches(ns *actors.NameServer) refusing {
	return refusing{ns, func() error { return messages.ErrUnsupported.With("request type not supported") }}
}

// deafToWatches lets no watch reach its server, which then seems like Java's 4.9.
type deafToWatches struct{ net.Listener }

type deafSocket struct {
	net.Conn
	unread []byte
}

func (l deafToWatches) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return &deafSocket{Conn: socket}, err
}

func (s *deafSocket) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		frame, err := wire.ReadFrame(s.Conn, 1<<20)
		if err != nil {
			return 0, err
		}
		if frame.Code != protocol.CodeWatch {
			s.unread, _ = frame.Append(nil) // It has been a frame before.
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func pull(t *testing.T, events iter.Seq2[*messages.Event, error]) func() *messages.Event {
	t.Helper()
	next, stop := iter.Pull2(events)
	t.Cleanup(stop)
	return func() *messages.Event {
		event, err, _ := next()
		require.NoError(t, err)
		return event
	}
}

func addGroup(t *testing.T, api messages.API, group string, topics int) {
	t.Helper()
	broker := &messages.RegisterBroker{Cluster: "c", Group: group, Addr: group, Zone: group}
	for i := range topics {
		broker.Topics = append(broker.Topics, messages.TopicConfig{
			Name: "t" + strconv.Itoa(i), ReadQueues: int32(i), Perm: 6,
		})
	}
	if group == "a" {
		broker.FilterServers = []string{"f"}
		broker.Mappings = []messages.Mapping{{Topic: "t1", Group: "a", Queues: []messages.QueueID{{Logical: 1}}}}
	}
	_, err := api.RegisterBroker(t.Context(), broker)
	require.NoError(t, err)
}

func TestAWatchYieldsWhatItWouldInProcess(t *testing.T) {
	s := namesrvtest.Start(t)
	addGroup(t, s.API, "a", 5000) // An event of many pieces.
	c := connect(t, s.Addr, time.Minute)
	var pairs [][2]func() *messages.Event
	for _, request := range []*messages.Watch{
		{Subject: messages.SubjectBrokers}, {Subject: messages.SubjectTopics},
		{Subject: messages.SubjectTopics, Topics: []string{"t1"}},
		{Subject: messages.SubjectKV, Namespace: "n"}, {Subject: messages.SubjectLookups},
	} {
		pairs = append(pairs, [2]func() *messages.Event{
			pull(t, s.Watch(t.Context(), request)), pull(t, c.Watch(t.Context(), request)),
		})
	}
	for _, group := range []string{"b", "c", "d"} {
		for _, pair := range pairs {
			want, got := pair[0](), pair[1]()
			want.Watch = got.Watch
			require.Equal(t, want, got)
		}
		addGroup(t, s.API, group, 3)
		require.NoError(t, s.PutKV(t.Context(), "n", group, "\xff is no text"))
	}
}

func TestAWatchReconnects(t *testing.T) {
	first, second := namesrvtest.Start(t), namesrvtest.Start(t)
	java, later := serveAt(t, "127.0.0.1:0", withoutWatches(namesrvtest.Start(t).NameServer)), deadAddress(t)
	require.NoError(t, second.PutKV(t.Context(), "n", "k", "v"))
	c := connect(t, fmt.Sprint(java.Addr(), ";", later, ";", first.Addr), time.Minute)
	next := pull(t, c.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"}))
	require.Empty(t, next().Values)

	require.NoError(t, first.Stop(t.Context()))
	require.Equal(t, messages.EventLagged, next().Kind)
	serveAt(t, later, willing(second))
	state := next()
	require.Equal(t, messages.EventState, state.Kind)
	require.Equal(t, map[string]string{"k": "v"}, state.Values)
}

func TestAWatchThatCannotGoOnSaysWhy(t *testing.T) {
	s, brokers := namesrvtest.Start(t), &messages.Watch{Subject: messages.SubjectBrokers}
	lastError := func(list string, request *messages.Watch) (err error) {
		c := connect(t, list, time.Minute)
		for _, err = range c.Watch(t.Context(), request) {
			c.Close()
		}
		return err
	}
	java := serveAt(t, "127.0.0.1:0", withoutWatches(s.NameServer)).Addr().(*net.TCPAddr).String()
	require.ErrorIs(t, lastError(deadAddress(t), brokers), client.ErrUnavailable)
	require.ErrorIs(t, lastError(java, brokers), messages.ErrUnsupported)
	require.ErrorContains(t, lastError(java+";"+s.Addr, &messages.Watch{Subject: "x"}), "the subjects are")
	require.ErrorContains(t, lastError(s.Addr, nil), "nil")
	require.ErrorIs(t, lastError(s.Addr, brokers), client.ErrClosed)
}

func TestARouteCacheEqualsLookups(t *testing.T) {
	for name, interval := range map[string]time.Duration{
		"pushed": time.Hour, "refused": time.Millisecond, "ignored": time.Millisecond,
	} {
		t.Run(name, func(t *testing.T) {
			s := namesrvtest.Start(t, warm)
			serve := func(addr string) *remoting.Server {
				listener, backend := listen(t, addr), willing(s)
				switch name {
				case "refused":
					backend = withoutWatches(s.NameServer)
				case "ignored":
					listener = deafToWatches{listener}
				}
				server, err := backend.serve(listener)
				require.NoError(t, err)
				t.Cleanup(server.Close)
				return server
			}
			server := serve("127.0.0.1:0")
			cache, err := client.NewRouteCache(server.Addr().String(), client.CacheConfig{
				Zone: "a", PollInterval: interval, WarmUp: time.Millisecond,
			})
			require.NoError(t, err)
			defer cache.Close()
			direct := connect(t, s.Addr, time.Minute)
			awaitEqual := func(after string) {
				t.Helper()
				want, wantErr := direct.GetZoneRoute(t.Context(), "t1", "a")
				require.Eventually(t, func() bool {
					got, err := cache.GetRoute(t.Context(), "t1")
					return fmt.Sprint(got, err) == fmt.Sprint(want, wantErr)
				}, time.Minute, time.Millisecond, after)
			}
			awaitEqual("the start")
			addGroup(t, s.API, "a", 2000)
			addGroup(t, s.API, "other zone", 2)
			awaitEqual("a new topic")
			for _, request := range []messages.Request{
				&messages.PutKV{Namespace: messages.OrderNamespace, Key: "t1", Value: "a:4"},
				&messages.UpdateSettings{Changes: map[string]string{"orderMessageEnable": "true"}},
				&messages.PutKV{Namespace: messages.OrderNamespace, Key: "t1", Value: "a:8"},
				&messages.WipeWritePerm{Group: "a"},
			} {
				_, err := s.Ask(t.Context(), request)
				require.NoError(t, err)
				awaitEqual(fmt.Sprintf("%T", request))
			}

			server.Close()
			awaitEqual("the loss of the server")
			require.NoError(t, s.DeleteTopic(t.Context(), "t1", ""))
			serve(server.Addr().String())
			awaitEqual("a change while it was lost")
			cache.Close()
			_, err = cache.GetRoute(t.Context(), "t0")
			require.ErrorIs(t, err, client.ErrClosed)
		})
	}
}

func TestARouteCacheWatchesAgainAfterADenial(t *testing.T) {
	s := namesrvtest.Start(t)
	var hasDenied atomic.Bool
	server := serveAt(t, "127.0.0.1:0", refusing{s.NameServer, func() error {
		if hasDenied.Swap(true) {
			return nil
		}
		return messages.ErrDenied.With("not now")
	}})
	cache, err := client.NewRouteCache(server.Addr().String(), client.CacheConfig{PollInterval: time.Hour})
	require.NoError(t, err)
	defer cache.Close()
	require.Eventually(t, func() bool { return s.Stats().Watches == 1 }, time.Minute, time.Millisecond)
}
