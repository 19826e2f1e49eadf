package designs

import (
	"sync"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type twin struct {
	lock sync.RWMutex
	rules
}

// Twin has namesrv's rules under a read-write lock. Its tables are never frozen, so
// their maps change in place and it pays nothing for Views.
func Twin(settings *messages.Settings) Store { return &twin{rules: rules{settings: settings}} }

func (t *twin) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	t.lock.RLock()
	defer t.lock.RUnlock()
	return t.lookUp(&t.tables.View, request, out, isKnown)
}

func (t *twin) Query(request messages.Request) messages.Reply {
	t.lock.RLock()
	defer t.lock.RUnlock()
	return t.query(&t.tables.View, request)
}

func (t *twin) Apply(request messages.Request, from routing.Channel) messages.Reply {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.apply(request, from)
}

func (t *twin) Disconnect(from routing.Channel) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.disconnect(from)
}
