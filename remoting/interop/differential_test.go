//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// TestSameRepliesAsJava also shows that package client works with Java's server.
// The histories stay clear of the deliberate differences in docs/compatibility.md.
func TestSameRepliesAsJava(t *testing.T) {
	const histories, steps = 24, 250
	pair := pair{ours: startOurs(t), java: release(t, "5").startNameServer()}
	for seed := range uint64(histories) {
		pair.t, pair.seed = t, seed
		h := newHistory(&pair, seed)
		for range steps {
			h.change()
			h.look()
		}
		for _, b := range h.brokers {
			h.unregister(b)
		}
	}
	t.Logf("%d replies were the same", pair.compared)
}

// pair sends each request to both servers.
type pair struct {
	t          *testing.T
	ours, java *nameServer
	seed       uint64
	compared   int
}

func (p *pair) ask(request messages.Request) {
	p.t.Helper()
	ours, java := p.comparable(p.ours, request), p.comparable(p.java, request)
	if ours != java {
		p.t.Fatalf("seed %d, %T%+v\nours: %s\nJava: %s", p.seed, request, request, ours, java)
	}
	p.compared++
}

func (p *pair) comparable(s *nameServer, request messages.Request) string {
	reply, err := s.Ask(p.t.Context(), request)
	if refusal, ok := errors.AsType[*messages.Error](err); ok {
		return fmt.Sprint("code ", int(refusal.Code))
	}
	must(p.t, err)
	switch r := reply.(type) {
	case *messages.TopicList:
		r.BrokerAddr = fmt.Sprint(r.BrokerAddr != "") // It may be any broker's.
	case *messages.SettingsUpdated:
		r.Note = ""
	}
	text, err := json.Marshal(reply)
	must(p.t, err)
	return string(text)
}

type simulatedBroker struct {
	messages.RegisterBroker
	topics     map[string]messages.TopicConfig
	registered bool
}

type history struct {
	*pair
	random  *rand.Rand
	brokers []*simulatedBroker
	topics  []string
	groups  []string
}

func pick[E any](random *rand.Rand, choices ...E) E { return choices[random.IntN(len(choices))] }

func newHistory(p *pair, seed uint64) *history {
	h := &history{
		pair: p, random: rand.New(rand.NewPCG(seed, 1)), topics: []string{"a", "b", "c", "订单", "%RETRY%e", "f"},
	}
	for g := range 3 {
		h.groups = append(h.groups, fmt.Sprintf("group-%d-%d", seed, g))
		acting := pick(h.random, messages.ActingMasterUnknown, messages.ActingMasterOff, messages.ActingMasterOn,
			messages.ActingMasterOn)
		for id := range 3 {
			b := &simulatedBroker{topics: map[string]messages.TopicConfig{}, RegisterBroker: messages.RegisterBroker{
				Cluster: fmt.Sprint("cluster-", g%2), Group: h.groups[g], ID: int64(id), ActingMaster: acting,
				Timeout: time.Hour,
				Addr:    fmt.Sprintf("127.0.%d.%d:1", g, id+1), HAAddr: fmt.Sprintf("127.0.%d.%d:2", g, id+1),
				Zone: pick(h.random, "", "east", "West"),
			}}
			static := "static-" + b.Group
			b.Mappings = []messages.Mapping{
				{
					Topic: static, Group: b.Group, Epoch: 7, TotalQueues: 2,
					Queues: []messages.QueueID{{Logical: 0, Physical: 1}},
				},
			}
			b.topics[static] = messages.TopicConfig{Name: static, ReadQueues: 2, WriteQueues: 2, Perm: 6}
			h.editTopic(b)
			h.brokers = append(h.brokers, b)
		}
	}
	h.ask(&messages.UpdateSettings{Changes: map[string]string{
		"supportActingMaster": fmt.Sprint(seed&1 == 0), "orderMessageEnable": fmt.Sprint(seed&2 == 0),
		"returnOrderTopicConfigToBroker": fmt.Sprint(seed&4 == 0),
	}})
	return h
}

// randomTopic gives a topic the same flags everywhere, since Java reads them
// from whichever group its hash map has first.
func (h *history) randomTopic() messages.TopicConfig {
	i := h.random.IntN(len(h.topics))
	return messages.TopicConfig{
		Name: h.topics[i], ReadQueues: h.random.Int32N(9), WriteQueues: h.random.Int32N(9),
		Perm: pick[int32](h.random, 2, 4, 6, 6, 7), SysFlag: int32(i % 4),
	}
}

func (h *history) editTopic(b *simulatedBroker) messages.TopicConfig {
	topic := h.randomTopic()
	b.topics[topic.Name] = topic
	b.Version.Counter++
	return topic
}

func (h *history) register(b *simulatedBroker) {
	b.Topics, b.registered = slices.Collect(maps.Values(b.topics)), true
	b.FilterServers = pick(h.random, nil, nil, []string{"127.0.0.1:3"})
	h.ask(&b.RegisterBroker)
}

func (h *history) unregister(b *simulatedBroker) {
	if !b.registered {
		return
	}
	h.ask(&messages.UnregisterBroker{Cluster: b.Cluster, Group: b.Group, ID: b.ID, Addr: b.Addr})
	b.registered = false
	eventually(h.t, "Java to carry out an unregistration", func() bool {
		status, err := h.java.QueryDataVersion(h.t.Context(), &messages.QueryDataVersion{
			Cluster: b.Cluster, Group: b.Group, Addr: b.Addr,
		})
		return err == nil && status.Stored == nil
	})
}

func (h *history) change() {
	b, topic := pick(h.random, h.brokers...), h.randomTopic()
	namespace := pick(h.random, messages.OrderNamespace, "app")
	roll := h.random.IntN(20)
	switch {
	case roll < 5 || !b.registered:
		h.register(b)
	case roll < 7:
		h.editTopic(b)
		h.register(b)
	case roll < 9:
		b.Topics = []messages.TopicConfig{h.editTopic(b)}
		h.ask(&b.RegisterBroker)
	case roll < 13:
		h.unregister(b)
	case roll < 14:
		h.swapIDs(b)
	case roll < 15:
		h.ask(pick[messages.Request](h.random, &messages.WipeWritePerm{Group: b.Group},
			&messages.AddWritePerm{Group: b.Group}))
	case roll < 16:
		h.ask(&messages.DeleteTopic{Topic: topic.Name, Cluster: pick(h.random, "", b.Cluster, "unknown")})
	case roll < 17:
		h.ask(&messages.RegisterTopic{Topic: topic.Name, Queues: []messages.Queue{
			{
				Group: b.Group, ReadQueues: topic.ReadQueues, WriteQueues: topic.WriteQueues, Perm: topic.Perm,
				SysFlag: topic.SysFlag,
			},
		}})
	case roll < 19:
		h.ask(&messages.PutKV{
			Namespace: namespace, Key: topic.Name, Value: fmt.Sprintf("%s:%d \"é\"\n", b.Group, topic.ReadQueues),
		})
	default:
		h.ask(&messages.DeleteKV{Namespace: namespace, Key: topic.Name})
	}
}

// swapIDs gives b the id of an absent member of its group, as a failover does.
func (h *history) swapIDs(b *simulatedBroker) {
	for _, other := range h.brokers {
		if other.Group == b.Group && !other.registered {
			b.ID, other.ID = other.ID, b.ID
			h.register(b)
			return
		}
	}
}

func (h *history) look() {
	b, topic := pick(h.random, h.brokers...), pick(h.random, h.topics...)
	for _, request := range []messages.Request{
		&messages.GetRoute{Topic: topic},
		&messages.GetRoute{Topic: pick(h.random, topic, "static-"+b.Group), Zone: pick(h.random, "", "EAST", "west")},
		&messages.GetClusters{},
		&messages.GetMembers{Cluster: b.Cluster, Group: b.Group},
		&messages.ListTopics{
			Filter: messages.TopicFilter(h.random.IntN(int(messages.SystemTopics) + 1)), Cluster: b.Cluster,
		},
		&messages.QueryDataVersion{
			Cluster: b.Cluster, Group: b.Group, Addr: b.Addr,
			Version: pick(h.random, b.Version, messages.DataVersion{}),
		},
		&messages.Heartbeat{Cluster: b.Cluster, Group: b.Group, Addr: b.Addr},
		&messages.GetKV{Namespace: messages.OrderNamespace, Key: topic},
		&messages.ListKV{Namespace: pick(h.random, "app", "unknown")},
	} {
		h.ask(request)
	}
}
