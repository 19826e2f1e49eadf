package peers

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const (
	// How long a link waits before it tries again: a peer that is down, and one that
	// has answered but will not do.
	shortPause, longPause = 100 * time.Millisecond, 2 * time.Second
	// Java's server 4.9 ignores a request that it does not know.
	helloPatience = 700 * time.Millisecond
	// A starting server takes its peers' provisional brokers until every live broker
	// has registered with it.
	inheritanceTime = time.Minute
)

var (
	errSelf        = errors.New("it is this server")
	errUnwatchable = errors.New("it is Java's server or an earlier release, which cannot be followed")
	errRecovering  = errors.New("it has just been paused")

	hangUp = regexp.MustCompile("closed the connection|connection reset|EOF")
)

// link follows one peer. Only run changes it, apart from the disagreements.
type link struct {
	set      *Set
	addr     string
	log      *zap.Logger
	seen     atomic.Pointer[observation]
	disputes atomic.Pointer[disputes]

	reportFirstTry func(firstTry)
	hasInherited   bool
}

// observation is what is known of a peer now.
type observation struct {
	state   messages.PeerState
	err     error
	status  *messages.Status // The last that it gave, if any.
	ownKV   uint64           // Our digest when that was asked for.
	revised                  // While it is followed.
}

func newLink(s *Set, addr string) *link {
	l := &link{set: s, addr: addr, log: s.log.With(zap.String("peer", addr))}
	var once sync.Once
	l.reportFirstTry = func(try firstTry) { once.Do(func() { s.firstTries <- try }) }
	l.seen.Store(&observation{state: messages.PeerUnreachable, err: errors.New("it has not answered yet")})
	l.disputes.Store(&disputes{})
	return l
}

func (l *link) connect(timeout time.Duration) (*client.Client, error) {
	d := l.set.dialer
	config := client.Config{Timeout: timeout, TLS: d.TLS(), AccessKey: d.AccessKey, SecretKey: d.SecretKey}
	return client.New(l.addr, config)
}

func (l *link) run(ctx context.Context) {
	for isFirst := true; ; isFirst = false {
		err := l.attempt(ctx)
		last, next, pause := l.seen.Load(), &observation{state: messages.PeerUnreachable, err: err}, longPause
		if last.state == messages.PeerFollowed {
			_ = l.set.replica.Lose(context.WithoutCancel(ctx), l.addr) // It fails only once the server has stopped.
		}
		switch _, isRefusal := errors.AsType[*messages.Error](err); {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errSelf):
			next.state, next.err, pause = messages.PeerSelf, nil, time.Minute // A name can come to mean another server.
		case errors.Is(err, errUnwatchable):
			next.state = messages.PeerUnwatchable
		case last.state == messages.PeerSelf: // A passing failure to dial ourselves makes us no peer.
			next = last
		case !isRefusal || errors.Is(err, messages.ErrStopped):
			pause = shortPause
		}
		hasOtherCause := pause == longPause && fmt.Sprint(next.err) != fmt.Sprint(last.err)
		if next.err != nil && (isFirst || next.state != last.state || hasOtherCause) {
			l.log.Warn("not following a peer", zap.Error(err))
		}
		l.seen.Store(&observation{state: next.state, err: next.err, status: last.status})
		l.reportFirstTry(firstTry{})
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// attempt returns once the peer is not, or no longer, being followed.
func (l *link) attempt(ctx context.Context) error {
	c, err := l.connect(client.DefaultTimeout)
	if err != nil {
		return err
	}
	defer c.Close()
	hello, err := l.greet(ctx, c)
	switch {
	case errors.Is(err, errUnwatchable):
		return errors.Join(err, l.readOnce(ctx))
	case errors.Is(err, client.ErrUnavailable) && hangUp.MatchString(err.Error()):
		return fmt.Errorf("%w (unless it has just stopped, compare useTLS with its tls.server.mode)", err)
	case err != nil:
		return err
	case hello.Instance == l.set.ownStatus().Instance:
		return errSelf
	case hello.Recovering: // It may claim brokers that died meanwhile.
		return errRecovering
	}
	return l.follow(ctx, c, hello)
}

// answer is a peer's status, and when it was asked for.
type answer struct {
	*messages.Status
	askedAt time.Time
	ownKV   uint64 // Our digest at that time.
}

func (l *link) ask(ctx context.Context, c *client.Client) (answer, error) {
	askedAt, ownKV := time.Now(), l.set.ownStatus().KVDigest
	status, err := c.GetStatus(ctx)
	return answer{status, askedAt, ownKV}, err
}

// greet tells a server that ignores the question from a slow one by asking another.
func (l *link) greet(ctx context.Context, c *client.Client) (answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(helloPatience, func() {
		if _, err := c.GetKV(ctx, messages.OrderNamespace, "-"); err == nil || errors.Is(err, messages.ErrNotFound) {
			time.AfterFunc(shortPause, func() { cancel(errUnwatchable) })
		}
	}).Stop()
	hello, err := l.ask(ctx, c)
	if errors.Is(err, messages.ErrUnsupported) || err != nil && errors.Is(context.Cause(ctx), errUnwatchable) {
		return hello, errUnwatchable
	}
	return hello, err
}

// mayInherit reports whether the server is starting, and has yet to hear this peer.
func (l *link) mayInherit() bool {
	return !l.hasInherited && time.Since(l.set.began) < inheritanceTime
}

func (l *link) describe(now time.Time) messages.PeerStatus {
	seen := l.seen.Load()
	status := messages.PeerStatus{Addr: l.addr, State: seen.state}
	if seen.err != nil {
		status.Error = seen.err.Error()
	}
	if seen.state == messages.PeerFollowed {
		status.RoutesDifferFor, status.KVDiffersFor = l.disputes.Load().ages(now)
	}
	return status
}
