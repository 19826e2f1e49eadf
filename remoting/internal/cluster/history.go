package cluster

import (
	"bytes"

	"github.com/hashicorp/raft"
)

// history is the part of a member's log that it has applied. Raft takes it for granted that every
// leader has the same. That no longer holds once another member has been put back to an earlier
// state, as from a snapshot of its machine.
type history struct {
	log       raft.LogStore
	snapshots raft.SnapshotStore
}

// dropApplied takes the entries up to applied out of a request. It reports false if one of them
// differs from ours.
func (h history) dropApplied(request *raft.AppendEntriesRequest, applied uint64) bool {
	// Our own entries beyond those in the request may be ones that the leader will replace.
	lastSent := request.PrevLogEntry + uint64(len(request.Entries))
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, lastSent)
	request.PrevLogEntry, request.PrevLogTerm = 0, 0
	for len(request.Entries) > 0 && request.Entries[0].Index <= applied {
		if !h.has(request.Entries[0]) {
			return false
		}
		request.Entries = request.Entries[1:]
	}
	return true
}

func (h history) has(entry *raft.Log) bool {
	var own raft.Log
	if h.log.GetLog(entry.Index, &own) != nil {
		return h.hasTermAt(entry.Index, entry.Term)
	}
	return own.Term == entry.Term && bytes.Equal(own.Data, entry.Data)
}

// hasTermAt reports false only if our entry at that index certainly has another term. Of entries
// that have been compacted, we know only that no term is higher than the snapshot's.
func (h history) hasTermAt(index, term uint64) bool {
	var own raft.Log
	if h.log.GetLog(index, &own) == nil {
		return own.Term == term
	}
	stored, _ := h.snapshots.List() // Without one, nothing is known.
	if len(stored) == 0 || index > stored[0].Index {
		return true
	}
	return term == stored[0].Term || term < stored[0].Term && index < stored[0].Index
}
