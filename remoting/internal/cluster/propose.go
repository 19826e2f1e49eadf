package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

type propose struct {
	kit.Internal
	entry       []byte
	deadline    time.Time
	isForwarded bool // It has come from another member.
	done        func(index uint64, err error)
}

// Propose has the leader commit an entry. It does not block.
func (g *Group) Propose(entry []byte, deadline time.Time, done func(index uint64, err error)) {
	g.offer(&propose{entry: entry, deadline: deadline, done: done})
}

func (g *Group) offer(p *propose) {
	if !g.self.Offer(p) {
		p.done(0, messages.ErrStopped)
	}
}

func (a *groupActor) propose(p *propose) {
	if a.openState == nil {
		p.done(0, errors.New(a.Status().Problem))
		return
	}
	m := a.member
	m.jobs.Add(1)
	a.self.Go(func(stopped context.Context) {
		defer m.jobs.Done()
		p.done(m.propose(stopped, p))
	}, &raftChanged{}) // The log may be due for compaction.
}

// propose tries until the deadline, but only while it is sure that no earlier attempt can take effect.
func (m *member) propose(stopped context.Context, p *propose) (index uint64, err error) {
	const pause = 20 * time.Millisecond
	mayForward := m.checkEntry != nil && !p.isForwarded
	for {
		switch v := m.group.view.Load(); {
		case v.member != m || v.status.Leader == "": // It is also empty for a leader that we do not list.
			err = errors.New(v.status.Problem)
		case time.Until(p.deadline) <= 0:
			err = cmp.Or(err, errors.New("earlier writes have used up its time"))
		case v.survey.leader == m.memberID || !mayForward:
			index, err = m.commit(p)
		default:
			index, err = v.forward(p)
		}
		isOver := time.Until(p.deadline) < pause || stopped.Err() != nil || m.streams.closed.Err() != nil
		mayRetry := mayForward || errors.Is(err, errLeaderBusy) && !p.isForwarded
		if err == nil || errors.Is(err, backend.ErrUnknown) || !mayRetry || isOver {
			return index, err
		}
		time.Sleep(pause)
	}
}

var errLeaderBusy = errors.New("the leader is still writing earlier changes to its disk")

// commit waits only briefly for Raft to take the entry. If the disk hangs, the next attempt can
// then go to a new leader.
func (m *member) commit(p *propose) (uint64, error) {
	const enqueueTimeout = 250 * time.Millisecond
	future := m.raft.Apply(p.entry, min(enqueueTimeout, max(time.Until(p.deadline), time.Millisecond)))
	switch err := future.Error(); {
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return 0, err
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return 0, errLeaderBusy
	case err != nil:
		return 0, fmt.Errorf("%w: no majority has confirmed it (%w)", backend.ErrUnknown, err)
	}
	if p.isForwarded {
		// The proposer waits to apply the entry. It would learn of the commit only with the next
		// message, up to 100 ms later.
		m.raft.Barrier(time.Millisecond)
	}
	return future.Index(), nil
}

func (v *groupView) forward(p *propose) (uint64, error) {
	socket, body, err := v.call(protocol.CodePropose, v.survey.leader, p.entry, p.deadline)
	if errors.Is(err, outbound.ErrUnanswered) || errors.Is(err, messages.Code(protocol.CodePropose)) {
		return 0, fmt.Errorf("%w: the leader: %w", backend.ErrUnknown, err)
	}
	if err != nil {
		return 0, fmt.Errorf("the leader: %w", err)
	}
	_ = socket.Close() // The reply has been read.
	index, err := strconv.ParseUint(string(body), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: the leader's reply: %w", backend.ErrUnknown, err)
	}
	return index, nil
}

// CommitForwarded is the leader's side of Propose. Its refusal has the request's own
// code if the outcome is unknown; after any other, nothing has happened.
func (g *Group) CommitForwarded(ctx context.Context, entry []byte) ([]byte, *messages.Error) {
	v := g.view.Load()
	if v.member == nil {
		return nil, messages.ErrBusy.With(v.status.Problem)
	}
	if err := v.member.checkEntry(entry); err != nil {
		return nil, messages.ErrFailed.With("malformed entry: " + err.Error())
	}
	var index uint64
	outcome, deadline := make(chan error, 1), time.Now().Add(backend.AnswerTime)
	g.offer(&propose{entry: entry, deadline: deadline, isForwarded: true, done: func(at uint64, err error) {
		index = at
		outcome <- err
	}})
	select {
	case err := <-outcome:
		if err == nil {
			return strconv.AppendUint(nil, index, 10), nil
		}
		if !errors.Is(err, backend.ErrUnknown) {
			return nil, messages.ErrBusy.With(err.Error())
		}
	case <-time.After(callTimeout):
	case <-ctx.Done():
	}
	return nil, messages.Code(protocol.CodePropose).With("no majority has confirmed it")
}
