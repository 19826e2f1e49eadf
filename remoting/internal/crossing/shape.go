package crossing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// ShapeForRocketMQ makes a filled struct keep the rules that package messages states, and on which RocketMQ's
// protocol relies. It has tables where we have sorted lists, and its timeouts are whole milliseconds.
func ShapeForRocketMQ(pointer any) {
	switch m := pointer.(type) {
	case *messages.Error:
		m.Code, m.Cause = 1+m.Code&1023, cmp.Or(m.Cause, "cause")
	case *messages.RegisterBroker:
		m.Group, m.Timeout = cmp.Or(m.Group, "g"), wholeMilliseconds(m.Timeout)
		m.ActingMaster = (m.ActingMaster & math.MaxInt32) % (messages.ActingMasterOn + 1)
	case *messages.ControllerHeartbeat:
		m.Timeout = cmp.Or(wholeMilliseconds(m.Timeout), time.Second)
	case *messages.ListTopics:
		m.Filter = (m.Filter & math.MaxInt32) % (messages.SystemTopics + 1)
	case *messages.TopicList:
		slices.Sort(m.Topics)
	case *messages.TopicCount:
		m.Count &= math.MaxInt32
	case *messages.Mapping:
		m.Group, m.Scope = cmp.Or(m.Group, "g"), cmp.Or(m.Scope, "s")
		m.Queues = sortedSet(m.Queues, func(id messages.QueueID) int32 { return id.Logical })
	case *messages.Group:
		m.Members = sortedSet(m.Members, func(b messages.Member) int64 { return b.ID })
	case *messages.Members:
		m.Members = sortedSet(m.Members, func(b messages.Member) int64 { return b.ID })
	case *messages.Clusters:
		m.Groups = sortedSet(m.Groups, func(g messages.Group) string { return g.Name })
	case *messages.Route:
		shapeRoute(m)
	case *messages.Event:
		shapeEvent(m)
	case *messages.SyncState:
		shapeState(m)
	case *messages.SyncStates:
		m.Groups = sortedSet(m.Groups, func(g messages.SyncState) string { return g.Name })
	case *messages.Elected:
		if m.Group.MasterID == 0 { // An election without a winner is answered with an error.
			m.Group = messages.SyncState{}
		}
	case *messages.ControllerNode:
		shapeNode(m)
	}
}

func wholeMilliseconds(d time.Duration) time.Duration { return (d & math.MaxInt32) * time.Millisecond }

// shapeRoute gives each group one Queue, and each broker an address of its own.
func shapeRoute(r *messages.Route) {
	r.Ordered = r.Ordered || r.OrderConf != ""
	r.Mappings = sortedSet(r.Mappings, func(m messages.Mapping) string { return m.Group })
	r.Groups = sortedSet(r.Groups, func(g messages.Group) string { return g.Name })
	count := min(len(r.Groups), len(r.Queues))
	r.Groups, r.Queues = r.Groups[:count], r.Queues[:count]
	for i, g := range r.Groups {
		r.Queues[i].Group = g.Name
		for j := range g.Members {
			g.Members[j].Addr += fmt.Sprint(":", i, j)
		}
	}
}

// shapeEvent makes the groups of one name equal in all routes.
func shapeEvent(e *messages.Event) {
	byName := map[string]messages.Group{}
	for _, shared := range e.Routes {
		for i, g := range shared.Route.Groups {
			if _, isKnown := byName[g.Name]; !isKnown {
				byName[g.Name] = g
			}
			shared.Route.Groups[i] = byName[g.Name]
		}
	}
}

// shapeState takes the set and the master from the members.
func shapeState(g *messages.SyncState) {
	g.MasterEpoch, g.SetEpoch = g.MasterEpoch&math.MaxInt32, g.SetEpoch&math.MaxInt32
	g.Members = slices.DeleteFunc(g.Members, func(m messages.SyncMember) bool { return m.ID == 0 })
	g.Members = sortedSet(g.Members, func(m messages.SyncMember) int64 { return m.ID })
	g.Set = g.Set[:min(len(g.Set), len(g.Members))]
	for i := range g.Set {
		g.Set[i] = g.Members[i].ID
	}
	if len(g.Set) == 0 {
		g.MasterID = 0
	} else if g.MasterID != 0 {
		g.MasterID = g.Set[len(g.Set)-1]
	}
}

// shapeNode picks forms that the settings allow. An id is a name for DLedger, and an address for jRaft.
func shapeNode(n *messages.ControllerNode) {
	forms := []string{"host:9878", "[::1]:9878", "10.0.0.1:9880", "节点"}
	n.ID, n.Addr = forms[len(n.ID)%4], forms[len(n.Addr)%3]
}

// sortedSet sorts a list by a key, and keeps one item for each key.
func sortedSet[E any, K cmp.Ordered](list []E, key func(E) K) []E {
	slices.SortStableFunc(list, func(a, b E) int { return cmp.Compare(key(a), key(b)) })
	return slices.CompactFunc(list, func(a, b E) bool { return key(a) == key(b) })
}
