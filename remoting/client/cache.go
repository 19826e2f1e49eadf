package client

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/actor-namesrv/namesrv/messages"
)

// The defaults of [CacheConfig].
const (
	DefaultPollInterval = 30 * time.Second // It is that of RocketMQ's clients.
	DefaultWarmUp       = 45 * time.Second // It is that of the servers' waitSecondsForService.
	DefaultIdleTimeout  = 30 * time.Minute
)

const (
	// Routes are looked up in rounds of at most this many, so that a new topic never waits long for its turn.
	roundSize  = 128
	maxWaiting = 1024 * roundSize
	// A route that could not be refreshed is tried again after this.
	refreshPause = time.Second
)

// CacheConfig configures [NewRouteCache].
type CacheConfig struct {
	Config
	// Zone, if set, is sent as the Zone of each [messages.GetRoute].
	Zone string
	// PollInterval is how often the routes are asked for again while the server
	// does not push changes: Java's never does, and ours only with the role read.
	PollInterval time.Duration
	// WarmUp is how long a server that has just started takes to hear from every
	// broker. Raise it if your brokers register less often than every 30 s.
	WarmUp time.Duration
	// IdleTimeout is how long a topic stays in the cache when nobody asks for it.
	// It goes within twice that time. If this is negative, it stays for good.
	IdleTimeout time.Duration
}

// RouteCache keeps the routes of the topics that it has been asked for, and is
// safe for concurrent use. Each is a server's answer to a lookup, so acting
// masters, zones and ordered topics all apply. It is asked for again as soon as
// the server says that it has changed. While no server answers, the last known
// routes stay.
//
// A server that has just started is cold: it may not have heard from every broker.
// So after each new connection, a cached route keeps the brokers that the server
// has yet to show, beside those that it does show. That ends after
// [CacheConfig.WarmUp], or sooner if our server says that it is
// [messages.Status.Settled]. It never lasts beyond ten times that. A broker or topic
// that the server has shown once, and then removes, goes at once. With our server and
// the role read, so does within a second one that it has never shown, and drains apply too.
type RouteCache struct {
	client  *Client
	config  CacheConfig
	entries atomic.Pointer[iradix.Tree[*entry]] // Only run writes it.
	misses  chan *lookup
	events  chan *messages.Event       // The events of the watch, which say what is stale.
	watched atomic.Pointer[connection] // It is nil unless a watch is running.

	// Only run uses the rest.
	stale   map[string]bool      // The topics to ask for again.
	doubted map[string]time.Time // The topics that have unheard brokers, and since when.
	warm    *connection          // The latest connection whose server is known to be warm.
	removed removals             // They are from the latest server that has said that it is not warm.
}

// entry is a cached topic.
type entry struct {
	route  atomic.Pointer[messages.Route]
	isUsed atomic.Bool // Somebody has asked for it since the last sweep.

	// Only run uses the rest.
	source  *connection     // The latest answer came over it.
	unheard map[string]bool // The addresses in the route that source has never shown.
	// undrained is the route before the cache has applied any drains itself, so that it can also end them.
	undrained *messages.Route
}

// lookup is one topic of a round, and its answer.
type lookup struct {
	topic string
	route *messages.Route
	err   error
	conn  *connection   // The answer came over it.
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
	config.WarmUp = cmp.Or(max(config.WarmUp, 0), DefaultWarmUp)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	c := &RouteCache{
		client: client, config: config, misses: make(chan *lookup), events: make(chan *messages.Event),
		stale: map[string]bool{}, doubted: map[string]time.Time{},
	}
	c.entries.Store(iradix.New[*entry]())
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
	if e, cached := c.entries.Load().Get([]byte(topic)); cached {
		if !e.isUsed.Load() { // A write at every call would make the readers' processors wait for each other.
			e.isUsed.Store(true)
		}
		return e.route.Load(), nil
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
	now := make(chan time.Time) // It is closed, so it stands for a pause that is over.
	close(now)
	var pause <-chan time.Time = now
	polls := time.Tick(c.config.PollInterval)
	sweeps := time.Tick(c.config.IdleTimeout) // It is nil for a negative time.
	reviews := time.Tick(reviewInterval)
	for {
		refresh := pause
		if len(c.stale) == 0 {
			refresh = nil
		}
		var round []*lookup
		select {
		case <-c.client.closed.Done():
			return
		case event := <-c.events:
			c.markStale(event)
			pause = now
		case <-polls:
			if c.watched.Load() == nil {
				c.markStale(&messages.Event{Kind: messages.EventState})
			}
		case <-sweeps:
			c.forgetIdleTopics()
		case <-reviews:
			c.reviewDoubts()
		case miss := <-c.misses:
			round = c.moreMisses(miss)
		case <-refresh:
			c.checkWarmth()
			pause, round = now, takeRound(c.stale)
		}
		for _, failed := range c.lookUp(round) {
			c.stale[failed], pause = true, time.After(refreshPause)
		}
		if len(round) > 0 && errors.Is(round[0].err, ErrUnavailable) {
			c.failMisses(round[0].err)
		}
	}
}

func (c *RouteCache) markStale(event *messages.Event) {
	entries := c.entries.Load()
	if event.Kind == messages.EventState {
		entries.Root().Walk(func(topic []byte, _ *entry) (stop bool) {
			c.stale[string(topic)] = true
			return false
		})
	}
	for _, topic := range event.StaleTopics {
		if _, cached := entries.Get([]byte(topic)); cached {
			c.stale[topic] = true
		}
	}
}

// forgetIdleTopics drops the topics that nobody has asked for since its last call. It does nothing while no server
// answers, since they could not be looked up again.
func (c *RouteCache) forgetIdleTopics() {
	if c.client.current.Load().firstReply.Load() == nil {
		return
	}
	c.entries.Load().Root().Walk(func(topic []byte, e *entry) (stop bool) {
		if !e.isUsed.Swap(false) {
			c.forget(string(topic))
		}
		return false
	})
}

func (c *RouteCache) forget(topic string) {
	entries, _, _ := c.entries.Load().Delete([]byte(topic))
	c.entries.Store(entries)
	delete(c.stale, topic)
	delete(c.doubted, topic)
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
		asking.Go(func() {
			result := c.client.tryEach(c.client.closed, &messages.GetRoute{Topic: l.topic, Zone: c.config.Zone})
			l.err, l.conn = result.err, result.conn
			if l.err == nil {
				l.route, _ = result.reply.(*messages.Route) // A lookup has no other reply.
			}
		})
	}
	asking.Wait()
	for _, l := range round {
		switch {
		case l.err == nil || errors.Is(l.err, messages.ErrNoTopic):
			c.store(l)
		case errors.Is(l.err, messages.ErrDenied):
			c.forget(l.topic)
		case l.done == nil:
			failed = append(failed, l.topic)
		}
		if l.done != nil {
			close(l.done)
		}
	}
	return failed
}

// store takes in a server's answer, whose route is nil if the server does not know the topic.
func (c *RouteCache) store(l *lookup) {
	e, cached := c.entries.Load().Get([]byte(l.topic))
	route := l.route
	if cached {
		route = c.withUnheard(e, l)
	}
	switch {
	case route == nil:
		c.forget(l.topic)
	case cached:
		e.route.Store(route)
		l.route, l.err = route, nil
	default:
		e = &entry{source: l.conn, undrained: route}
		e.route.Store(route)
		e.isUsed.Store(true)
		entries, _, _ := c.entries.Load().Insert([]byte(l.topic), e)
		c.entries.Store(entries)
	}
}
