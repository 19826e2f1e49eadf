package routing

import (
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A server with peers remembers the latest operator's command for each key, and its deltas pass
// those on, wherever they were given. This file has the record of them, and peers_replay.go has how
// a server carries out those of others.

// maxCommands bounds the commands that a server remembers. Beyond it, the older half is forgotten.
const maxCommands = 8192

// moment is a reading of the clock that the servers of a set share, in nanoseconds. That clock is
// the fastest of theirs: each delta has a reading, and a server that finds itself behind adds the
// difference from then on. So however wrong their own clocks are, servers that have been in touch
// agree to within the delay of their links.
type moment int64

func (v *View) momentOf(now time.Time) moment { return moment(now.Add(v.clockAhead).UnixNano()) }

// nextMoment reads the set's clock, and makes sure that the result is after every moment known here.
func (s *step) nextMoment() moment {
	s.lastMoment = max(s.lastMoment+1, s.momentOf(s.Now))
	return s.lastMoment
}

// commandKind is part of the stored format and of deltas, so its values must not change.
type commandKind uint8

const (
	permCommand     commandKind = 1 // It is WipeWritePerm or AddWritePerm.
	deleteCommand   commandKind = 2
	registerCommand commandKind = 3 // It is the part of a RegisterTopic for one group.
)

// commandKey is what a command is about. A later command with the same key replaces it.
type commandKey struct {
	kind  commandKind
	topic string // It is empty for a permCommand.
	// groupOrCluster is a group. For a deleteCommand it is a cluster, or empty for all clusters.
	groupOrCluster string
}

func permKey(group string) commandKey            { return commandKey{permCommand, "", group} }
func registerKey(topic, group string) commandKey { return commandKey{registerCommand, topic, group} }
func deleteKey(topic, cluster string) commandKey { return commandKey{deleteCommand, topic, cluster} }

// command is the latest command for a key. The zero command is earlier than any other.
type command struct {
	at     moment
	isWipe bool           // Only a permCommand sets it.
	queue  messages.Queue // Only a registerCommand sets it.
}

// isAfter orders the commands for one key in the same way on every server.
func (c command) isAfter(other command) bool {
	if c.at == other.at && c != other { // Two servers were given commands at the same moment.
		return fmt.Sprint(c) > fmt.Sprint(other)
	}
	return c.at > other.at
}

// permChange returns what a permCommand does to a queue.
func (c command) permChange() func(queue) queue {
	if c.isWipe {
		return withoutWritePerm
	}
	return withWritePerm
}

// recordCommand remembers a command that was given to this server, if it has peers to tell.
func (s *step) recordCommand(key commandKey, c command) {
	if s.Settings.Peers != "" {
		c.at = s.nextMoment()
		s.putCommand(key, c)
	}
}

func (t *Tables) putCommand(key commandKey, c command) {
	t.commands.Put(t.epoch, key, c)
	t.urgentChanges++
	t.lastMoment, t.changed = max(t.lastMoment, c.at), true
	if t.commands.Len() <= maxCommands {
		return
	}
	var moments []moment
	for _, known := range t.commands.All() {
		moments = append(moments, known.at)
	}
	slices.Sort(moments)
	t.forgetCommands(moments[len(moments)/2])
}

// forgetCommands drops the commands up to a moment, and takes no such command from then on.
func (t *Tables) forgetCommands(upTo moment) {
	if upTo <= t.forgottenUpTo {
		return
	}
	t.forgottenUpTo = upTo
	for _, key := range slices.Collect(t.commands.Keys()) {
		if t.commands.Get(key).at <= upTo {
			t.commands.Delete(t.epoch, key)
		}
	}
}

// lacks reports whether a command would be news to v.
func (v *View) lacks(key commandKey, c command) bool {
	return c.at > v.forgottenUpTo && c.isAfter(v.commands.Get(key))
}

// groupsAwaiting returns the groups for which this server knows a command that a peer lacks. Copying
// those from the peer would undo the command. An earlier release takes no commands, so nothing
// waits for it.
func (v *View) groupsAwaiting(peer *View) map[string]bool {
	groups := map[string]bool{}
	for key, c := range v.commands.All() {
		switch {
		case !peer.takesCommands || !peer.lacks(key, c):
		case key.kind == deleteCommand:
			for _, name := range peer.groupsToDeleteFrom(key) {
				groups[name] = true
			}
		default:
			groups[key.groupOrCluster] = true
		}
	}
	return groups
}

// groupsToDeleteFrom returns the groups on which a deleteCommand finds its topic.
func (v *View) groupsToDeleteFrom(key commandKey) (names []string) {
	for _, q := range v.topics.Get(key.topic).content().queues {
		g, cluster := v.groups.Get(q.Value().Group), key.groupOrCluster
		if g != nil && (cluster == "" || cluster == g.cluster) {
			names = append(names, g.name)
		}
	}
	return names
}

// saveCommands returns the commands that are new since old.
func (v *View) saveCommands(old *View) (stored []storedCommand) {
	for _, key := range cow.Changed(old.commands, v.commands) {
		if _, c, isKnown := v.commands.Entry(key); isKnown {
			stored = append(stored, c.save(key))
		}
	}
	return stored
}

// restoreCommands skips the kinds that only a later release knows.
func (t *Tables) restoreCommands(stored []storedCommand, forgottenUpTo int64) {
	t.forgetCommands(moment(forgottenUpTo))
	for _, c := range stored {
		if kind := commandKind(c.Kind); kind >= permCommand && kind <= registerCommand {
			t.putCommand(c.restore())
		}
	}
}
