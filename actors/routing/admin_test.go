package routing

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

// registerTopic returns a command that puts a topic on a group, once for each count of queues.
func registerTopic(topic, group string, counts ...int32) *messages.RegisterTopic {
	r := &messages.RegisterTopic{Topic: topic}
	for _, n := range counts {
		r.Queues = append(r.Queues, messages.Queue{Group: group, ReadQueues: n, Perm: 6})
	}
	return r
}

// requireEffects sends commands to a server that hears the master of the group a first-hand.
func requireEffects(t *testing.T, tables *Tables, env Env) {
	for _, c := range []struct {
		name    string
		command messages.Request
		want    bool
	}{
		{"adding a permission that is there", &messages.AddWritePerm{Group: "a"}, false},
		{"wiping", &messages.WipeWritePerm{Group: "a"}, true},
		{"wiping twice", &messages.WipeWritePerm{Group: "a"}, false},
		{"adding a wiped permission", &messages.AddWritePerm{Group: "a"}, true},
		{"wiping an unknown group", &messages.WipeWritePerm{Group: "unknown"}, false},

		{"registering a topic", registerTopic("new", "a", 1), true},
		{"registering the same queues again", registerTopic("new", "a", 1), false},
		{"registering a group twice, ending with the same queues", registerTopic("new", "a", 2, 1), false},
		{"registering other queues", registerTopic("new", "a", 2), true},
		{"registering on an unknown group", registerTopic("new", "unknown", 1), false},
		// No route changes, but the rest of a split registration can no longer overwrite these queues.
		{"registering the queues that the broker declared", registerTopic("a", "a", 0), true},

		{"deleting an unknown topic", &messages.DeleteTopic{Topic: "unknown"}, false},
		{"deleting from another cluster", &messages.DeleteTopic{Topic: "new", Cluster: "other"}, false},
		{"deleting", &messages.DeleteTopic{Topic: "new"}, true},
		{"deleting twice", &messages.DeleteTopic{Topic: "new"}, false},
	} {
		require.Equal(t, c.want, tables.Apply(c.command, env).HasEffect, c.name)
	}
}

func TestACommandHasAnEffectOnlyIfItChangesSomething(t *testing.T) {
	t.Run("alone", func(t *testing.T) {
		f := newFleet()
		topics := []messages.TopicConfig{{Name: "a", Perm: 6}, {Name: "t", Perm: 6}}
		outcome := f.Apply(&messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "a0", Topics: topics}, f.env)
		require.False(t, outcome.HasEffect, "a registration is not a command")
		requireEffects(t, &f.Tables, f.env)
	})
	t.Run("with peers", func(t *testing.T) {
		s, _ := settledSet(t)
		requireEffects(t, s.servers[0].Tables, s.env(0))
	})
}

func TestHasEffectAgreesWithTheTables(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSet(t, 1)
		s.brokers = nil
		hasPeers := rapid.Bool().Draw(t, "hasPeers")
		if !hasPeers {
			s.settings.Peers = ""
		}
		for _, request := range rapid.SliceOfN(generate.RouteWrite(), 20, 40).Draw(t, "requests") {
			if !hasPeers {
				applyAndCheckEffect(t, s.servers[0].Tables, request, s.env(1))
				continue
			}
			on := s.servers[rapid.IntRange(0, 2).Draw(t, "server")]
			s.handle(applyAndCheckEffect(t, on.Tables, request, s.env(1)))
			s.run(tick)
		}
	})
}

// applyAndCheckEffect applies a request. For a command, it checks HasEffect by comparing the whole tables.
func applyAndCheckEffect(t require.TestingT, tables *Tables, request messages.Request, env Env) Outcome {
	before := tables.Freeze()
	outcome := tables.Apply(request, env)
	switch request.(type) {
	case *messages.RegisterTopic, *messages.DeleteTopic, *messages.WipeWritePerm, *messages.AddWritePerm:
		sameRoutes := dump(before) == dump(&tables.View)
		sameOrigins := maps.Equal(queuesOf(before), queuesOf(&tables.View))
		require.Equal(t, !sameRoutes || !sameOrigins, outcome.HasEffect, "%T", request)
	}
	return outcome
}
