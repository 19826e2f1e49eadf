package remoting_test

import (
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

const outsideMap = "outside.map=127.0.0.5:10911>mq.example.com:30911, 127.0.0.6>203.0.113.6\n"

func brokerAt(name, addr string) *messages.RegisterBroker {
	b := master(name)
	b.Addr, b.HAAddr = addr, addr
	return b
}

func startMapped(t *testing.T, content string) (r *rig, path string) {
	path = writeFile(t, "addresses", content)
	r = start(t, setup{settings: []string{"addressFile=" + path, viaLoopback, "trustedNetworks=local,198.51.100.0/24"}})
	for name, addr := range map[string]string{"a": "127.0.0.5:10911", "b": "127.0.0.6:10921", "c": "127.0.0.7:10911"} {
		_, err := r.ns.RegisterBroker(t.Context(), brokerAt(name, addr))
		require.NoError(t, err)
	}
	return r, path
}

func (r *rig) connectFrom(source string) *peer {
	p := r.connect()
	p.send(proxyHeader(r.t, 2, source))
	return p
}

func (p *peer) routeOfT() string { return string(p.ask(&messages.GetRoute{Topic: "t"}).Body) }

func TestAnAudienceGetsMappedAddressesInEveryReply(t *testing.T) {
	r, _ := startMapped(t, "outside.clients=198.51.100.0/24\n"+outsideMap)
	outside, inside := r.connectFrom("198.51.100.9"), r.connect()
	for range 2 { // The second time, routes come from the cache.
		for _, request := range []messages.Request{
			&messages.GetRoute{Topic: "t"}, &messages.GetRoute{Topic: "t", Zone: " "}, &messages.GetClusters{},
			&messages.GetMembers{Cluster: "c", Group: "a"},
			&messages.ExplainRoute{Topic: "t"}, &messages.GetFleet{},
		} {
			mapped, unmapped := string(outside.ask(request).Body), string(inside.ask(request).Body)
			require.Contains(t, mapped, "mq.example.com:30911", "%T", request)
			require.NotRegexp(t, `127\.0\.0\.[56]`, mapped, "%T", request)
			require.Contains(t, unmapped, "127.0.0.5:10911", "%T", request)
			require.NotContains(t, unmapped, "example.com", "%T", request)
		}
	}
	require.Contains(t, outside.routeOfT(), `"203.0.113.6:10921"`)
	require.Contains(t, outside.routeOfT(), `"127.0.0.7:10911"`)
	require.Contains(t, string(inside.ask(&messages.ExplainRoute{Topic: "t", As: "outside"}).Body),
		`"unmapped":["127.0.0.7:10911"]`)
	requireRefusal(t, inside.ask(&messages.ExplainRoute{Topic: "t", As: "elsewhere"}),
		messages.ErrNotFound, "only outside")

	events := outside.exchange(protocol.WriteWatch(&messages.Watch{Subject: messages.SubjectTopics})).Body
	require.Contains(t, string(events), "mq.example.com:30911")
	require.NotContains(t, string(events), "127.0.0.5")
}

func TestBrokersAndPeersInAnAudiencesNetworkGetRealAddresses(t *testing.T) {
	r, _ := startMapped(t, "outside.clients=0.0.0.0/0\n"+outsideMap)
	slave, registration := r.connectFrom("127.0.0.6"), brokerAt("a", "127.0.0.6:10911")
	require.Contains(t, string(slave.ask(&messages.GetMembers{Cluster: "c", Group: "a"}).Body),
		"127.0.0.5:10911", "before it registers")
	registration.ID = 1
	require.Equal(t, "127.0.0.5:10911", slave.ask(registration).Fields.Get("masterAddr"))
	require.NotContains(t, slave.routeOfT(), "example.com")
	tables := string(r.connect().exchange(protocol.WriteWatch(&messages.Watch{Subject: messages.SubjectTables})).Body)
	require.Contains(t, tables, "127.0.0.5:10911")
	require.NotContains(t, tables, "example.com")
}

func TestTheAddressFileIsFollowed(t *testing.T) {
	r, path := startMapped(t, "outside.clients=198.51.100.0/24\n"+outsideMap)
	outside, further := r.connectFrom("198.51.100.9"), listen(t)
	require.Contains(t, outside.routeOfT(), "mq.example.com")

	port := further.Addr().(*net.TCPAddr).Port
	require.NoError(t, os.WriteFile(path, fmt.Append(nil, outsideMap, "outside.port=", port), 0o600))
	r.await("the port to be found taken", func() bool { return r.metric("reload_failing", "addresses") == 1 })
	require.NotContains(t, outside.routeOfT(), "mq.example.com")
	require.NoError(t, further.Close())
	r.await("the port to open", func() bool { return r.metric("reload_failing", "addresses") == 0 })
	r.dial = dialer(further.Addr())
	require.Contains(t, r.connect().routeOfT(), "mq.example.com")

	taken, earlier := listen(t), r.connect()
	defer taken.Close()
	require.NoError(t,
		os.WriteFile(path, fmt.Append(nil, outsideMap, "outside.port=", taken.Addr().(*net.TCPAddr).Port), 0o600))
	r.await("the next port to be found taken", func() bool { return r.metric("reload_failing", "addresses") == 1 })
	require.Contains(t, r.connect().routeOfT(), "mq.example.com", "the old port serves meanwhile")
	require.NoError(t, os.WriteFile(path, fmt.Append(nil, outsideMap, "outside.port=", port), 0o600))
	r.await("the edit to be undone", func() bool { return r.metric("reload_failing", "addresses") == 0 })
	require.Contains(t, earlier.routeOfT(), "mq.example.com")

	require.NoError(t, os.WriteFile(path, []byte("outside.map=nonsense"), 0o600))
	r.await("the bad edit to be seen", func() bool { return r.metric("reload_failing", "addresses") == 1 })
	require.Contains(t, r.connect().routeOfT(), "mq.example.com")
}
