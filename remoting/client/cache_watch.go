package client

import (
	"errors"
	"math"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/resume"
)

const (
	// A cache that is denied a watch polls instead. It asks again after pauses that double up to this, since the
	// server reports each refusal.
	longestDeniedPause = time.Hour

	forever time.Duration = math.MaxInt64
)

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
		request := &messages.Watch{Subject: messages.SubjectLookups}
		err = c.client.watchOn(ctx, conn, request, forever, func(event *messages.Event) bool {
			c.watched.Store(conn)
			return c.forward(event)
		})
		if c.watched.Swap(nil) != nil {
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
	select {
	case c.events <- event:
		return true
	case <-c.client.closed.Done():
		return false
	}
}
