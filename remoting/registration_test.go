package remoting_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func TestARepeatedRegistrationDoesAllThatTheFirstDid(t *testing.T) {
	r := start(t, setup{})
	p, a := r.connect(), master("a")
	repeat := func(changes ...func(*wire.Frame)) {
		for range 2 {
			require.Zero(t, p.ask(a, changes...).Code)
		}
	}
	repeat()
	require.NoError(t, r.ns.DeleteTopic(t.Context(), "t", ""))
	repeat()
	require.Contains(t, p.routeOfT(), a.Addr, "a deleted topic comes back")

	require.NoError(t,
		r.ns.UnregisterBroker(t.Context(), &messages.UnregisterBroker{
			Cluster: a.Cluster, Group: a.Group, Addr: a.Addr,
		}))
	repeat()
	require.Contains(t, p.routeOfT(), a.Addr, "an evicted broker comes back")

	a.HAAddr, a.Zone = "127.0.0.1:7", "east"
	require.NoError(t, r.ns.PutKV(t.Context(), messages.OrderNamespace, "t", "a:1"))
	require.Contains(t, string(p.ask(a).Body), "a:1", "the reply is new")
	require.Equal(t, a.HAAddr, r.ns.View().Brokers()[0].HAAddr, "the header is read")

	a.Group, a.Addr = "b", "127.0.0.1:8"
	repeat()
	require.Equal(t, 2, strings.Count(p.routeOfT(), `"readQueueNums"`), "another broker has the same body")
	requireRefusal(t, p.ask(a, func(f *wire.Frame) {
		f.Fields = append(wire.Fields{{Key: "bodyCrc32", Value: "1"}}, f.Fields[:6]...)
	}), messages.ErrFailed, "crc32")
}
