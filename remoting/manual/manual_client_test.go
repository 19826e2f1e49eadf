package manual_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func connect(t *testing.T, list string) *client.Client {
	t.Helper()
	c, err := client.New(list, client.Config{Timeout: patience})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAClientTriesTheNextServer(t *testing.T) {
	ctx, stopped := t.Context(), namesrvtest.Start(t)
	server := namesrvtest.Start(t)
	require.NoError(t, stopped.Stop(ctx))

	var addr string
	lookUp := func() error {
		c, err := client.New(stopped.Addr+";"+server.Addr, client.Config{})
		if err != nil {
			return err
		}
		defer c.Close()
		route, err := c.GetRoute(ctx, "orders")
		if err == nil {
			addr = route.Groups[0].Members[0].Addr
		}
		return err
	}
	require.ErrorIs(t, lookUp(), messages.ErrNoTopic)
	addBroker(t, server.NameServer)
	require.NoError(t, lookUp())
	require.Equal(t, brokerAddr, addr)
}

func TestAClientWatchesLookups(t *testing.T) {
	server := namesrvtest.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request := &messages.Watch{Subject: messages.SubjectLookups, Topics: []string{"orders"}}
	var stale []string
	for event, err := range connect(t, server.Addr).Watch(ctx, request) {
		require.NoError(t, err)
		if event.Kind == messages.EventChange {
			stale = event.StaleTopics
			break
		}
		addBroker(t, server.NameServer)
	}
	require.Equal(t, []string{"orders"}, stale)
}

func TestARegistrationNamesTheBrokerThatHasItsID(t *testing.T) {
	ctx, server, config := t.Context(), namesrvtest.Start(t), client.Config{Timeout: patience}
	request := broker()
	request.Timeout = time.Second
	first, err := client.Register(ctx, server.Addr, config, request)
	require.NoError(t, err)
	defer first.Close()
	request.Addr = "127.0.0.1:10921"
	second, err := client.Register(ctx, server.Addr, config, request)
	require.NoError(t, err)
	defer second.Close()
	await(t, "a conflict", func() bool { return errors.Is(first.Err(), client.ErrConflict) })
	require.ErrorContains(t, first.Err(), request.Addr)
}

func TestARouteCacheFollowsARegistration(t *testing.T) {
	ctx, server := t.Context(), namesrvtest.Start(t)
	request := broker()
	registration, err := client.Register(ctx, server.Addr, client.Config{Timeout: patience}, request)
	require.NoError(t, err)
	defer registration.Close()
	require.NoError(t, registration.Err())

	// It never polls within the test, so each change must have been pushed.
	routes, err := client.NewRouteCache(server.Addr, client.CacheConfig{
		PollInterval: time.Hour, WarmUp: time.Hour, IdleTimeout: time.Hour,
	})
	require.NoError(t, err)
	defer routes.Close()
	awaitPerm := func(perm int32) {
		await(t, "the cached route", func() bool {
			route, err := routes.GetRoute(ctx, "orders")
			return err == nil && route.Queues[0].Perm == perm
		})
	}
	awaitPerm(6)
	request.Topics[0].Perm = 4
	require.NoError(t, registration.Update(ctx, request))
	awaitPerm(4)

	registration.Close()
	await(t, "the end of the route", func() bool {
		_, err := routes.GetRoute(ctx, "orders")
		return errors.Is(err, messages.ErrNoTopic)
	})
}
