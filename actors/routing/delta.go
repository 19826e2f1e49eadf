package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

const deltaVersion = 1

// delta takes a peer's [Mirror] from one View to another. Servers of different
// releases exchange it, so it is made of the saved types, which never change.
type delta struct {
	Version    int            `msgpack:"version"`
	Groups     []deltaGroup   `msgpack:"groups,omitempty"` // New or changed.
	GoneGroups []string       `msgpack:"goneGroups,omitempty"`
	Queues     []savedQueue   `msgpack:"queues,omitempty"`
	Patches    []deltaPatch   `msgpack:"patches,omitempty"`
	Remapped   []string       `msgpack:"remapped,omitempty"` // Topics whose mappings are replaced by
	Mappings   []savedMapping `msgpack:"mappings,omitempty"` // these.
}

type deltaGroup struct {
	Group      savedGroup              `msgpack:"group"`
	Unheard    map[string]deltaUnheard `msgpack:"unheard,omitempty"` // By address.
	Amendments uint64                  `msgpack:"amendments,omitempty"`
}

// deltaUnheard is about a member that the sender does not hear first-hand.
type deltaUnheard struct {
	Left time.Duration  `msgpack:"leftNanos"` // For which it would keep the broker without further word.
	Age  *time.Duration `msgpack:"ageNanos"`  // Of its word. Nil if that came from a server that has no peers.
}

// deltaPatch is for topics that all have the same layout.
type deltaPatch struct {
	Topics []string `msgpack:"topics"`
	// Positions in delta.Queues, by group. The complement of one drops its group.
	Queues []int32 `msgpack:"queues"`
}

// DeltaSince encodes the changes since old, for [Mirror.Apply].
func (v *View) DeltaSince(old *View, now time.Time) []byte {
	d := delta{Version: deltaVersion, Remapped: cow.Changed(old.mappings, v.mappings)}
	for _, name := range cow.Changed(old.groups, v.groups) {
		if g := v.groups.Get(name); g == nil {
			d.GoneGroups = append(d.GoneGroups, name)
		} else {
			d.Groups = append(d.Groups, deltaGroup{g.save(), v.unheardOf(g, now), g.amendments})
		}
	}
	positions := map[queueHandle]int32{}
	position := func(q queueHandle) int32 {
		at, known := positions[q]
		if !known {
			at, positions[q] = int32(len(d.Queues)), int32(len(d.Queues))
			d.Queues = append(d.Queues, queue{Queue: q.Value()}.save())
		}
		return at
	}
	for pair, topics := range byLayouts(old, v, cow.Changed(old.topics, v.topics)) {
		p := deltaPatch{Topics: topics}
		for _, change := range patchBetween(pair.from, pair.to) {
			if change.drops() {
				p.Queues = append(p.Queues, ^position(change.from))
			} else {
				p.Queues = append(p.Queues, position(change.to))
			}
		}
		d.Patches = append(d.Patches, p)
	}
	for _, topic := range d.Remapped {
		for _, m := range v.mappings.Get(topic).all() {
			d.Mappings = append(d.Mappings, saveMapping(m))
		}
	}
	data, _ := codec.Encode(d) // Plain data always encodes.
	return data
}

func (v *View) unheardOf(g *group, now time.Time) map[string]deltaUnheard {
	unheard := map[string]deltaUnheard{}
	for _, m := range g.members {
		switch live := v.brokers.Get(m.key()); {
		case m.isFirstHand():
		case m.isSecondHand():
			unheard[m.Addr] = deltaUnheard{m.Timeout, new(time.Duration)}
		case !live.unheard:
			unheard[m.Addr] = deltaUnheard{live.Deadline.Sub(now), new(now.Sub(live.LastSeen))}
		case live.knownAt.IsZero():
			unheard[m.Addr] = deltaUnheard{Left: live.Deadline.Sub(now)}
		default:
			unheard[m.Addr] = deltaUnheard{live.Deadline.Sub(now), new(now.Sub(live.knownAt))}
		}
	}
	return unheard
}
