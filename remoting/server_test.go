package remoting_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func oneWay(f *wire.Frame) { f.Flag = wire.FlagOneWay }

func TestFramesMayBeSplitAtAnyByte(t *testing.T) {
	r := start(t, setup{pipes: true, settings: []string{viaLoopback}})
	stream := slices.Concat(
		[]byte("PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\n"),
		frameOf(t, master("a"), oneWay),
		frameOf(t, &messages.GetRoute{Topic: "unknown"}, oneWay),
		frameOf(t, &messages.GetClusters{}, func(f *wire.Frame) { f.Flag = wire.FlagReply }),
		frameOf(t, &messages.GetRoute{Topic: "t"}, func(f *wire.Frame) { f.Format, f.Opaque = wire.Binary, 7 }))
	for at := 1; at < len(stream); at++ {
		p := r.connect()
		p.send(stream[:at])
		p.send(stream[at:])
		require.Equal(t, wire.Header{
			Format: wire.Binary, Opaque: 7, Flag: wire.FlagReply, Version: wire.Version,
		}, p.read().Header)
	}
}

func TestPipelinedRequestsTakeEffectInOrder(t *testing.T) {
	p := start(t, setup{settings: []string{"maxRequestsInFlight=4"}}).connect()
	var stream []byte
	for i := range 100 {
		stream = append(stream, frameOf(t, &messages.PutKV{Namespace: "n", Key: "k", Value: strconv.Itoa(i)})...)
	}
	p.send(append(stream, frameOf(t, &messages.GetKV{Namespace: "n", Key: "k"})...))
	for range 100 {
		require.Zero(t, p.read().Code)
	}
	require.Equal(t, "99", p.read().Fields.Get("value"))
}

func TestALookupAllocatesNothing(t *testing.T) {
	const batch = 1000
	p := start(t, setup{}).connect()
	require.Zero(t, p.ask(master("a")).Code)
	lookup := frameOf(t, &messages.GetRoute{Topic: "t"})
	p.send(lookup)
	reply, err := p.read().Append(nil)
	require.NoError(t, err)
	requests, replies := bytes.Repeat(lookup, batch), make([]byte, batch*len(reply))
	perBatch := testing.AllocsPerRun(20, func() {
		_, _ = p.Write(requests)
		_, err = io.ReadFull(p, replies)
	})
	require.NoError(t, err)
	require.Equal(t, bytes.Repeat(reply, batch), replies)
	require.Less(t, perBatch/batch, 0.1) // Timers allocate, and the race detector empties pools.
}

func TestCachedRoutesAreEachClientsOwn(t *testing.T) {
	r := start(t, setup{settings: []string{"orderMessageEnable=true"}})
	p := r.connect()
	p.ask(master("a"))
	p.ask(&messages.PutKV{Namespace: messages.OrderNamespace, Key: "u", Value: "a:1"})
	for range 2 {
		require.Contains(t, string(p.ask(&messages.GetRoute{Topic: "t"}).Body), `{"0":"a"}`)
		require.Contains(t,
			string(p.ask(&messages.GetRoute{Topic: "t"}, func(f *wire.Frame) { f.Version = 317 }).Body), `{0:"a"}`)
		require.Contains(t, string(p.ask(&messages.GetRoute{Topic: "t", Zone: "elsewhere"}).Body), `"brokerDatas":[]`)
		require.Contains(t, string(p.ask(&messages.GetRoute{Topic: "u"}).Body), "orderTopicConf")
	}
}

func TestMoreRoutesThanTheCacheHolds(t *testing.T) {
	r, broker := start(t, setup{}), master("a")
	for i := range int32(20000) {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: strconv.Itoa(int(i)), ReadQueues: i})
	}
	p := r.connect()
	p.ask(broker)
	for _, topic := range broker.Topics[2:] {
		require.Contains(t, string(p.ask(&messages.GetRoute{Topic: topic.Name}).Body),
			`"readQueueNums":`+topic.Name+",")
	}
}

func TestACloseEvictsAndATimeoutCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true})
		closing, silent, broker := r.connect(), r.connect(), master("silent")
		broker.Timeout = 5 * time.Second
		closing.ask(master("a"))
		closing.ask(master("b"))
		silent.ask(broker)
		began := time.Now()
		require.NoError(t, closing.Close())
		synctest.Wait()
		require.Len(t, r.ns.View().Brokers(), 1)
		silent.requireClosed()
		require.Equal(t, broker.Timeout, time.Since(began))
		require.Empty(t, r.ns.View().Brokers())
	})
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, setup{pipes: true}).connect()
		time.Sleep(100 * time.Second)
		p.requireServed()
		began := time.Now()
		p.requireClosed()
		require.Equal(t, 120*time.Second, time.Since(began))
	})
}

func alwaysJustPaused(*actors.NameServer) remoting.StandIn {
	return remoting.StandIn{Recovering: func() bool { return true }}
}

func TestPausesPutOffAnIdleCloseByThreeSecondsAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, setup{pipes: true, standIn: alwaysJustPaused}).connect()
		time.Sleep(122 * time.Second)
		p.requireServed()
		began := time.Now()
		p.requireClosed()
		require.Equal(t, 123*time.Second, time.Since(began), "each silence has a grace of its own")
	})
}

func TestASlowReaderIsDroppedOnlyAtTheStallTimeout(t *testing.T) {
	for _, useTLS := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p, request := start(t, setup{pipes: true}).connect(), frameOf(t, &messages.GetClusters{})
			if useTLS {
				p = p.secured(&tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12})
			}
			p.send(request)
			time.Sleep(9 * time.Second)
			require.Zero(t, p.read().Code)

			time.Sleep(time.Second)
			p.send(request)
			began := time.Now()
			_, err := p.Write(request)
			require.Error(t, err)
			require.Equal(t, 10*time.Second, time.Since(began))
		})
	}
}

func TestBrokersAreToldOfANewLowestID(t *testing.T) {
	r, slavePort := start(t, setup{settings: []string{"notifyMinBrokerIdChanged=true"}}), listen(t)
	passing, err := remoting.Serve(listen(t), r.ns, nil) // It must not take the notices with it.
	require.NoError(t, err)
	passing.Close()
	p := r.connect()
	p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", ID: 1, Addr: slavePort.Addr().String()})
	p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "127.0.0.1:1", HAAddr: "127.0.0.1:2"})
	socket, err := slavePort.Accept()
	require.NoError(t, err)
	defer socket.Close()
	require.Equal(t, wire.Header{Code: 905, Flag: wire.FlagOneWay, Version: wire.Version, Fields: wire.Fields{
		{Key: "minBrokerId", Value: "0"}, {Key: "minBrokerAddr", Value: "127.0.0.1:1"},
		{Key: "haBrokerAddr", Value: "127.0.0.1:2"},
	}}, (&peer{socket, t}).read().Header)
}

func panickingAtALookup(ns *actors.NameServer) remoting.StandIn {
	lookUp := func(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
		if request.Topic == "panic" {
			panic("injected")
		}
		return ns.Lookup(request, out, isKnown)
	}
	return remoting.StandIn{Lookup: lookUp}
}

func TestAPanicOnAConnectionCostsOneRequest(t *testing.T) {
	r := start(t, setup{standIn: panickingAtALookup})
	p := r.connect()
	p.ask(master("a"))
	for range 20 {
		p.send(slices.Concat(frameOf(t, &messages.GetRoute{Topic: "panic"}),
			frameOf(t, &messages.GetRoute{Topic: "t"})))
		requireRefusal(t, p.read(), messages.ErrFailed, "internal error")
		require.Zero(t, p.read().Code)
	}
	require.Equal(t, 20, r.logs.FilterFieldKey("stack").Len())
}

func TestCloseAnswersWhatHasArrivedAndKeepsTheBrokers(t *testing.T) {
	r := start(t, setup{settings: []string{"kvConfigPath=" + filepath.Join(t.TempDir(), "kv.json")}})
	p := r.connect()
	p.ask(master("a"))
	p.send(bytes.Repeat(frameOf(t, &messages.PutKV{Namespace: "n", Key: "k"}), 50))
	r.Close()
	for range 50 {
		require.Zero(t, p.read().Code)
	}
	p.requireClosed()
	require.NoError(t, r.ns.Ping(t.Context()))
	require.Len(t, r.ns.View().Brokers(), 1)
}

func TestProbesMoveACounterAndNotTheLog(t *testing.T) {
	r := start(t, setup{})
	for range 1000 {
		socket, err := r.dial()
		require.NoError(t, err)
		require.NoError(t, socket.(*net.TCPConn).SetLinger(0))
		require.NoError(t, socket.Close())
	}
	r.connect().requireServed()
	// Some systems drop a reset connection unaccepted.
	require.Greater(t, r.metric("connections_accepted_total", ""), 1.0)
	require.Zero(t, r.logs.Len())
}

func TestOtherProtocolsGetOneHint(t *testing.T) {
	for greeting, hint := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n": "httpAddress", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n": "mqproxy",
	} {
		r := start(t, setup{})
		for range 5 {
			p := r.connect()
			p.send([]byte(greeting))
			p.requireClosed()
		}
		r.await("the warning", func() bool { return r.logs.Len() > 0 })
		require.Equal(t, 1, r.logs.Len())
		require.Contains(t, r.logs.All()[0].ContextMap()["error"], hint)
		require.InDelta(t, 5, r.metric("refusals_total", "other_protocol"), 0)
	}
}

func TestAnUnreadableFrameClosesAfterEarlierReplies(t *testing.T) {
	p := start(t, setup{}).connect()
	p.send(append(frameOf(t, &messages.GetClusters{}), 0, 0, 0, 5, 0, 0, 0, 1, '['))
	require.Zero(t, p.read().Code)
	p.requireClosed()
}
