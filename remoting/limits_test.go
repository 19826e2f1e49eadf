package remoting_test

import (
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func padded(size int) func(*wire.Frame) {
	return func(f *wire.Frame) {
		f.Body = append(f.Body, strings.Repeat(" ", size)...)
		f.Fields = append(f.Fields, wire.Field{Key: "bodyCrc32", Value: "0"})
	}
}

func TestAnOversizeFrameIsRefusedBeforeItsBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, setup{pipes: true, settings: []string{"maxFrameBytes=4KiB"}}).connect()
		require.Zero(t, p.ask(master("a"), padded(3000)).Code)
		data := frameOf(t, master("a"), padded(5000))
		p.send(data[:wire.PrefixSize])
		time.Sleep(100 * time.Millisecond)
		p.send(data[wire.PrefixSize:wire.BodyOffset(data)])
		requireRefusal(t, p.read(), messages.ErrFailed, "maxFrameBytes")
		p.requireClosed()
	})
}

func TestMemoryFollowsWhatHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true})
		data, p := frameOf(t, master("a"), padded(20<<20)), r.connect()
		p.send(data[:10000])
		synctest.Wait()
		require.LessOrEqual(t, r.metric("buffered_bytes", ""), 8*10000.0)
		p.send(data[10000:])
		require.Zero(t, p.read().Code)
		time.Sleep(2 * time.Second)
		require.Zero(t, r.metric("buffered_bytes", ""))

		p.send(data[:1<<20+1])
		began := time.Now()
		p.requireClosed()
		require.Equal(t, 10*time.Second, time.Since(began), "a stalled request gives its memory back")
	})
}

func TestBeyondTheBudgetARequestIsBusyAndItsBrokerIsNotSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, settings: []string{"maxBufferedBytes=64KiB"}})
		p, broker := r.connect(), master("a")
		broker.Timeout = 2 * time.Second
		p.ask(broker)
		for range 5 {
			time.Sleep(time.Second)
			sent, data := make(chan error), frameOf(t, broker, padded(1<<20))
			go func() {
				_, err := p.Write(data)
				sent <- err
			}()
			requireRefusal(t, p.read(), messages.ErrBusy, "maxBufferedBytes")
			require.NoError(t, <-sent)
		}
		require.Zero(t, p.ask(&messages.GetRoute{Topic: "t"}).Code)
	})
}

func TestAClientThatStopsReadingIsHeldBackThenDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true})
		deaf, other, request := r.connect(), r.connect(), frameOf(t, &messages.GetClusters{})
		deaf.send(request)
		began := time.Now()
		other.requireServed()
		require.Zero(t, time.Since(began))
		_, err := deaf.Write(request)
		require.Error(t, err)
		require.Equal(t, 10*time.Second, time.Since(began))
		require.InDelta(t, 1, r.metric("refusals_total", "slow_reader"), 0)
	})
}

// slowBackend takes a minute over each KV write.
type slowBackend struct{ *actors.NameServer }

type slowSession struct{ actors.Session }

func (b slowBackend) Connect(p actors.Peer) actors.Session {
	return slowSession{b.NameServer.Connect(p)}
}

func (s slowSession) Submit(request messages.Request, respond func(messages.Reply)) {
	if _, isPut := request.(*messages.PutKV); isPut {
		time.AfterFunc(time.Minute, func() { respond(&messages.Done{}) })
	} else {
		s.Session.Submit(request, respond)
	}
}

func TestABrokerThatIsHeldBackIsNotEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, standIn: func(ns *actors.NameServer) remoting.StandIn {
			return remoting.StandIn{Connect: slowBackend{ns}.Connect}
		}})
		p, broker := r.connect(), master("a")
		broker.Timeout = time.Second
		p.ask(broker)
		p.ask(&messages.PutKV{})
		require.Equal(t, "false", p.ask(&messages.QueryDataVersion{Cluster: "c", Addr: "a"}).Fields.Get("changed"))
	})
}

// slowLister takes a second over each list, and counts how many overlap.
type slowLister struct {
	*actors.NameServer
	building *atomic.Int64
}

func (b slowLister) Query(request messages.Request) messages.Reply {
	b.building.Add(1)
	defer b.building.Add(-1)
	time.Sleep(time.Second)
	return b.NameServer.Query(request)
}

func TestLongListsTakeTurnsAndLookupsDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var building atomic.Int64
		r := start(t, setup{pipes: true, standIn: func(ns *actors.NameServer) remoting.StandIn {
			return remoting.StandIn{Query: slowLister{ns, &building}.Query}
		}})
		var askers []*peer
		for range 3 {
			askers = append(askers, r.connect())
			askers[len(askers)-1].send(frameOf(t, &messages.ListTopics{}))
			synctest.Wait()
		}
		began := time.Now()
		requireRefusal(t, r.connect().ask(&messages.GetRoute{Topic: "t"}), messages.ErrNoTopic, "No topic route info")
		require.Zero(t, time.Since(began))
		require.EqualValues(t, 1, building.Load())
		for _, p := range askers {
			require.Zero(t, p.read().Code)
		}
	})
}

func TestMaxConnections(t *testing.T) {
	r := start(t, setup{settings: []string{"maxConnections=1"}})
	first := r.connect()
	first.requireServed()
	second := r.connect()
	requireRefusal(t, second.ask(&messages.GetClusters{}), messages.ErrBusy, "maxConnections")
	second.requireClosed()
	require.NoError(t, first.Close())
	r.await("the place to be free", func() bool { return r.metric("connections", "") == 0 })
	r.connect().requireServed()
}

type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestRunningOutOfDescriptorsDoesNotEndTheAcceptLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, listener: func(l net.Listener) net.Listener {
			return &exhaustedListener{l, 50}
		}})
		r.connect().requireServed()
		require.Equal(t, 1, r.logs.Len())
	})
}
