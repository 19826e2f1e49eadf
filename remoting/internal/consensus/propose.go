package consensus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// ErrUnknown is wrapped by the error for an entry that may yet be committed.
var ErrUnknown = errors.New("the outcome is unknown")

// Propose has the leader commit an entry, and returns its index. It tries until ctx
// ends, but only while it is sure that no earlier attempt can take effect.
func (g *Group) Propose(ctx context.Context, entry []byte) (uint64, error) {
	const pause = 20 * time.Millisecond
	err := errors.New("earlier writes have used up its time")
	for ctx.Err() == nil {
		var index uint64
		if index, err = g.proposeOnce(ctx, entry); err == nil || errors.Is(err, ErrUnknown) {
			return index, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return 0, err
}

func (g *Group) proposeOnce(ctx context.Context, entry []byte) (uint64, error) {
	s := g.survey()
	if s.leader == s.self {
		return g.Commit(ctx, entry)
	}
	if s.leader == "" {
		return 0, errors.New(s.problem())
	}
	socket, body, err := g.open(ctx, protocol.CodePropose, s.leader, entry)
	if errors.Is(err, outbound.ErrUnanswered) || errors.Is(err, messages.Code(protocol.CodePropose)) {
		return 0, fmt.Errorf("%w: the leader: %w", ErrUnknown, err)
	}
	if err != nil {
		return 0, fmt.Errorf("the leader: %w", err)
	}
	_ = socket.Close() // The reply has been read.
	index, err := strconv.ParseUint(string(body), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: the leader's reply: %w", ErrUnknown, err)
	}
	return index, nil
}

// Commit is Propose for the leader itself. It makes one attempt.
func (g *Group) Commit(ctx context.Context, entry []byte) (uint64, error) {
	const enqueuePatience = 100 * time.Millisecond
	future := g.raft.Apply(entry, enqueuePatience)
	switch err := await(ctx, future); {
	case err == nil:
		failure, _ := future.Response().(error) // The machine's.
		return future.Index(), failure
	case errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrEnqueueTimeout):
		return 0, err
	default:
		return 0, fmt.Errorf("%w: no majority has confirmed it (%w)", ErrUnknown, err)
	}
}

// CommitForwarded is the leader's side of Propose. Its refusal has the request's own
// code if the outcome is unknown; after any other, nothing has happened.
func (g *Group) CommitForwarded(ctx context.Context, entry []byte) ([]byte, *messages.Error) {
	if err := g.config.Check(entry); err != nil {
		return nil, messages.ErrFailed.With("malformed entry: " + err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	index, err := g.Commit(ctx, entry)
	if errors.Is(err, ErrUnknown) {
		return nil, messages.Code(protocol.CodePropose).With("no majority has confirmed it")
	}
	if err != nil {
		return nil, messages.ErrBusy.With(err.Error())
	}
	// The proposer waits to apply the entry. It would learn of the commit only with
	// the next message, up to 100 ms later.
	g.raft.Barrier(time.Millisecond)
	return strconv.AppendUint(nil, index, 10), nil
}
