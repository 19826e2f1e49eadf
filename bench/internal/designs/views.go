package designs

import (
	"sync"
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type mutexAndViews struct {
	published atomic.Pointer[routing.View]
	_         [128]byte // Keeps the lock out of the cache line that every reader needs.
	lock      sync.Mutex
	rules
}

// MutexAndViews reads as namesrv does, but writes under a mutex in place of an actor.
func MutexAndViews(settings *messages.Settings) Store {
	m := &mutexAndViews{rules: rules{settings: settings}}
	m.published.Store(m.tables.Freeze())
	return m
}

func (m *mutexAndViews) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	return m.lookUp(m.published.Load(), request, out, isKnown)
}

func (m *mutexAndViews) Query(request messages.Request) messages.Reply {
	return m.query(m.published.Load(), request)
}

func (m *mutexAndViews) Apply(request messages.Request, from routing.Channel) messages.Reply {
	m.lock.Lock()
	defer m.publishAndUnlock()
	return m.apply(request, from)
}

func (m *mutexAndViews) Disconnect(from routing.Channel) {
	m.lock.Lock()
	defer m.publishAndUnlock()
	m.disconnect(from)
}

func (m *mutexAndViews) publishAndUnlock() {
	m.published.Store(m.tables.Freeze())
	m.lock.Unlock()
}
