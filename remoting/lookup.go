package remoting

import (
	"errors"
	"fmt"
	"strings"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// lookup serves routes, which are nearly all of a name server's requests. It
// reuses its memory, and so allocates nothing.
type lookup struct {
	backend Backend
	cache   *routeCache
	isKnown func(routing.Stamp) bool // Made once, since a closure allocates.

	key     cacheKey // Its stamp is zero unless the route can be cached.
	body    []byte   // From the cache.
	route   messages.Route
	scratch []byte
}

func newLookup(backend Backend, cache *routeCache) *lookup {
	l := &lookup{backend: backend, cache: cache}
	l.isKnown = func(stamp routing.Stamp) bool {
		l.key.stamp = stamp
		l.body = l.cache.get(l.key)
		return l.body != nil
	}
	return l
}

func (l *lookup) serve(b *transport.Batch, f *wire.Frame) {
	t := f.Ticket()
	request, refusal := protocol.ReadLookup(&f.Header)
	if refusal != nil {
		b.Refuse(t, refusal)
		return
	}
	b.Settle()
	l.key, l.body = cacheKey{style: t.Style, audience: b.Audience()}, nil
	if l.key.audience != nil && strings.HasPrefix(request.Topic, routing.MemberSyncPrefix) {
		l.key.audience = b.AudienceUnlessInside()
	}
	switch err := l.backend.Lookup(request, &l.route, l.isKnown); {
	case errors.Is(err, messages.ErrNoTopic):
		b.Miss(request.Topic, topicTest(l.backend))
		b.Refuse(t, messages.ErrNoTopic.With(fmt.Sprintf("%v: %s", messages.ErrNoTopic, request.Topic)))
	case err != nil:
		b.Refuse(t, messages.ErrFailed.With(err.Error()))
	case l.body != nil:
		b.Succeed(t, l.body)
	default:
		l.key.audience.Rewrite(&l.route)
		l.scratch = protocol.AppendRoute(l.scratch[:0], &l.route, t.Style)
		if l.key.stamp != (routing.Stamp{}) {
			l.cache.offer(l.key, l.scratch, b.Started())
		}
		b.Succeed(t, l.scratch)
	}
}
