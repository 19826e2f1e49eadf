package client_test

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/embed"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

// startReplicas returns the addresses of three servers that share their KV.
func startReplicas(t *testing.T) (addrs []string) {
	t.Helper()
	for len(addrs) < 3 {
		if addr := deadAddress(t); !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	for _, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		settings := messages.DefaultSettings()
		for key, value := range map[string]string{
			"bindAddress": "127.0.0.1", "listenPort": port, "httpAddress": "off", "replicateKv": "true",
			"peers": strings.Join(addrs, ";"), "kvConfigPath": filepath.Join(t.TempDir(), "kvConfig.json"),
		} {
			require.NoError(t, settings.Set(key, value))
		}
		server, err := embed.Start(embed.Config{Settings: settings})
		require.NoError(t, err)
		t.Cleanup(func() { server.Close() })
	}
	for _, addr := range addrs {
		c := connect(t, addr, time.Minute)
		require.Eventually(t, func() bool {
			status, err := c.GetStatus(t.Context())
			return err == nil && status.KV.Problem == "" && len(status.KV.List.Reaches) == 2
		}, time.Minute, 10*time.Millisecond)
	}
	return addrs
}

// freezer stands for a server that freezes when it has read a request. No reset gets past it.
type freezer struct {
	addr   string
	server net.Conn
	held   chan *wire.Frame
}

// freezeAfter passes some requests on to a server. It keeps the next one, and then hangs up on the client for good.
func freezeAfter(t *testing.T, passed int, addr string) *freezer {
	t.Helper()
	server, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	listener := listen(t, "127.0.0.1:0")
	f := &freezer{addr: listener.Addr().String(), server: server, held: make(chan *wire.Frame, 1)}
	go func() {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		defer caller.Close()
		_ = listener.Close()
		for range passed {
			if relay(caller, server) != nil || relay(server, caller) != nil {
				return
			}
		}
		if request, err := wire.ReadFrame(caller, 1<<10); err == nil {
			f.held <- request
		}
	}()
	return f
}

func relay(from, to net.Conn) error {
	frame, err := wire.ReadFrame(from, 1<<10)
	if err != nil {
		return err
	}
	return send(to, frame)
}

func send(to net.Conn, frame *wire.Frame) error {
	data, err := frame.Append(nil)
	if err == nil {
		_, err = to.Write(data)
	}
	return err
}

// wake returns once the server has answered the request that was kept.
func (f *freezer) wake(t *testing.T) {
	t.Helper()
	require.Len(t, f.held, 1)
	require.NoError(t, send(f.server, <-f.held))
	_, err := wire.ReadFrame(f.server, 1<<10)
	require.NoError(t, err)
}

func TestALateCopyOfAWriteDoesNotUndoANewerOne(t *testing.T) {
	replicas, alone := startReplicas(t), namesrvtest.Start(t).Addr
	// Each pair is the server that freezes, and the one to which the client moves on.
	pairs := [][2]string{
		{replicas[0], replicas[1]}, {replicas[1], replicas[2]}, {replicas[2], replicas[0]}, {alone, alone},
	}
	for i, pair := range pairs {
		for passed := range 2 { // A write takes two requests.
			t.Run(fmt.Sprint("pair ", i, " after ", passed), func(t *testing.T) {
				ctx, key := t.Context(), t.Name()
				first, other := connect(t, pair[0], time.Minute), connect(t, pair[1], time.Minute)

				put := freezeAfter(t, passed, pair[0])
				require.NoError(t, connect(t, put.addr+";"+pair[1], time.Minute).PutKV(ctx, "n", key, "old"))
				deletion := freezeAfter(t, passed, pair[0])
				require.Error(t, connect(t, deletion.addr, time.Minute).DeleteKV(ctx, "n", key))
				many := freezeAfter(t, passed, pair[0])
				writes := []messages.KVWrite{{Namespace: "n", Key: key, Value: "restored"}}
				_, err := connect(t, many.addr+";"+pair[1], time.Minute).Ask(ctx, &messages.WriteKV{Writes: writes})
				require.NoError(t, err)
				require.NoError(t, other.PutKV(ctx, "n", key, "new"))

				for _, late := range []*freezer{put, deletion, many} {
					late.wake(t)
					require.NoError(t, first.PutKV(ctx, "n", "to catch up", ""))
					value, err := first.GetKV(ctx, "n", key)
					require.NoError(t, err)
					require.Equal(t, "new", value)
				}
			})
		}
	}
}

func TestOneRequestMayNotWriteAKeyTwice(t *testing.T) {
	c := connect(t, namesrvtest.Start(t).Addr, time.Minute)
	writes := []messages.KVWrite{{Namespace: "n", Key: "k", Value: "1"}, {Namespace: "n", Key: "k", Value: "2"}}
	_, err := c.Ask(t.Context(), &messages.WriteKV{Writes: writes})
	require.ErrorContains(t, err, `writes "k" of "n" twice`)
}
