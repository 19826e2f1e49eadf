package peers

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const (
	// A peer that has gone silent is noticed after this, plus the client's timeout.
	keepAliveInterval = time.Second
	// While KV's group is changing, its members learn of each other from the same question.
	changingInterval = 100 * time.Millisecond
)

// follow passes a peer's snapshot on until it is lost. A watch brings its changes, and
// questions on another connection show how fresh those are.
func (l *link) follow(ctx context.Context, c *client.Client, hello answer) error {
	snapshots, answers, heard := make(chan revised, 1), make(chan answer), make(chan firstTry, 1)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return mirror(ctx, c, snapshots) })
	parts.Go(func() error { return l.keepAsking(ctx, c, hello, answers) })
	parts.Go(func() error { return l.passOn(ctx, hello, snapshots, answers, heard) })
	parts.Go(func() error {
		select {
		case try := <-heard: // KV can be large, and must not hold the routes up.
			if hello.KVDigest != 0 {
				l.copyKV(ctx)
			}
			l.reportFirstTry(try)
		case <-ctx.Done():
		}
		return nil
	})
	return parts.Wait()
}

func (l *link) keepAsking(ctx context.Context, c *client.Client, last answer, answers chan<- answer) error {
	for {
		interval := keepAliveInterval
		if kv := l.set.KV(); isChanging(last.KV) || kv != nil && isChanging(kv.Status()) {
			interval = changingInterval
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return ctx.Err()
		}
		next, err := l.ask(ctx, c)
		if err != nil {
			return err
		}
		if next.Instance != last.Instance {
			return errors.New("it has restarted")
		}
		select {
		case answers <- next:
			last = next
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// passOn lets an answer vouch for the Mirror once that has reached its revision.
func (l *link) passOn(
	ctx context.Context, last answer, snapshots <-chan revised, answers <-chan answer, heard chan<- firstTry,
) error {
	var latest *revised
	var asOf, knowsSince time.Time
	for {
		select {
		case snapshot := <-snapshots:
			latest = &snapshot
		case last = <-answers:
		case <-ctx.Done():
			return ctx.Err()
		}
		if latest == nil {
			continue
		}
		if latest.revision >= last.Revision && !last.Recovering {
			asOf, knowsSince = last.askedAt, last.askedAt.Add(-last.KnowsFor)
		}
		snapshot := latest.PeerSnapshot
		snapshot.AsOf, snapshot.KnowsSince, snapshot.Inherit = asOf, knowsSince, l.mayInherit()
		before := l.seen.Swap(&observation{
			state: messages.PeerFollowed, status: last.Status, ownKV: last.ownKV, revised: *latest,
		})
		if err := l.set.replica.Hear(ctx, l.addr, snapshot); err != nil {
			return err
		}
		if snapshot.Inherit {
			l.inherited(!last.Cold)
		}
		if before.state != messages.PeerFollowed {
			l.log.Info("following a peer")
			heard <- firstTry{isServing: !last.Cold && !last.Filling, knowsSince: knowsSince}
		}
	}
}

// inherited follows the taking of a peer's routes. isWarm says that it was not cold.
func (l *link) inherited(isWarm bool) {
	if l.hasInherited = true; isWarm {
		l.set.isWarm.Store(true)
	}
	select {
	case <-l.set.filled: // Too late for the start, but the server is no longer cold.
		l.set.replica.Filled(isWarm)
	default:
	}
}
