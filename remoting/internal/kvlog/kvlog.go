// Package kvlog keeps KV the same on a group of servers. Raft agrees on the order of
// the writes; the KVActor checks them first, and stores and serves what they come to.
package kvlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

const retryPause = time.Second

// Log is this server's part in the group.
type Log struct {
	*consensus.Group
	replica *backend.Replica
	member  string
	machine *machine
	log     *zap.Logger
	joined  chan struct{} // Closed once the KVActor has the group's KV in place of its own.

	isOffering bool // An attempt to join has begun to offer its KV, so the next must finish.

	hasCaughtUp atomic.Bool           // Since its start.
	unstored    atomic.Pointer[error] // Why the last state could not be installed, if it could not.
}

// Open starts from what the data folder holds. [Log.Run] must follow.
func Open(
	replica *backend.Replica, others func() []consensus.Server, dialer *outbound.Dialer, log *zap.Logger,
) (l *Log, err error) {
	_, membership := replica.KV()
	log = log.With(zap.String("raft", "kv"))
	l = &Log{replica: replica, member: membership.Member, machine: newMachine(), log: log, joined: make(chan struct{})}
	l.Group, err = consensus.Open(consensus.Config{
		Member: l.member, LogPath: replica.RaftLog(), Machine: l.machine, Others: others, Dialer: dialer, Log: l.log,
		Recovery: "stop this server, run `namesrv kv detach`, and start it again",
		Check: func(data []byte) error {
			_, err := decode(data)
			return err
		},
	})
	if err == nil && l.LastIndex() < membership.Applied {
		l.Close()
		err = fmt.Errorf("%s is older than the KV snapshot", replica.RaftLog())
	}
	if err != nil {
		return nil, fmt.Errorf("%w; move that folder away, and this server joins the group anew", err)
	}
	if membership.Applied > 0 {
		close(l.joined)
	}
	return l, nil
}

// Run works until ctx ends, and then stops Raft.
func (l *Log) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { l.Group.Run(ctx) })
	for !l.hasJoined() && ctx.Err() == nil {
		l.pauseAfter(ctx, l.join(ctx))
	}
	running.Go(func() {
		for !l.hasCaughtUp.Load() && ctx.Err() == nil {
			s, err := l.commitPatiently(ctx, entry{})
			if err == nil {
				err = l.install(ctx, s)
			}
			l.hasCaughtUp.Store(err == nil)
			l.pauseAfter(ctx, err)
		}
	})
	for ctx.Err() == nil {
		v := l.machine.latest.Load()
		if err := l.install(ctx, v.state); err != nil {
			l.pauseAfter(ctx, err)
			continue
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
		}
	}
}

func (l *Log) pauseAfter(ctx context.Context, err error) {
	_, isRefusal := errors.AsType[*messages.Error](err)
	if isRefusal && ctx.Err() == nil && !errors.Is(err, consensus.ErrUnknown) {
		l.log.Error("cannot bring KV up to date; trying again", zap.Error(err))
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
}

func (l *Log) install(ctx context.Context, s state) error {
	err := l.replica.InstallKV(ctx, backend.AgreedKV{KV: s.KV, Index: s.Index})
	l.unstored.Store(&err)
	return err
}

func (l *Log) hasJoined() bool {
	select {
	case <-l.joined:
		return true
	default:
		return false
	}
}

// Commit has the group carry out the writes, and returns a state of its KV that includes them.
func (l *Log) Commit(ctx context.Context, requests []messages.Request) (backend.AgreedKV, *messages.Error) {
	var e entry
	for _, request := range requests {
		switch r := request.(type) {
		case *messages.PutKV:
			e.Writes = append(e.Writes, write{Namespace: r.Namespace, Key: r.Key, Value: r.Value})
		case *messages.DeleteKV:
			e.Writes = append(e.Writes, write{Namespace: r.Namespace, Key: r.Key, Deletes: true})
		}
	}
	agreed, err := l.commitAsMember(ctx, e)
	switch {
	case errors.Is(err, consensus.ErrUnknown) || errors.Is(err, errBehind):
		return backend.AgreedKV{IsUnconfirmed: true}, messages.ErrFailed.With(err.Error())
	case err != nil:
		return backend.AgreedKV{}, messages.ErrFailed.With("the change was not made: " + err.Error())
	}
	return agreed, nil
}

// commitAsMember waits for the merge, or the state would lack this server's own keys.
func (l *Log) commitAsMember(ctx context.Context, e entry) (backend.AgreedKV, error) {
	if !l.hasJoined() {
		if _, err := l.await(ctx, func(s state) bool { return s.hasJoined(l.member) }); err != nil {
			return backend.AgreedKV{}, errors.New(l.Status().Problem)
		}
	}
	before := l.machine.latest.Load()
	s, index, err := l.commit(ctx, e)
	if err != nil {
		return backend.AgreedKV{}, err
	}
	return backend.AgreedKV{KV: s.KV, Index: s.Index, WithoutEffect: before.writesWithoutEffect(index)}, nil
}

var errBehind = errors.New("the group has made the change, but this server has not caught up with it")

// commit returns a state that includes e, and the index of e.
func (l *Log) commit(ctx context.Context, e entry) (state, uint64, error) {
	index, err := l.Propose(ctx, encode(e))
	if err != nil {
		return state{}, 0, err
	}
	s, err := l.await(ctx, func(s state) bool { return s.Index >= index })
	return s, index, err
}

func (l *Log) await(ctx context.Context, holds func(state) bool) (state, error) {
	for {
		v := l.machine.latest.Load()
		if holds(v.state) {
			return v.state, nil
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
			return state{}, errBehind
		}
	}
}
