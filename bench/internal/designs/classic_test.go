package designs

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestTheClassicsScanEvictsOnlyASilentBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, topics := Classic(t.Context()), []messages.TopicConfig{{Name: "t"}, {Name: "u"}}
		for _, name := range []string{"live", "silent"} {
			store.Apply(&messages.RegisterBroker{Group: name, Addr: name, Timeout: 7 * time.Second, Topics: topics}, 0)
		}
		for _, want := range [][]messages.Queue{{{Group: "live"}, {Group: "silent"}}, {{Group: "live"}}} {
			time.Sleep(6 * time.Second)
			store.Apply(&messages.Heartbeat{Addr: "live"}, 0)
			var route messages.Route
			require.NoError(t, store.Lookup(messages.GetRoute{Topic: "t"}, &route, nil))
			require.Equal(t, want, route.Queues)
		}
	})
}

func TestTheClassicTakesHeartbeatsDuringAWriteAndRemovesInBatches(t *testing.T) {
	c, topics := newClassic(), []messages.TopicConfig{{Name: "t"}}
	for i, name := range []string{"live", "lost", "lost too"} {
		c.Apply(&messages.RegisterBroker{Group: name, Addr: name, Topics: topics}, routing.Channel(i))
	}
	survivor := c.live[routing.BrokerKey{Addr: "live"}]
	survivor.lastSeen.Store(0)

	c.lock.Lock() // None of the next three calls would return if it needed this lock.
	c.Disconnect(1)
	c.Disconnect(2)
	c.Apply(&messages.Heartbeat{Addr: "live"}, 0)
	c.lock.Unlock()
	require.Positive(t, survivor.lastSeen.Load())

	c.removeDisconnected(<-c.closed)
	var route messages.Route
	require.NoError(t, c.Lookup(messages.GetRoute{Topic: "t"}, &route, nil))
	require.Equal(t, []messages.Queue{{Group: "live"}}, route.Queues)
}
