package remoting

import (
	"errors"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// lookup is the memory that one batch's lookups share.
type lookup struct {
	cache   *routeCache
	key     cacheKey // Its stamp is zero unless the route can be cached.
	body    []byte
	route   messages.Route
	scratch []byte
	isKnown func(routing.Stamp) bool // Made once, since a closure allocates.
}

func newLookup(cache *routeCache) *lookup {
	l := &lookup{cache: cache}
	l.isKnown = func(stamp routing.Stamp) bool {
		l.key.stamp = stamp
		l.body = l.cache.get(l.key)
		return l.body != nil
	}
	return l
}

func (b *batch) lookUp(t wire.Ticket) {
	request, refusal := b.frame.Lookup()
	if refusal != nil {
		b.reply(t, refusal)
		return
	}
	b.settle() // A read sees the connection's earlier writes.
	l := b.lookup
	l.key, l.body = cacheKey{style: t.Style}, nil
	switch err := b.conn.server.backend.Lookup(request, &l.route, l.isKnown); {
	case err == nil:
		if l.body == nil {
			l.scratch = t.AppendRoute(l.scratch[:0], &l.route)
			if l.body = l.scratch; l.key.stamp != (routing.Stamp{}) {
				l.cache.offer(l.key, l.body, b.started)
			}
		}
		b.out = t.AppendSuccess(b.out, l.body)
		b.replied(t, nil)
	case errors.Is(err, messages.ErrNoTopic):
		b.reply(t, wire.NoTopic(request.Topic))
	default:
		b.reply(t, messages.ErrFailed.With(err.Error()))
	}
}
