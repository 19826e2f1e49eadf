package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// Java's server 4.9 ignores a request that it does not know.
const helloTimeout = 700 * time.Millisecond

var (
	errSelf        = errors.New("it is this server")
	errUnwatchable = errors.New("it is Java's server or an earlier release, which cannot be followed")
	errRecovering  = errors.New("it has just been paused")

	hangUp = regexp.MustCompile("closed the connection|connection reset|EOF")
)

// run is the goroutine that brings a PeerActor its messages, until ctx ends.
func (p *peer) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.attempt(ctx)
		wait := longPause
		switch _, isRefusal := errors.AsType[*messages.Error](err); {
		case errors.Is(err, errSelf):
			wait = recheckInterval
		case errors.Is(err, errUnwatchable):
		case !isRefusal || errors.Is(err, messages.ErrStopped):
			wait = shortPause
		}
		// It fails only once the server has stopped.
		_ = p.self.Do(context.WithoutCancel(ctx), &linkEnded{err: err, isLast: ctx.Err() != nil})
		if !errors.Is(err, errRecovering) {
			p.report(server{isSelf: p.view.Load().state == messages.PeerSelf})
		}
		kit.Pause(ctx, wait)
	}
}

// attempt returns once the peer is not, or no longer, being followed.
func (p *peer) attempt(ctx context.Context) error {
	c, err := p.connect(client.DefaultTimeout)
	if err != nil {
		return err
	}
	defer c.Close()
	hello, err := p.greet(ctx, c)
	switch {
	case errors.Is(err, errUnwatchable):
		return errors.Join(err, p.readOnce(ctx))
	case errors.Is(err, client.ErrUnavailable) && hangUp.MatchString(err.Error()):
		return fmt.Errorf("%w (unless it has just stopped, compare useTLS with its tls.server.mode)", err)
	case err != nil:
		return err
	case hello.Instance == p.set.ownStatus().Instance:
		return errSelf
	case hello.Recovering: // It may claim brokers that died meanwhile.
		p.report(server{isLive: true, status: hello.raft})
		return errRecovering
	}
	return p.follow(ctx, c, hello)
}

func (p *peer) askStatus(ctx context.Context, c *client.Client) (answer, error) {
	askedAt, ownKV := time.Now(), p.set.ownStatus().KVDigest
	status, err := c.GetStatus(ctx)
	if err != nil {
		return answer{}, err
	}
	return answer{status.Instance, status.KV, status, askedAt, ownKV}, nil
}

// greet tells a server that ignores the question from a slow one by asking another.
func (p *peer) greet(ctx context.Context, c *client.Client) (answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(helloTimeout, func() {
		if _, err := c.GetKV(ctx, messages.OrderNamespace, "-"); err == nil || errors.Is(err, messages.ErrNotFound) {
			time.AfterFunc(shortPause, func() { cancel(errUnwatchable) })
		}
	}).Stop()
	hello, err := p.ask(ctx, c)
	if errors.Is(err, messages.ErrUnsupported) || err != nil && errors.Is(context.Cause(ctx), errUnwatchable) {
		return hello, errUnwatchable
	}
	return hello, err
}

// follow returns when the peer is lost. A watch brings its changes, and questions on another
// connection show how fresh those are.
func (p *peer) follow(ctx context.Context, c *client.Client, hello answer) error {
	passOn := func(latest answer) { p.self.Offer(&answered{answer: latest}) }
	passOn(hello)
	parts, ctx := errgroup.WithContext(ctx)
	finishFill := sync.OnceFunc(func() {
		parts.Go(func() error { // KV can be large, and must not hold the routes up.
			if hello.KVDigest != 0 {
				p.copyKV(ctx, hello.raft)
			}
			p.tried(!hello.Cold && !hello.Filling, p.view.Load().knowsSince)
			return nil
		})
	})
	parts.Go(func() error { return p.watchTables(ctx, c, finishFill) })
	parts.Go(func() error { return p.keepAsking(ctx, c, hello, passOn) })
	return parts.Wait()
}

// watchTables brings the PeerActor each delta, and calls taken once lookups reflect it. The peer sends
// the next only after that, so the changes that come meanwhile are passed on together.
func (p *peer) watchTables(ctx context.Context, c *client.Client, taken func()) error {
	for event, err := range c.Watch(ctx, &messages.Watch{Subject: messages.SubjectTables}) {
		if err != nil {
			return err
		}
		if event.Kind == messages.EventLagged { // The next state may be another process's.
			return errors.New("the watch of its routes broke off")
		}
		if err := p.self.Do(ctx, &deltaArrived{event: event}); err != nil {
			return err
		}
		taken()
	}
	return nil
}

// tried tells a server that is starting that it need not wait for this peer any longer.
func (p *peer) tried(isServing bool, knowsSince time.Time) {
	p.set.self.Offer(&tried{of: p.set, addr: p.addr, isServing: isServing, knowsSince: knowsSince})
}
