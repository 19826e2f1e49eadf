package peering

import (
	"errors"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// AnswerTime is how long a request may wait for Raft. It leaves time for a refusal to reach a
// client or a broker, which waits for 3 s.
const AnswerTime = 2500 * time.Millisecond

// ErrUnknown is wrapped by the error for an entry that may yet be committed.
var ErrUnknown = errors.New("the outcome is unknown")

// Log is a Raft group, as the owner of its state sees it. No method blocks, and no function
// that is passed to one may.
type Log interface {
	// Propose has the group commit an entry, which then comes back through [Machine.Apply]. It
	// makes no attempt after the deadline, but on a disk that hangs, done can come much later.
	// After an error other than [ErrUnknown], the entry will never be committed.
	Propose(entry []byte, deadline time.Time, done func(index uint64, err error))
	// Confirm finds out whether this member was still the leader at some time after since. If
	// it was, its state has every change that had been acknowledged by then.
	Confirm(since time.Time, done func(isLeader bool))
	// Continues reports whether the group has that id, or has replaced the group that has.
	Continues(group string) bool
	// AllApply reports whether every member has said that it can apply entries of that format.
	AllApply(format int) bool
	// Status returns the caller's own copy.
	Status() *messages.RaftStatus
}

// Machine is the owner of some state, as its Raft group sees it.
type Machine interface {
	// Apply gives it the next entry of the log. After an error, its state is no longer the log's.
	Apply(index uint64, entry []byte) error
	// Snapshot returns a function that encodes the state which the entries so far have led to.
	Snapshot() (encode func() ([]byte, error), err error)
	// Restore replaces the state with a snapshot, or empties it if that is nil.
	Restore(snapshot []byte) error
	// Lead says whether this member is the leader, and has been given the whole log. It must not block.
	Lead(leads bool)
	// Progress reports whether it has caught up with the group since its start, and what keeps it
	// from following the log, if anything does. It must not block.
	Progress() (hasCaughtUp bool, err error)
}
