package kv

import (
	"context"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

type (
	useLog struct {
		kit.Internal
		log peering.Log
	}
	applyEntry struct {
		kit.Internal
		index uint64
		data  []byte
	}
	takeSnapshot struct {
		kit.Task
		result snapshot
	}
	restore struct {
		kit.Task
		state logState
		// isStart says that Raft is about to start, and to apply its log from the beginning.
		isStart bool
	}
	copyKV struct {
		kit.Task
		kv    persistence.KV
		group string
	}
)

// progress is the result of [Machine.Progress].
type progress struct {
	hasCaughtUp bool
	err         error
}

// Machine is the KVActor as its peers and its Raft group see it. It is a [peering.Machine].
type Machine struct {
	// Views has the config as of the last acknowledged write.
	Views    kit.Reader[View]
	self     *kit.Ref
	progress kit.Reader[progress]
}

// Copy stores a peer's KV, unless the server has any. group is the peer's Raft group, if it has one.
func (m *Machine) Copy(ctx context.Context, kv persistence.KV, group string) error {
	return m.self.Do(ctx, &copyKV{kv: kv, group: group})
}

// UseLog has the actor join a group that has been started, and propose its writes there. With
// nil, it refuses them again.
func (m *Machine) UseLog(log peering.Log) { m.self.Offer(&useLog{log: log}) }

// Format returns the latest format of entries that it can apply.
func (*Machine) Format() int { return fencedFormat }

// Check refuses an entry from another member that could not be applied.
func (*Machine) Check(entry []byte) error {
	_, err := decodeEntry(entry)
	return err
}

// Apply does not wait, so that entries which arrive during one save share the next. They cannot
// pile up for long, since Raft waits for the actor at each snapshot.
func (m *Machine) Apply(index uint64, entry []byte) error {
	m.self.Offer(&applyEntry{index: index, data: entry}) // If the actor has stopped, Snapshot fails too.
	return nil
}

// Snapshot implements [peering.Machine].
func (m *Machine) Snapshot() (func() ([]byte, error), error) {
	task := &takeSnapshot{}
	err := m.self.Do(context.Background(), task)
	return func() ([]byte, error) { return codec.Encode(task.result) }, err
}

// Restore implements [peering.Machine].
func (m *Machine) Restore(data []byte) error {
	state, err := restoreLogState(data)
	if err != nil {
		return err
	}
	return m.self.Do(context.Background(), &restore{state: state, isStart: data == nil})
}

// Lead does nothing, since every member takes writes.
func (*Machine) Lead(bool) {}

// Progress implements [peering.Machine].
func (m *Machine) Progress() (hasCaughtUp bool, err error) {
	p := m.progress.Load()
	return p.hasCaughtUp, p.err
}
