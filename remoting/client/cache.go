package client

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/resume"
)

// DefaultPollInterval is the default of [CacheConfig.PollInterval], as in
// RocketMQ's clients.
const DefaultPollInterval = 30 * time.Second

const (
	// Routes are looked up in rounds of at most this many, so that a new topic never waits long for its turn.
	roundSize  = 128
	maxWaiting = 1024 * roundSize
	// A route that could not be refreshed is tried again after this.
	refreshPause = time.Second
	// A cache that is denied a watch polls instead. It asks again after pauses that double up to this, since the
	// server reports each refusal.
	longestDeniedPause = time.Hour

	forever time.Duration = math.MaxInt64
)

// CacheConfig configures [NewRouteCache].
type CacheConfig struct {
	Config
	// Zone, if set, is sent as the Zone of each [messages.GetRoute].
	Zone string
	// PollInterval is how often the routes are asked for again while the server
	// does not push changes: Java's never does, and ours only with the role read.
	PollInterval time.Duration
}

// RouteCache keeps the routes of the topics that it has been asked for, and is
// safe for concurrent use. Each is a server's answer to a lookup, so acting
// masters, zones and ordered topics all apply. It is asked for again as soon as
// the server says that it has changed. While no server answers, the last known
// routes stay.
type RouteCache struct {
	client *Client
	config CacheConfig
	routes atomic.Pointer[iradix.Tree[*messages.Route]] // Only run writes it.
	misses chan *lookup
	events chan *messages.Event // The events of the watch, which say what is stale.

	isPushed atomic.Bool // A watch is running.
}

// lookup is one topic of a round, and its answer.
type lookup struct {
	topic string
	route *messages.Route
	err   error
	done  chan struct{} // Nil unless a caller waits.
}

// NewRouteCache returns an empty cache for a list such as "a:9876;b:9876". It
// connects in the background, and lasts until [RouteCache.Close].
func NewRouteCache(list string, config CacheConfig) (*RouteCache, error) {
	client, err := New(list, config.Config)
	if err != nil {
		return nil, err
	}
	config.PollInterval = cmp.Or(max(config.PollInterval, 0), DefaultPollInterval)
	c := &RouteCache{client: client, config: config, misses: make(chan *lookup), events: make(chan *messages.Event)}
	c.routes.Store(iradix.New[*messages.Route]())
	client.goroutines.Go(c.run)
	client.goroutines.Go(c.watch)
	return c, nil
}

// GetRoute returns a topic's route, which callers share and must not write to. It
// waits for a server only if the topic is not in the cache. One that does not exist
// is [messages.ErrNoTopic], and is not cached.
func (c *RouteCache) GetRoute(ctx context.Context, topic string) (*messages.Route, error) {
	if c.client.closed.Err() != nil {
		return nil, ErrClosed
	}
	if route, cached := c.routes.Load().Get([]byte(topic)); cached {
		return route, nil
	}
	miss := &lookup{topic: topic, done: make(chan struct{})}
	for misses := c.misses; ; misses = nil {
		select {
		case misses <- miss:
		case <-miss.done:
			return miss.route, miss.err
		case <-c.client.closed.Done():
			return nil, ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close closes the connection, and fails further calls with [ErrClosed].
func (c *RouteCache) Close() { c.client.Close() }

// run looks routes up in rounds, and takes the watch's events only between rounds. Otherwise an answer from before
// a change could be stored after the event for that change, and would stay in the cache.
func (c *RouteCache) run() {
	stale := map[string]bool{}
	now := make(chan time.Time) // It is closed, so it stands for a pause that is over.
	close(now)
	var pause <-chan time.Time = now
	polls := time.Tick(c.config.PollInterval)
	for {
		refresh := pause
		if len(stale) == 0 {
			refresh = nil
		}
		var round []*lookup
		select {
		case <-c.client.closed.Done():
			return
		case event := <-c.events:
			c.markStale(event, stale)
			pause = now
		case <-polls:
			if !c.isPushed.Load() {
				c.markStale(&messages.Event{Kind: messages.EventState}, stale)
			}
		case miss := <-c.misses:
			round = c.moreMisses(miss)
		case <-refresh:
			pause, round = now, takeRound(stale)
		}
		for _, failed := range c.lookUp(round) {
			stale[failed], pause = true, time.After(refreshPause)
		}
		if len(round) > 0 && errors.Is(round[0].err, ErrUnavailable) {
			c.failMisses(round[0].err)
		}
	}
}

func (c *RouteCache) markStale(event *messages.Event, stale map[string]bool) {
	routes := c.routes.Load()
	if event.Kind == messages.EventState {
		routes.Root().Walk(func(topic []byte, _ *messages.Route) (stop bool) {
			stale[string(topic)] = true
			return false
		})
	}
	for _, topic := range event.StaleTopics {
		if _, cached := routes.Get([]byte(topic)); cached {
			stale[topic] = true
		}
	}
}

// moreMisses fills a round up with the callers that are already waiting.
func (c *RouteCache) moreMisses(round ...*lookup) []*lookup {
	for len(round) < roundSize {
		select {
		case miss := <-c.misses:
			round = append(round, miss)
		default:
			return round
		}
	}
	return round
}

// failMisses fails the callers that waited during a round which no server answered, so that they do not wait as
// long again. It stops at maxWaiting, since new callers may keep coming.
func (c *RouteCache) failMisses(err error) {
	for range maxWaiting {
		select {
		case miss := <-c.misses:
			miss.err = err
			close(miss.done)
		default:
			return
		}
	}
}

func takeRound(stale map[string]bool) (round []*lookup) {
	for topic := range stale {
		delete(stale, topic)
		round = append(round, &lookup{topic: topic})
		if len(round) == roundSize {
			break
		}
	}
	return round
}

// lookUp asks for a round's routes and stores the answers. It returns the cached topics that got no answer.
func (c *RouteCache) lookUp(round []*lookup) (failed []string) {
	var asking sync.WaitGroup
	for _, l := range round {
		asking.Go(func() { l.route, l.err = c.client.GetZoneRoute(c.client.closed, l.topic, c.config.Zone) })
	}
	asking.Wait()
	for _, l := range round {
		routes := c.routes.Load()
		switch {
		case l.err == nil:
			routes, _, _ = routes.Insert([]byte(l.topic), l.route)
		case errors.Is(l.err, messages.ErrNoTopic) || errors.Is(l.err, messages.ErrDenied):
			routes, _, _ = routes.Delete([]byte(l.topic))
		case l.done == nil:
			failed = append(failed, l.topic)
		}
		c.routes.Store(routes)
		if l.done != nil {
			close(l.done)
		}
	}
	return failed
}

// watch keeps a watch going on the connection that the lookups use, since another server's events would not say
// when this one's answers change. Each new watch starts with an EventState, which makes every route stale.
func (c *RouteCache) watch() {
	var backoff resume.Backoff
	var deniedPause time.Duration
	for ctx := c.client.closed; ctx.Err() == nil; backoff.Wait(ctx) {
		conn, err := c.client.connection(ctx)
		if err != nil {
			return
		}
		// Java's server 4.9 never answers a watch, and is still good for lookups.
		err = c.client.watchOn(ctx, conn, &messages.Watch{Subject: messages.SubjectLookups}, forever, c.forward)
		if c.isPushed.Swap(false) {
			deniedPause = 0
		}
		switch {
		case errors.Is(err, messages.ErrUnsupported):
			<-conn.ctx.Done()
		case errors.Is(err, messages.ErrDenied):
			select {
			case <-conn.ctx.Done():
			case <-time.After(deniedPause):
			}
			deniedPause = min(2*deniedPause+time.Second, longestDeniedPause)
		}
	}
}

// forward hands an event to run. It returns false once the cache is closed.
func (c *RouteCache) forward(event *messages.Event) bool {
	c.isPushed.Store(true)
	select {
	case c.events <- event:
		return true
	case <-c.client.closed.Done():
		return false
	}
}
