package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func brokerWith(topics ...string) *messages.RegisterBroker {
	broker := &messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "127.0.0.1:10911"}
	for _, topic := range topics {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: topic, ReadQueues: 4, Perm: 6})
	}
	return broker
}

func register(t *testing.T, list string, broker *messages.RegisterBroker) *client.Registration {
	t.Helper()
	registration, err := client.Register(t.Context(), list, client.Config{Timeout: time.Minute}, broker)
	require.NoError(t, err)
	t.Cleanup(registration.Close)
	return registration
}

// queuesOf returns the read queues of topic t on each server, or 0 where it has no route.
func queuesOf(t *testing.T, servers ...*namesrvtest.Server) []int32 {
	queues := make([]int32, len(servers))
	for i, s := range servers {
		if route, err := s.GetRoute(t.Context(), "t"); err == nil {
			queues[i] = route.Queues[0].ReadQueues
		}
	}
	return queues
}

func awaitRoute(t *testing.T, s *namesrvtest.Server) {
	t.Helper()
	require.Eventually(t, func() bool { return queuesOf(t, s)[0] > 0 }, time.Minute, time.Millisecond)
}

func TestARegistrationReachesEveryServer(t *testing.T) {
	for _, topics := range [][]string{{"t"}, {"t", "u"}} {
		a, b, c := namesrvtest.Start(t), namesrvtest.Start(t), namesrvtest.Start(t)
		broker := brokerWith(topics...)
		registration := register(t, fmt.Sprint(a.Addr, ";", b.Addr, ";", c.Addr), broker)
		require.Equal(t, []int32{4, 4, 4}, queuesOf(t, a, b, c))
		require.NoError(t, registration.Err())

		broker.Topics[0].ReadQueues = 8
		require.NoError(t, registration.Update(t.Context(), broker))
		require.Equal(t, []int32{8, 8, 8}, queuesOf(t, a, b, c))
		broker.Addr = "127.0.0.1:1"
		require.ErrorContains(t, registration.Update(t.Context(), broker), "cannot change")

		next := pull(t, c.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers}))
		next()
		registration.Close()
		require.Equal(t, []int32{0, 0, 0}, queuesOf(t, a, b, c))
		require.Equal(t, messages.ReasonUnregistered, next().Departed[0].Reason)
		require.ErrorIs(t, registration.Err(), client.ErrClosed)
		require.ErrorIs(t, registration.Update(t.Context(), broker), client.ErrClosed)
	}
}

func TestARegistrationFollowsAServerThatComesAndGoes(t *testing.T) {
	steady, addr := namesrvtest.Start(t), deadAddress(t)
	registration := register(t, addr+";"+steady.Addr, brokerWith("t"))
	require.ErrorIs(t, registration.Err(), client.ErrUnavailable)
	require.ErrorContains(t, registration.Err(), addr)
	for range 3 {
		restarted := namesrvtest.Start(t)
		server := serveAt(t, addr, willing(restarted))
		awaitRoute(t, restarted)
		require.Eventually(t, func() bool { return registration.Err() == nil }, time.Minute, time.Millisecond)
		server.Close()
	}
}

func TestAHeartbeatRestoresAForgottenBroker(t *testing.T) {
	s, broker := namesrvtest.Start(t), brokerWith("t", "u")
	broker.Timeout = 600 * time.Millisecond
	register(t, s.Addr, broker)
	require.NoError(t, s.UnregisterBroker(t.Context(), &messages.UnregisterBroker{
		Cluster: "c", Group: "a", Addr: broker.Addr,
	}))
	awaitRoute(t, s)
}

func TestASilentServerHoldsUpNoOther(t *testing.T) {
	live, silent := namesrvtest.Start(t), listen(t, "127.0.0.1:0")
	var registering errgroup.Group
	registering.Go(func() error {
		list := silent.Addr().String() + ";" + live.Addr
		registration, err := client.Register(t.Context(), list, client.Config{Timeout: time.Hour}, brokerWith("t"))
		if err == nil {
			registration.Close()
		}
		return err
	})
	socket, err := silent.Accept()
	require.NoError(t, err)
	awaitRoute(t, live)
	require.NoError(t, errors.Join(silent.Close(), socket.Close()))
	require.NoError(t, registering.Wait())
}

func TestARegistrationThatNoServerTakesSaysWhy(t *testing.T) {
	s, holder := namesrvtest.Start(t), brokerWith("t", "u")
	holder.Addr, holder.Version.StateVersion = "127.0.0.1:1", 2
	register(t, s.Addr, holder)
	failure := func(list string, broker *messages.RegisterBroker) error {
		_, err := client.Register(t.Context(), list, client.Config{Timeout: time.Minute}, broker)
		return err
	}
	require.ErrorIs(t, failure(deadAddress(t), holder), client.ErrUnavailable)
	require.ErrorContains(t, failure(s.Addr, brokerWith("t")), "greater state version")
	require.ErrorContains(t, failure(s.Addr, brokerWith("t")), "the broker at 127.0.0.1:1 holds id 0 of a")
	require.ErrorContains(t, failure(s.Addr, nil), "nil")
	require.ErrorContains(t, failure("host", holder), "host:port")
}

func TestARefusedUpdateLeavesTheBrokerAsItWas(t *testing.T) {
	s, broker := namesrvtest.Start(t), brokerWith("t", "u")
	broker.Timeout = 600 * time.Millisecond
	registration := register(t, s.Addr, broker)
	broker.Topics[1].Name = strings.Repeat("u", 1<<16)
	require.ErrorIs(t, registration.Update(t.Context(), broker), messages.ErrFailed)
	require.NoError(t, s.UnregisterBroker(t.Context(), &messages.UnregisterBroker{
		Cluster: "c", Group: "a", Addr: broker.Addr,
	}))
	awaitRoute(t, s)
	require.ErrorIs(t, registration.Err(), messages.ErrFailed)
}

func TestABrokerWithOneTopicIsRefusedWhole(t *testing.T) {
	s := namesrvtest.Start(t, func(s *messages.Settings) { s.MaxTopics = 1 })
	broker := brokerWith("t")
	registration := register(t, s.Addr, broker)
	next := pull(t, s.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers}))
	next()

	other := brokerWith("u")
	other.Group, other.Addr = "b", "127.0.0.1:2"
	_, err := client.Register(t.Context(), s.Addr, client.Config{Timeout: time.Minute}, other)
	require.ErrorContains(t, err, "maxTopics")
	broker.Topics[0].Name, broker.HAAddr = "u", "127.0.0.1:3"
	require.ErrorContains(t, registration.Update(t.Context(), broker), "maxTopics")

	registration.Close()
	event := next()
	require.Empty(t, event.Brokers, "a refused request has changed the brokers")
	require.Equal(t, messages.ReasonUnregistered, event.Departed[0].Reason)
}
