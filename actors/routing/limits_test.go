package routing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestALimitRefusesGrowthAndChangesNothing(t *testing.T) {
	first := func(changes ...func(*messages.RegisterBroker)) *messages.RegisterBroker {
		r := masterOf(0, 0, topicsNamed("t", 2)...)
		r.Mappings, r.FilterServers = []messages.Mapping{{Topic: "t0"}}, []string{"f:1"}
		for _, change := range changes {
			change(r)
		}
		return r
	}
	for _, c := range []struct {
		setting string
		request messages.Request
	}{
		{"maxBrokers (1)", masterOf(1, 0)},
		{"maxTopics (2)", first(func(r *messages.RegisterBroker) { r.Topics, r.Zone = topicsNamed("t", 3), "east" })},
		{"maxTopics (2)", &messages.RegisterTopic{Topic: "new", Queues: []messages.Queue{{Group: "g0"}}}},
		{"maxMappings (1)", first(func(r *messages.RegisterBroker) { r.Mappings[0].Topic, r.Group = "t1", "moved" })},
		{"maxFilterServers (1)", first(func(r *messages.RegisterBroker) { r.FilterServers = []string{"f:1", "f:2"} })},
	} {
		f := newFleet()
		s := f.env.Settings
		s.MaxBrokers, s.MaxTopics, s.MaxMappings, s.MaxFilterServers = 1, 2, 1, 1
		require.IsType(t, &messages.Registered{}, f.publish(first()))
		before := f.Freeze()
		f.env.Now = start.Add(time.Minute)

		refusal, _ := f.publish(c.request).(*messages.Error)
		require.ErrorContains(t, refusal, c.setting)
		require.Equal(t, before.Revision(), f.Revision(), c.setting)
		require.Equal(t, dump(before), dump(&f.View))
		if r, ok := c.request.(*messages.RegisterBroker); ok && r.Addr == "g0" {
			lease, _ := f.Lease(BrokerKey{"c", "g0"})
			require.Equal(t, f.env.Now, lease.LastSeen, "a refused registration must still renew the lease")
		}

		s.MaxTopics = 1
		successor := first(func(r *messages.RegisterBroker) { r.Addr = "successor" })
		require.IsType(t, &messages.Registered{}, f.publish(successor), "what adds nothing passes, even beyond a limit")
	}
}
