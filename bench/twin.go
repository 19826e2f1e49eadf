package main

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// twin is the name server with a lock in place of the actors. It has the same
// rules, and is served by the same codec and TCP code. Its tables are never
// frozen, so their maps change in place and it pays nothing for Views. It has
// no timers, snapshots or watches either, which is in its favour.
type twin struct {
	settings    *messages.Settings
	lastChannel atomic.Uint64

	lock   sync.RWMutex
	tables routing.Tables
}

func newTwin(settings *messages.Settings) *twin { return &twin{settings: settings} }

func (t *twin) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	t.lock.RLock()
	defer t.lock.RUnlock()
	if !t.tables.Route(request, routing.Env{Settings: t.settings}, out, isKnown) {
		return messages.ErrNoTopic
	}
	return nil
}

func (t *twin) Query(request messages.Request) messages.Reply {
	t.lock.RLock()
	defer t.lock.RUnlock()
	return t.tables.Answer(request, routing.Env{Settings: t.settings})
}

func (t *twin) apply(request messages.Request, channel routing.Channel) messages.Reply {
	env := routing.Env{Settings: t.settings, Now: time.Now(), Channel: channel}
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.tables.Apply(request, env).Reply
}

func (t *twin) Connect(actors.Peer) actors.Session {
	return &twinSession{twin: t, channel: routing.Channel(t.lastChannel.Add(1))}
}

func (t *twin) Settings() *messages.Settings           { return t.settings }
func (*twin) OnNotice(func(*messages.LowestIDChanged)) {}
func (*twin) Recovering() bool                         { return false }
func (*twin) Done() <-chan struct{}                    { return nil }

type twinSession struct {
	twin    *twin
	channel routing.Channel
	used    bool
}

func (s *twinSession) Submit(request messages.Request, respond func(messages.Reply)) {
	s.used = true
	respond(s.twin.apply(request, s.channel))
}

func (s *twinSession) Close() {
	if s.used {
		s.twin.lock.Lock()
		defer s.twin.lock.Unlock()
		s.twin.tables.Disconnect(routing.Env{Settings: s.twin.settings, Channel: s.channel})
	}
}

func (*twinSession) Hold()    {}
func (*twinSession) Release() {}
func (*twinSession) Detach()  {}
