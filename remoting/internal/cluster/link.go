package cluster

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

const (
	// A server that has gone silent is noticed after this, plus the client's timeout.
	keepAliveInterval = time.Second
	// While a Raft group is changing, its members learn of each other from the same question.
	changingInterval = 100 * time.Millisecond
	// This often a new connection checks that the address still leads to the same server.
	recheckInterval = 3 * time.Second
	// How long a link waits before it tries again: a server that is down, and one that
	// has answered but will not do.
	shortPause, longPause = 100 * time.Millisecond, 2 * time.Second
)

var errOtherServer = errors.New("it has restarted, or its address now leads to another server")

// link asks one listed address who is there: a peer, or another node of the controller.
type link struct {
	addr   string
	dialer *outbound.Dialer
	group  *Group // It is told of each answer. It is nil for a peer without replicateKv.
	ask    func(context.Context, *client.Client) (answer, error)
}

// answer is what a server has said of itself.
type answer struct {
	identity string // It changes when another server is at the address.
	raft     *messages.RaftStatus

	// Only a peer's answer has the rest.
	*messages.Status
	askedAt time.Time
	ownKV   uint64 // It is our digest at that time.
}

// connect reads the TLS files anew each time. The client dials when it is first used.
func (l *link) connect(timeout time.Duration) (*client.Client, error) {
	d := l.dialer
	return client.New(l.addr, client.Config{
		Timeout: timeout, TLS: d.TLS(), AccessKey: d.AccessKey, SecretKey: d.SecretKey, Kind: messages.KindPeer,
	})
}

// askApart sends a request on a connection of its own, so that a long reply holds up no other question.
func (l *link) askApart(ctx context.Context, request messages.Request) (messages.Reply, error) {
	c, err := l.connect(client.DefaultTimeout)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Ask(ctx, request)
}

func (l *link) report(s server) {
	if l.group != nil {
		s.addr = l.addr
		l.group.self.Offer(&found{server: s})
	}
}

// keepAsking passes on the first answer and each later one, until that server is no longer there.
func (l *link) keepAsking(ctx context.Context, c *client.Client, first answer, passOn func(answer)) error {
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return l.recheck(ctx, first.identity) })
	parts.Go(func() (err error) {
		for last := first; err == nil; last, err = l.ask(ctx, c) {
			if last.identity != first.identity {
				return errOtherServer
			}
			l.report(server{isLive: true, status: last.raft})
			passOn(last)
			l.awaitNextQuestion(ctx, last)
		}
		return err
	})
	return parts.Wait()
}

func (l *link) awaitNextQuestion(ctx context.Context, last answer) {
	for range keepAliveInterval / changingInterval {
		if !kit.Pause(ctx, changingInterval) {
			return
		}
		if isChanging(last.raft) || l.group != nil && isChanging(l.group.Status()) {
			return
		}
	}
}

func isChanging(status *messages.RaftStatus) bool { return status != nil && status.Problem != "" }

// recheck is needed because a connection outlasts the name by which it was made. One that cannot
// be made proves nothing, so a failing DNS ends no link. The first check comes soon, since the
// link's other connections may have been made a moment later than the first, to another server.
func (l *link) recheck(ctx context.Context, identity string) error {
	for wait := 5 * shortPause; kit.Pause(ctx, wait); wait = recheckInterval {
		if latest, err := l.askOnce(ctx); err == nil && latest.identity != identity {
			return errOtherServer
		}
	}
	return ctx.Err()
}

func (l *link) askOnce(ctx context.Context) (answer, error) {
	c, err := l.connect(client.DefaultTimeout)
	if err != nil {
		return answer{}, err
	}
	defer c.Close()
	return l.ask(ctx, c)
}
