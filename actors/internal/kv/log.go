package kv

import (
	"fmt"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

const (
	firstFormat = 1
	// fencedFormat adds tokens, which the first release would ignore. That release stops at the first entry of
	// this format, and the [fence] is in use only from there on, so no two members apply an entry differently.
	fencedFormat = 2
	// A group remembers so many of its latest deletions.
	maxDeletions = 1 << 16
)

// entry is one step of Raft's log.
type entry struct {
	Version int `msgpack:"version"`
	// ID is random. The member that has proposed the entry knows it by that.
	ID     uint64  `msgpack:"id,omitempty"`
	Writes []Write `msgpack:"writes,omitempty"`
	// Offered is some of the KV that Member had before it joined. It adds the keys
	// that the group lacks, unless the member has Joined already.
	Offered persistence.KV `msgpack:"offered,omitempty"`
	Member  string         `msgpack:"member,omitempty"`
	Joined  bool           `msgpack:"joined,omitempty"`
}

// snapshot is the stored form of a [logState].
type snapshot struct {
	Version int            `msgpack:"version"`
	Index   uint64         `msgpack:"index"`
	KV      persistence.KV `msgpack:"namespaces"`
	Joined  []string       `msgpack:"joined"`
	// The first release neither writes nor reads Deletions.
	Deletions []deletion `msgpack:"deletions,omitempty"`
	Fence     *fence     `msgpack:"fence,omitempty"` // Only the fencedFormat has it.
}

// deletion records that an entry has deleted a key, so that a server which joins with its own copy
// of that key does not bring it back.
type deletion struct {
	KeyHash uint64 `msgpack:"key"`
	Index   uint64 `msgpack:"index"`
}

func (e entry) encode() []byte {
	e.Version = max(e.Version, firstFormat)
	data, _ := codec.Encode(e) // Plain data always encodes.
	return data
}

func decodeEntry(data []byte) (entry, error) {
	e, err := codec.Decode[entry](data)
	return e, checkVersion(e.Version, err)
}

func checkVersion(version int, err error) error {
	if err == nil && version != firstFormat && version != fencedFormat {
		return fmt.Errorf("it has format %d, and this release reads up to %d", version, fencedFormat)
	}
	return err
}

// logState is what the entries of the log have come to. After a start it is behind the KV that
// is served, until Raft has applied the log again.
type logState struct {
	kv     *draft
	index  uint64   // It is that of the last entry.
	joined []string // These members have offered all their keys.
	// deletions has the oldest first. Snapshots share it, so its elements never change.
	deletions []deletion
	fence     fence
}

// restoreLogState returns the state before the first entry if data is nil.
func restoreLogState(data []byte) (logState, error) {
	saved := snapshot{Version: firstFormat}
	var err error
	if data != nil {
		saved, err = codec.Decode[snapshot](data)
	}
	state := logState{(&View{}).becoming(saved.KV), saved.Index, saved.Joined, saved.Deletions, fence{}}
	if saved.Fence != nil {
		state.fence = newFence(saved.Fence.Floor)
		maps.Copy(state.fence.Latest, saved.Fence.Latest)
	}
	return state, checkVersion(saved.Version, err)
}

// freeze returns the current state, which later entries do not affect.
func (s *logState) freeze() snapshot {
	frozen := snapshot{firstFormat, s.index, s.kv.namespaces, slices.Clone(s.joined), s.deletions, nil}
	if s.fence.isInUse() {
		frozen.Version, frozen.Fence = fencedFormat, new(s.fence.clone())
	}
	s.kv = s.kv.newDraft()
	return frozen
}

func (s *logState) hasJoined(member string) bool { return slices.Contains(s.joined, member) }

// outcome is what has come of one write in an entry.
type outcome struct{ hasEffect, isExpired bool }

// apply returns an outcome for each of the entry's writes.
func (s *logState) apply(index uint64, e entry) (outcomes []outcome) {
	s.index = index
	if e.Version == fencedFormat && !s.fence.isInUse() {
		s.fence = newFence(index)
	}
	for _, w := range e.Writes {
		result := s.fence.judge(w, index)
		isChange := result == passed && s.kv.write(w)
		outcomes = append(outcomes, outcome{hasEffect: isChange, isExpired: result == expired})
		if isChange && w.Deleted {
			s.deletions = append(s.deletions, deletion{persistence.HashOfKey(w.Namespace, w.Key), index})
		}
	}
	s.fence.endBatch(index)
	s.deletions = s.deletions[max(0, len(s.deletions)-maxDeletions):]
	if !s.hasJoined(e.Member) {
		s.addMissing(e.Offered)
		if e.Joined {
			s.joined = append(s.joined, e.Member)
		}
	}
	s.kv.writes = nil // The watches are told when the state is served.
	return outcomes
}

// keysPresentOrDeletedAfter returns, for [persistence.KV.Without], the keys that the group has and
// those that it has deleted after an entry.
func (s *logState) keysPresentOrDeletedAfter(index uint64) []uint64 {
	hashes := s.kv.namespaces.KeyHashes()
	for _, d := range s.deletions {
		if d.Index > index {
			hashes = append(hashes, d.KeyHash)
		}
	}
	slices.Sort(hashes)
	return hashes
}

func (s *logState) addMissing(offered persistence.KV) {
	for namespace, values := range offered {
		existing := s.kv.writable(namespace)
		for key, value := range values {
			if _, exists := existing[key]; !exists {
				s.kv.write(Write{Namespace: namespace, Key: key, Value: value})
			}
		}
	}
}
