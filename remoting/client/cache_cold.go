package client

import (
	"maps"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// While some routes have unheard brokers, the cache checks this often whether the server has become warm.
	reviewInterval = time.Second
	// An unheard broker stays for at most this many warm-ups, even if no connection ever lasts for a whole one.
	mostWarmUps = 10
)

// checkWarmth notes whether the present server is warm. It must come before the lookups that rely on it, or an
// answer from the server's last cold moment would be believed.
func (c *RouteCache) checkWarmth() {
	conn := c.client.current.Load()
	firstReply := conn.firstReply.Load()
	if conn == c.warm || firstReply == nil {
		return
	}
	// A server has been running for at least as long as a connection to it.
	isWarm := time.Since(*firstReply) >= c.config.WarmUp
	// A watch shows that the server is ours, and that we have the role read. Without one, the question would be
	// reported as a refusal, or never be answered.
	if c.watched.Load() == conn {
		result := c.client.tryEach(c.client.closed, &messages.GetStatus{WithRemovals: true})
		if status, ok := result.reply.(*messages.Status); ok && result.err == nil && result.conn == conn {
			isWarm = status.Settled || isWarm && !status.Cold && !status.Filling
			c.noteRemovals(conn, status)
		}
	}
	if isWarm {
		c.warm = conn
	}
}

// noteRemovals has the doubted topics looked up again if there is news. No event tells of a removal that has
// changed nothing on the server.
func (c *RouteCache) noteRemovals(conn *connection, status *messages.Status) {
	if status.Removals == nil {
		return
	}
	latest := removals{conn: conn, Removals: *status.Removals}
	if latest.isEqual(&c.removed) {
		return
	}
	c.removed = latest
	for topic := range c.doubted {
		c.stale[topic] = true
	}
}

// reviewDoubts has the doubted topics looked up again once the answer would be believed. No event tells of that.
func (c *RouteCache) reviewDoubts() {
	if len(c.doubted) == 0 {
		return
	}
	c.checkWarmth()
	conn := c.client.current.Load()
	for topic := range c.doubted {
		if c.believes(conn, topic) {
			c.stale[topic] = true
		}
	}
}

// believes reports whether a broker that the connection's server does not show for the topic is really gone.
func (c *RouteCache) believes(conn *connection, topic string) bool {
	since, isDoubted := c.doubted[topic]
	return conn == c.warm || isDoubted && time.Since(since)/mostWarmUps >= c.config.WarmUp
}

// withUnheard returns the route that follows from an answer about a cached topic, or nil if the topic is gone. That
// is the answer, with the cached brokers that the server may have yet to hear from.
func (c *RouteCache) withUnheard(e *entry, l *lookup) *messages.Route {
	cached, route := e.undrained, l.route
	if e.source != l.conn {
		cached = e.route.Load()
		e.source, e.unheard = l.conn, addressesIn(cached)
	}
	if c.believes(l.conn, l.topic) {
		e.unheard = nil
	}
	var removed removals
	if len(e.unheard) > 0 && c.removed.conn == l.conn {
		removed = c.removed
	}
	if len(e.unheard) > 0 {
		shown := addressesIn(route)
		maps.DeleteFunc(e.unheard, func(addr string, _ bool) bool { return shown[addr] })
		route = merge(removed.withoutRemoved(l.topic, cached, e.unheard), route, e.unheard, removed.Drained)
		kept := addressesIn(route)
		maps.DeleteFunc(e.unheard, func(addr string, _ bool) bool { return !kept[addr] })
	}
	e.undrained = route
	if len(e.unheard) == 0 {
		delete(c.doubted, l.topic)
		return route
	}
	if c.doubted[l.topic].IsZero() {
		c.doubted[l.topic] = time.Now()
	}
	return removed.withDrains(route)
}
