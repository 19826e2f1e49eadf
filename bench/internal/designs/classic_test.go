package designs_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/designs"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestTheClassicsScanEvictsOnlyASilentBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, topics := designs.Classic(t.Context()), []messages.TopicConfig{{Name: "t"}, {Name: "u"}}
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
