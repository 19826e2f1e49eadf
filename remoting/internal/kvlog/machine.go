package kvlog

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/persistence/codec"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
)

const formatVersion = 1

// entry is one step of the log.
type entry struct {
	Version int     `msgpack:"version"`
	Writes  []write `msgpack:"writes,omitempty"`
	// Offered is some of the KV that Member had before it joined. It adds the keys
	// that the group lacks, unless the member has Joined already.
	Offered persistence.KV `msgpack:"offered,omitempty"`
	Member  string         `msgpack:"member,omitempty"`
	Joined  bool           `msgpack:"joined,omitempty"`
}

type write struct {
	Namespace string `msgpack:"namespace"`
	Key       string `msgpack:"key"`
	Value     string `msgpack:"value,omitempty"`
	Deletes   bool   `msgpack:"deletes,omitempty"`
}

// state is what the log comes to, and the content of a snapshot. It is immutable.
type state struct {
	Version int            `msgpack:"version"`
	Index   uint64         `msgpack:"index"` // Of the last entry.
	KV      persistence.KV `msgpack:"namespaces"`
	Joined  []string       `msgpack:"joined"`
}

func encode(e entry) []byte {
	e.Version = formatVersion
	data, _ := codec.Encode(e) // Plain data always encodes.
	return data
}

func checkVersion(version int, err error) error {
	if err == nil && version != formatVersion {
		return fmt.Errorf("it has format %d, and this release reads %d", version, formatVersion)
	}
	return err
}

func decode(data []byte) (entry, error) {
	e, err := codec.Decode[entry](data)
	return e, checkVersion(e.Version, err)
}

func (s state) hasJoined(member string) bool { return slices.Contains(s.Joined, member) }

// after returns the state that follows some entries, and for each entry the positions of the
// writes that have changed nothing. It copies each namespace that they write to once.
func (s state) after(entries []entry, index uint64) (_ state, withoutEffect [][]int) {
	next, copied := state{formatVersion, index, persistence.KV{}, slices.Clone(s.Joined)}, map[string]bool{}
	maps.Copy(next.KV, s.KV)
	edit := func(namespace string) map[string]string {
		if !copied[namespace] {
			values := map[string]string{}
			maps.Copy(values, next.KV[namespace])
			next.KV[namespace], copied[namespace] = values, true
		}
		return next.KV[namespace]
	}
	for _, e := range entries {
		var idle []int
		for i, w := range e.Writes {
			old, exists := next.KV[w.Namespace][w.Key]
			switch {
			case w.Deletes && exists:
				delete(edit(w.Namespace), w.Key)
			case !w.Deletes && (!exists || old != w.Value):
				edit(w.Namespace)[w.Key] = w.Value
			default:
				idle = append(idle, i)
			}
		}
		withoutEffect = append(withoutEffect, idle)
		if next.hasJoined(e.Member) {
			continue
		}
		for namespace, offered := range e.Offered {
			addMissing(edit(namespace), offered)
		}
		if e.Joined {
			next.Joined = append(next.Joined, e.Member)
		}
	}
	return next, withoutEffect
}

func addMissing(values, offered map[string]string) {
	for key, value := range offered {
		if _, exists := values[key]; !exists {
			values[key] = value
		}
	}
}

// machine is Raft's FSM. Only Raft changes it, and anyone may read it.
type machine struct{ latest atomic.Pointer[version] }

// version is one state, and the way to wait for the next.
type version struct {
	state
	stuck    error // An entry could not be read, so no later one is applied.
	replaced chan struct{}
	next     *version // It is set before replaced is closed.
	// withoutEffect has, by index, the writes that changed nothing in the entries since the last version.
	withoutEffect map[uint64][]int
}

func newMachine() *machine {
	m := &machine{}
	m.latest.Store(&version{state: state{Version: formatVersion}, replaced: make(chan struct{})})
	return m
}

func (m *machine) publish(v *version) {
	v.replaced = make(chan struct{})
	last := m.latest.Swap(v)
	last.next = v
	close(last.replaced)
}

// writesWithoutEffect looks for an entry that has been applied since v. It returns nil if that
// has come inside a snapshot, so all its writes then count.
func (v *version) writesWithoutEffect(index uint64) []int {
	for v.Index < index {
		<-v.replaced
		v = v.next
	}
	return v.withoutEffect[index]
}

func (m *machine) Apply(log *raft.Log) any { return m.ApplyBatch([]*raft.Log{log})[0] }

func (m *machine) ApplyBatch(logs []*raft.Log) []any {
	current := m.latest.Load()
	index, stuck := current.Index, current.stuck
	var entries []entry
	var indexes []uint64
	for _, log := range logs {
		if log.Type != raft.LogCommand || stuck != nil {
			continue
		}
		if e, err := decode(log.Data); err != nil {
			stuck = fmt.Errorf("cannot apply entry %d of the log: %w", log.Index, err)
		} else {
			entries, indexes, index = append(entries, e), append(indexes, log.Index), log.Index
		}
	}
	next, withoutEffect := current.after(entries, index)
	v := &version{state: next, stuck: stuck, withoutEffect: map[uint64][]int{}}
	for i, index := range indexes {
		v.withoutEffect[index] = withoutEffect[i]
	}
	m.publish(v)
	return make([]any, len(logs))
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	current := m.latest.Load()
	return consensus.Snapshot(func() []byte {
		data, _ := codec.Encode(current.state) // Plain data always encodes.
		return data
	}), current.stuck
}

func (m *machine) Restore(in io.ReadCloser) error {
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	s, err := codec.Decode[state](data)
	if err = checkVersion(s.Version, err); err == nil {
		m.publish(&version{state: s})
	}
	return err
}
