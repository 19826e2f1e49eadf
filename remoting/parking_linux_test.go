package remoting_test

import (
	"bytes"
	"crypto/tls"
	"math/rand/v2"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Only real sockets can be parked, so these tests cannot use the fake clock.

func (r *rig) awaitParked(connections int) {
	r.t.Helper()
	r.await("that the connections have no goroutines", func() bool {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return !bytes.Contains(stacks.Bytes(), []byte("transport.(*Conn).run"))
	})
	require.Equal(r.t, connections, int(r.metric("connections", "")))
	require.Zero(r.t, r.metric("buffered_bytes", ""))
}

func TestAParkedConnection(t *testing.T) {
	t.Run("is served again, with or without TLS", func(t *testing.T) {
		r := start(t, setup{})
		plain, secure := r.connect(), r.connect().secured(&tls.Config{InsecureSkipVerify: true})
		for range 3 {
			for _, p := range []*peer{plain, secure} {
				p.requireServed()
				require.Zero(t, p.ask(master("a"), padded(100<<10)).Code)
			}
			r.awaitParked(2)
		}
	})

	t.Run("takes its broker with it when the broker closes it", func(t *testing.T) {
		r := start(t, setup{})
		p := r.connect()
		require.Zero(t, p.ask(master("a")).Code)
		r.awaitParked(1)
		require.NoError(t, p.Close())
		r.await("the broker's removal", func() bool { return len(r.ns.View().Brokers()) == 0 })
		r.await("the connection's end", func() bool { return r.metric("connections", "") == 0 })
	})

	t.Run("ends when its broker times out", func(t *testing.T) {
		r := start(t, setup{})
		p, broker := r.connect(), master("a")
		broker.Timeout = time.Second
		require.Zero(t, p.ask(broker).Code)
		p.requireClosed()
		r.await("the connection's end", func() bool { return r.metric("connections", "") == 0 })
	})

	t.Run("is closed once it has been idle for too long", func(t *testing.T) {
		r := start(t, setup{settings: []string{"serverChannelMaxIdleTimeSeconds=1"}})
		p, began := r.connect(), time.Now()
		p.requireServed()
		p.requireClosed()
		require.GreaterOrEqual(t, time.Since(began), time.Second)
		require.Equal(t, 1, int(r.metric("connections_idle_closed_total", "")))
	})

	t.Run("gets the event that it is waiting for", func(t *testing.T) {
		r := start(t, setup{})
		p := r.connect()
		p.exchange(watchOfKV)
		p.sendFrame(protocol.WritePoll(time.Hour))
		r.awaitParked(1)
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", "v"))
		require.Equal(t, []messages.EventKind{messages.EventChange}, kindsIn(t, p.read()))
	})

	t.Run("is closed with the server, and leaves its broker in the routes", func(t *testing.T) {
		r := start(t, setup{})
		p := r.connect()
		require.Zero(t, p.ask(master("a")).Code)
		r.awaitParked(1)
		r.Close()
		p.requireClosed()
		require.Zero(t, r.metric("connections", ""))
		require.Len(t, r.ns.View().Brokers(), 1)
	})
}

// The pauses make requests arrive before, while and after their connections are parked. Some
// connections are replaced, so that their descriptors are used again.
func TestNoRequestIsLostAroundParking(t *testing.T) {
	const connections, requests = 300, 6
	r := start(t, setup{})
	request := frameOf(t, &messages.GetClusters{})
	var clients errgroup.Group
	for i := range connections {
		random := rand.New(rand.NewPCG(uint64(i), 1))
		p := r.connect()
		clients.Go(func() error {
			for n := range requests {
				if n == i%requests {
					_ = p.Close()
					p = r.connect()
				}
				_ = p.SetDeadline(time.Now().Add(patience))
				if _, err := p.Write(request); err != nil {
					return err
				}
				if _, err := wire.ReadFrame(p, 1<<20); err != nil {
					return err
				}
				time.Sleep(time.Duration(150+random.IntN(300)) * time.Millisecond)
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
	r.awaitParked(connections)
}
