package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

const deltaVersion = 1

// delta takes a peer's [Mirror] from one View to another. Servers of different releases exchange it,
// so it may only gain fields that an earlier release can skip.
type delta struct {
	Version int `msgpack:"version"`
	// Groups has the groups that are new or changed, each in full.
	Groups     []deltaGroup `msgpack:"groups,omitempty"`
	GoneGroups []string     `msgpack:"goneGroups,omitempty"`
	// Queues has each queue that the patches refer to, once.
	Queues  []storedQueue `msgpack:"queues,omitempty"`
	Patches []deltaPatch  `msgpack:"patches,omitempty"`
	// RemappedTopics lose all their mappings, and get those in Mappings instead.
	RemappedTopics []string        `msgpack:"remapped,omitempty"`
	Mappings       []storedMapping `msgpack:"mappings,omitempty"`

	// The first release neither writes nor reads the rest.

	// Now is the sender's reading of the set's clock.
	Now int64 `msgpack:"now,omitempty"`
	// Manual has all manual topics of each group in which they have changed.
	Manual        map[string][]string `msgpack:"manual,omitempty"`
	Commands      []storedCommand     `msgpack:"commands,omitempty"`
	ForgottenUpTo int64               `msgpack:"forgottenUpTo,omitempty"`
}

type deltaGroup struct {
	Group   storedGroup             `msgpack:"group"`
	Unheard map[string]deltaUnheard `msgpack:"unheard,omitempty"` // The key is an address.
	// AliveSince is the aliveSince of the group's lowest member. The first release lacks it.
	AliveSince int64 `msgpack:"knownSince,omitempty"`
}

// deltaUnheard describes a member that the sender does not hear first-hand.
type deltaUnheard struct {
	// Left is how long the sender would keep the broker if it heard nothing more.
	Left time.Duration `msgpack:"leftNanos"`
	// Age is how long ago the broker was known to be alive. It is nil if the sender read the broker
	// from a server that does not say.
	Age *time.Duration `msgpack:"ageNanos"`
}

// deltaPatch is a patch for topics that all have the same layout.
type deltaPatch struct {
	Topics []string `msgpack:"topics"`
	// Queues has positions in delta.Queues, in the order of their groups. A position n sets that
	// queue, and its complement ^n removes the queue of that group.
	Queues []int32 `msgpack:"queues"`
}

// DeltaSince encodes the changes since old, for [Mirror.Apply].
func (v *View) DeltaSince(old *View, now time.Time) []byte {
	d := delta{
		Version: deltaVersion, RemappedTopics: cow.Changed(old.mappings, v.mappings), Now: int64(v.momentOf(now)),
		Manual: v.saveManual(old), Commands: v.saveCommands(old), ForgottenUpTo: int64(v.forgottenUpTo),
	}
	for _, name := range cow.Changed(old.groups, v.groups) {
		if g := v.groups.Get(name); g == nil {
			d.GoneGroups = append(d.GoneGroups, name)
		} else {
			d.Groups = append(d.Groups, deltaGroup{g.save(), v.unheardOf(g, now), int64(g.lowest().aliveSince)})
		}
	}
	positions := map[queueHandle]int32{}
	position := func(q queueHandle) int32 {
		at, known := positions[q]
		if !known {
			at = int32(len(d.Queues))
			positions[q] = at
			d.Queues = append(d.Queues, queue{Queue: q.Value()}.save())
		}
		return at
	}
	for pair, topics := range byLayouts(old, v, cow.Changed(old.topics, v.topics)) {
		p := deltaPatch{Topics: topics}
		for change := range changesBetween(pair.from, pair.to) {
			if change.drops() {
				p.Queues = append(p.Queues, ^position(change.from))
			} else {
				p.Queues = append(p.Queues, position(change.to))
			}
		}
		d.Patches = append(d.Patches, p)
	}
	for _, topic := range d.RemappedTopics {
		for _, m := range v.mappings.Get(topic).all() {
			d.Mappings = append(d.Mappings, saveMapping(m))
		}
	}
	data, _ := codec.Encode(d) // Plain data always encodes.
	return data
}

// IsUrgentSince reports whether the changes since old include a lost broker or an operator's command.
// Peers should get those soon, whereas they usually get a registration from the broker itself.
func (v *View) IsUrgentSince(old *View) bool { return v.urgentChanges != old.urgentChanges }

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
