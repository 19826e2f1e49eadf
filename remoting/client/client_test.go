package client_test

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func TestMain(m *testing.M) {
	// That goroutine is the runtime's own, and shows while it works after a GC.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.runCleanups"))
}

func connect(t *testing.T, list string, timeout time.Duration) *client.Client {
	t.Helper()
	c, err := client.New(list, client.Config{Timeout: timeout})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// listen returns a server that lets peers connect, and says nothing.
func listen(t *testing.T, addr string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func deadAddress(t *testing.T) string {
	t.Helper()
	listener := listen(t, "127.0.0.1:0")
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestFailoverPastADeadAndASilentServer(t *testing.T) {
	live := namesrvtest.Start(t)
	require.NoError(t, live.PutKV(t.Context(), "n", "k", "v"))
	c := connect(t, fmt.Sprintf("%s; %s;%s;", deadAddress(t), listen(t, "127.0.0.1:0").Addr(), live.Addr), time.Second)
	var callers errgroup.Group
	for range 20 {
		callers.Go(func() error {
			_, err := c.GetKV(t.Context(), "n", "k")
			return err
		})
	}
	require.NoError(t, callers.Wait())
}

func TestReconnectsAfterARestart(t *testing.T) {
	backend, addr := namesrvtest.Start(t), deadAddress(t)
	c := connect(t, addr, time.Minute)
	require.ErrorIs(t, c.PutKV(t.Context(), "n", "k", "v"), client.ErrUnavailable)
	for range 3 {
		server, err := remoting.Serve(listen(t, addr), backend.NameServer, nil)
		require.NoError(t, err)
		require.NoError(t, c.PutKV(t.Context(), "n", "k", "v"))
		server.Close()
	}
}

func TestPipelinedRepliesMayComeInAnyOrder(t *testing.T) {
	const count = 50
	listener := listen(t, "127.0.0.1:0")
	c := connect(t, listener.Addr().String(), time.Minute)
	var callers errgroup.Group
	for i := range count {
		callers.Go(func() error {
			if value, err := c.GetKV(t.Context(), "n", strconv.Itoa(i)); value != strconv.Itoa(i) {
				return fmt.Errorf("caller %d got %q: %w", i, value, err)
			}
			return nil
		})
	}
	socket, err := listener.Accept()
	require.NoError(t, err)
	defer socket.Close()
	var replies []byte
	for range count {
		request, err := wire.ReadFrame(socket, 1<<10)
		require.NoError(t, err)
		reply := wire.Header{Fields: wire.Fields{{Key: "value", Value: request.Fields.Get("key")}}}
		replies = append(request.Ticket().AppendReply(nil, reply, nil), replies...)
	}
	_, err = socket.Write(replies)
	require.NoError(t, err)
	require.NoError(t, callers.Wait())
}

func TestErrorsAreTyped(t *testing.T) {
	c := connect(t, namesrvtest.Start(t).Addr, time.Minute)
	_, err := c.GetRoute(t.Context(), "unknown")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	_, err = c.Ask(t.Context(), &messages.Watch{})
	require.ErrorIs(t, err, messages.ErrUnsupported)
	c.Close()
	require.ErrorIs(t, c.PutKV(t.Context(), "n", "k", "v"), client.ErrClosed)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	toSilent := connect(t, listen(t, "127.0.0.1:0").Addr().String(), time.Hour)
	require.ErrorIs(t, toSilent.PutKV(ctx, "n", "k", "v"), context.DeadlineExceeded)

	for _, list := range []string{"", "host", "host:0", "http://host:1", ":1"} {
		_, err := client.New(list, client.Config{})
		require.Error(t, err, list)
	}
}

func TestFailoverPastAServerThatIsStopping(t *testing.T) {
	live := namesrvtest.Start(t)
	backend := refusing{live.NameServer, func() error { return messages.ErrStopped }}
	stopping := serveAt(t, "127.0.0.1:0", backend).Addr().String()
	require.ErrorIs(t, connect(t, stopping, time.Minute).PutKV(t.Context(), "n", "k", "v"), messages.ErrStopped)
	require.NoError(t, connect(t, stopping+";"+live.Addr, time.Minute).PutKV(t.Context(), "n", "k", "v"))
}
