package election

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

const (
	formatVersion = 1
	electionsKept = 100
)

// entry is one record in Raft's log. It replaces one group, imports several, or marks a recovery.
//
// A node of an earlier release skips fields that it does not know. So a new field must not affect
// whether an entry takes effect, or the nodes would count different revisions.
type entry struct {
	Version int    `msgpack:"version"`
	ID      uint64 `msgpack:"id"`
	Group   string `msgpack:"group,omitempty"`
	// From is the revision that the group must have for the entry to take effect. It is zero for a
	// group that must not exist.
	From uint64 `msgpack:"from,omitempty"`
	// To is the group's new state. Nil removes the group.
	To       *group    `msgpack:"to,omitempty"`
	Election *election `msgpack:"election,omitempty"`
	Import   []*group  `msgpack:"import,omitempty"`
	Recovery bool      `msgpack:"recovery,omitempty"`
}

type election struct {
	UnixMillis  int64                   `msgpack:"unixMillis"`
	Group       string                  `msgpack:"group"`
	Reason      messages.ElectionReason `msgpack:"reason"`
	Former      int64                   `msgpack:"former"`
	Master      int64                   `msgpack:"master"`
	MasterEpoch int32                   `msgpack:"masterEpoch"`
	Unclean     bool                    `msgpack:"unclean"`
}

func (e election) show() messages.Election {
	return messages.Election{
		Time: time.UnixMilli(e.UnixMillis).UTC(), Group: e.Group, Reason: e.Reason,
		FormerID: e.Former, MasterID: e.Master, MasterEpoch: e.MasterEpoch, Unclean: e.Unclean,
	}
}

type snapshot struct {
	Version   int                                `msgpack:"version"`
	Revision  uint64                             `msgpack:"revision"`
	Groups    []*group                           `msgpack:"groups"`
	Elections []election                         `msgpack:"elections"`
	Totals    map[messages.ElectionReason]uint64 `msgpack:"totals"`
}

// replace returns the entry that turns a group into next. One of them may be nil.
func replace(old, next *group) *entry {
	if old == nil {
		return &entry{Group: next.Name, To: next}
	}
	return &entry{Group: old.Name, From: old.Revision, To: next}
}

// RecoveryEntry returns an entry that makes every group unconfirmed. Append it to a log that may have
// lost its last entries.
func RecoveryEntry() []byte { return (&entry{Recovery: true}).encode() }

func (e *entry) encode() []byte {
	e.Version = formatVersion
	data, _ := codec.Encode(e) // Plain data always encodes.
	return data
}

// checkFormat returns err, which is from decoding, or an error if this release cannot use the data.
func checkFormat(version int, groups []*group, err error) error {
	if err == nil && (version != formatVersion || slices.Contains(groups, nil)) {
		return fmt.Errorf("it has format %d, and this release reads %d", version, formatVersion)
	}
	return err
}

// Apply takes the next entry of the log. Its effect on the groups depends only on the log, so all nodes
// agree. After an entry that it cannot read, the node applies no more and stops leading.
func (n *Node) Apply(data []byte, env Env) Outcome {
	s := step{Node: n, Env: env}
	e, err := codec.Decode[entry](data)
	err = checkFormat(e.Version, e.Import, err)
	if err != nil && n.stuck == nil {
		n.stuck = fmt.Errorf("cannot apply an entry of the log: %w; upgrade this node", err)
	}
	if n.stuck != nil {
		return n.Lead(false, env)
	}
	old := n.groups.Get(e.Group)
	tookEffect := n.applyEntry(&e)
	s.completeProposal(&e, tookEffect)
	if tookEffect && e.Import == nil {
		s.afterGroupChange(e.Group, old)
	}
	if tookEffect && n.leads {
		s.Imported = len(e.Import)
		if old != nil && old.Unconfirmed && e.To != nil && !e.To.Unconfirmed {
			s.Confirmed = append(s.Confirmed, e.Group)
		}
		if e.Election != nil {
			s.Elections = append(s.Elections, e.Election.show())
		}
		if e.Import != nil || !n.serves {
			s.takeOver()
		}
	}
	s.advance(e.Group)
	return s.Outcome
}

// applyEntry changes the replicated state, and reports whether the entry took effect. It does not if
// its group has changed since it was proposed, or if it imports into a controller that has held groups.
func (v *View) applyEntry(e *entry) bool {
	var revision uint64
	if g := v.groups.Get(e.Group); g != nil {
		revision = g.Revision
	}
	if revision != e.From || e.Import != nil && v.revision != 0 {
		return false
	}
	v.revision++
	v.remove(e.Group)
	for _, g := range append(e.Import, e.To) {
		if g != nil {
			g.Revision = v.revision
			v.add(g)
		}
	}
	if e.Recovery {
		for _, g := range v.sortedGroups() {
			v.groups.Put(v.epoch, g.Name, g.asUnconfirmed())
		}
	}
	if e.Election != nil {
		v.elections = append([]election{*e.Election}, v.elections[:min(len(v.elections), electionsKept-1)]...)
		totals := map[messages.ElectionReason]uint64{}
		maps.Copy(totals, v.totals)
		totals[e.Election.Reason]++
		v.totals = totals
	}
	return true
}

func (v *View) add(g *group) {
	v.groups.Put(v.epoch, g.Name, g)
	v.memberCount += len(g.Members)
}

func (v *View) remove(name string) {
	if g := v.groups.Get(name); g != nil {
		v.groups.Delete(v.epoch, name)
		v.memberCount -= len(g.Members)
	}
}

// Snapshot encodes the replicated state for [Node.Restore].
func (v *View) Snapshot() ([]byte, error) {
	if v.stuck != nil {
		return nil, v.stuck
	}
	return codec.Encode(snapshot{formatVersion, v.revision, v.sortedGroups(), v.elections, v.totals})
}

// Restore replaces the replicated state with a snapshot's, or empties it if data is nil. The node must
// not be leading.
func (n *Node) Restore(data []byte) (err error) {
	saved := snapshot{Version: formatVersion}
	if data != nil {
		saved, err = codec.Decode[snapshot](data)
	}
	if err := checkFormat(saved.Version, saved.Groups, err); err != nil {
		return err
	}
	n.groups, n.memberCount, n.stuck = cow.Map[string, *group]{}, 0, nil
	n.revision, n.elections, n.totals = saved.Revision, saved.Elections, saved.Totals
	for _, g := range saved.Groups {
		n.add(g)
	}
	return nil
}
