// Package consensus hosts one Raft group among a list of servers, over their own
// ports. It forms the group, and keeps its members in step with the list.
//
// Raft knows the members only by id. Which address has which id is learnt from the
// servers themselves, so each may list the others under any name.
package consensus

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

const (
	// A server under a storm of registrations can be deaf for half of this.
	electionTimeout = time.Second
	callTimeout     = 3 * time.Second
	groupKey        = "namesrv.group"
)

// Config configures [Open].
type Config struct {
	// Member is this server's id, which must be new whenever LogPath is.
	Member string
	// LogPath is the file of the log. Snapshots go in a folder beside it.
	LogPath string
	Machine raft.FSM
	// Check refuses an entry from another member that Machine could not apply. Only
	// [Group.CommitForwarded] needs it.
	Check func(entry []byte) error
	// Recovery tells an operator what to do about a majority that is gone.
	Recovery string
	// Others returns the other listed servers, as last seen. It must not block.
	Others func() []Server
	Dialer *outbound.Dialer
	Log    *zap.Logger
}

// Server is another server of the list.
type Server struct {
	Addr    string
	IsKnown bool                 // It has answered since our start,
	IsLive  bool                 // and still does.
	Status  *messages.RaftStatus // Nil if it takes no part.
}

// Group is this server's part in a Raft group.
type Group struct {
	config  Config
	raft    *raft.Raft
	store   *raftboltdb.BoltStore
	disk    *disk
	streams *streams
	network *raft.NetworkTransport
	// id keeps the logs of two groups from ever being mixed. It is settled once
	// there is a log, and only Run changes it.
	id        atomic.Pointer[string]
	adoptions chan adoption
	deniedAt  atomic.Pointer[time.Time] // When another member last refused us for want of a role.
	started   chan struct{}             // Closed once raft is set.
	readiness readiness
}

// Open starts Raft on what is stored. [Group.Run] must follow.
func Open(config Config) (*Group, error) {
	g := &Group{config: config, adoptions: make(chan adoption), started: make(chan struct{})}
	g.streams, g.readiness.started = newStreams(g), time.Now()
	if err := catchDamage(config.LogPath, g.start); err != nil {
		if g.network != nil {
			_ = g.network.Close() // It cannot fail.
		}
		g.closeStore()
		return nil, fmt.Errorf("cannot start Raft from %s: %w", filepath.Dir(config.LogPath), err)
	}
	close(g.started)
	return g, nil
}

func (g *Group) start() (err error) {
	if g.store, err = openStore(g.config.LogPath); err != nil {
		return err
	}
	id, err := g.store.Get([]byte(groupKey))
	if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return err
	}
	g.id.Store(new(string(id)))
	if err := g.store.Set([]byte(groupKey), id); err != nil { // Raft's own first write would wait for ever.
		return err
	}

	c := raft.DefaultConfig()
	c.LocalID, c.Logger = raft.ServerID(g.config.Member), newLogger(g.config.Log)
	c.ShutdownOnRemove, c.BatchApplyCh = false, true
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	c.MaxAppendEntries = 16
	c.SnapshotInterval, c.SnapshotThreshold, c.TrailingLogs = 10*time.Second, 256, 128 // An entry can have megabytes.
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(filepath.Dir(g.config.LogPath), 1, c.Logger)
	if err != nil {
		return err
	}
	g.network = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: g.streams, Logger: c.Logger, MaxPool: 2, Timeout: callTimeout, MsgpackUseNewTimeFormat: true,
		// No pipeline. After a failed call, its sender can wait for ever for a reader that has gone.
		MaxRPCsInFlight: 1,
	})
	g.disk = &disk{LogStore: g.store, StableStore: g.store, log: g.config.Log, closed: g.streams.closed}
	network := newNetwork(g.streams.closed, g.network)
	g.raft, err = raft.NewRaft(c, g.config.Machine, g.disk, g.disk, snapshots, network)
	network.member.Store(g.raft)
	return err
}

// LastIndex returns that of the last entry which this member has stored.
func (g *Group) LastIndex() uint64 { return g.raft.LastIndex() }

func (g *Group) hasLog() bool { return g.LastIndex() > 0 }

// Run keeps the membership until ctx ends, and then stops Raft.
func (g *Group) Run(ctx context.Context) {
	const interval = 50 * time.Millisecond
	defer g.Close()
	news := journal{log: g.config.Log}
	for looks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case a := <-g.adoptions:
			a.result <- g.adopt(a.id)
		case <-looks:
			if err := g.carryOut(ctx, g.survey().nextMove()); err != nil && ctx.Err() == nil {
				news.failed(err)
			}
			s := g.survey()
			g.checkLeader(s)
			news.note(s.status(), time.Now())
		}
	}
}

// Close is for a Group that will not be Run.
func (g *Group) Close() {
	_ = g.network.Close()         // It cannot fail, and frees whoever waits for a frozen member.
	_ = g.raft.Shutdown().Error() // Nor can this.
	g.closeStore()
}

func (g *Group) closeStore() {
	if g.store == nil {
		return
	}
	if err := g.store.Close(); err != nil {
		g.config.Log.Warn("cannot close the Raft log", zap.Error(err))
	}
}

// Snapshot returns a machine's state, encoded. Raft goes on applying entries while it runs.
type Snapshot func() []byte

// Persist implements [raft.FSMSnapshot].
func (s Snapshot) Persist(sink raft.SnapshotSink) error {
	_, err := sink.Write(s())
	return err // Raft closes the sink, or cancels it.
}

// Release implements [raft.FSMSnapshot].
func (Snapshot) Release() {}
