package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// leaderPause is the time between two searches for a controller's leader. An election takes about a second.
const leaderPause = 100 * time.Millisecond

// errNotReady is how a server that has just started refuses a lookup. Java's has the same words as ours.
var errNotReady = messages.ErrFailed.With("name server not ready")

// answer is a server's reply or refusal, or else the reason why there is neither.
type answer struct {
	reply messages.Reply
	err   error
	conn  *connection // It is nil unless a server has answered.
	// lacksLeader says that some of a controller's nodes have answered, but none as the leader.
	lacksLeader bool
}

// ask is the client's [messages.API].
func (c *Client) ask(ctx context.Context, request messages.Request) (messages.Reply, error) {
	if f, ok := request.(*messages.Follow); ok && f != nil {
		return c.follow(ctx, f)
	}
	if withToken := asKVWrite(request); withToken != nil {
		return c.writeKV(ctx, withToken)
	}
	result := c.tryEach(ctx, request)
	// The wait starts after the first search, which a frozen leader can hold up for a whole timeout.
	deadline := time.Now().Add(c.config.Timeout)
	for result.lacksLeader && time.Now().Before(deadline) {
		select {
		case <-time.After(leaderPause):
		case <-ctx.Done():
		case <-c.closed.Done():
		}
		result = c.tryEach(ctx, request)
	}
	return result.reply, result.err
}

// tryEach sends a request under the name server's code. The requests about settings have other codes on a
// controller's port, and only a refusal shows that the port is one.
func (c *Client) tryEach(ctx context.Context, request messages.Request) answer {
	frame, entry, err := protocol.WriteRequest(request)
	if err != nil {
		return answer{err: err}
	}
	result := c.sendToEach(ctx, frame, entry)
	if !errors.Is(result.err, messages.ErrUnsupported) {
		return result
	}
	frame, forController, err := protocol.WriteControllerRequest(request)
	if err != nil || forController.Code == entry.Code {
		return result
	}
	return c.sendToEach(ctx, frame, forController)
}

// sendToEach tries each server once. It tries one of them twice if it has merely closed a connection that was working.
//
// It does not ask a node where the leader is. That address may be for another network, and a signed request could be
// replayed by whoever listens there.
func (c *Client) sendToEach(ctx context.Context, frame *wire.Frame, entry *protocol.Entry) answer {
	c.sign(frame)
	var failures []string
	var hasRetried, hasMetFollower bool
	for len(failures) < len(c.addresses) {
		conn, err := c.connection(ctx)
		if err != nil {
			return answer{err: err}
		}
		replyFrame, err := conn.exchange(ctx, frame, c.config.Timeout)
		switch {
		case err == nil:
			var reply messages.Reply
			reply, err = entry.ReadReply(replyFrame)
			isLastChance := len(failures) == len(c.addresses)-1 && !hasMetFollower
			if !c.movesOn(err, isLastChance) {
				return answer{reply: reply, err: err, conn: conn}
			}
			conn.fail(fmt.Errorf("%w: %w", errUnusable, err)) // The other requests in flight learn why.
		case errors.Is(err, wire.ErrHeaderTooLong):
			return answer{err: err}
		case c.closed.Err() != nil:
			return answer{err: ErrClosed}
		case ctx.Err() != nil:
			return answer{err: ctx.Err()}
		case conn.deservesRetry() && !hasRetried:
			hasRetried = true
			continue
		}
		hasMetFollower = hasMetFollower || errors.Is(err, messages.ErrNotLeader)
		failures = append(failures, conn.addr+": "+err.Error())
	}
	causes := strings.Join(failures, "; ")
	if hasMetFollower {
		refusal := messages.ErrNotLeader.With("no listed node of the controller leads: " + causes)
		return answer{err: refusal, lacksLeader: true}
	}
	return answer{err: fmt.Errorf("%w: %s", ErrUnavailable, causes)}
}

// movesOn reports whether a server's answer is a reason to leave it. A client of one server never leaves, since
// the end of its connection would count as the death of its brokers.
func (c *Client) movesOn(err error, isLastChance bool) bool {
	if errors.Is(err, messages.ErrNotLeader) {
		return len(c.addresses) > 1
	}
	cannotServe := errors.Is(err, messages.ErrStopped) || errors.Is(err, errNotReady)
	return cannotServe && !isLastChance
}
