package watch

import (
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Each announcement keeps a View alive, so the WatchActor's backlog is bounded.
const maxBacklog = 4096

type (
	routesChanged struct {
		kit.Internal
		route.Change
	}
	kvChanged struct {
		kit.Internal
		kv.Change
	}
	// overflowed says that announcements are being dropped.
	overflowed struct{ kit.Internal }

	// statesDue asks for fresh states: of one subject, or else of all.
	statesDue struct {
		kit.Internal
		subject messages.Subject
	}

	sessionEnded struct {
		kit.Internal
		channel routing.Channel
	}
)

// Watches is the WatchActor as others see it. No method waits for the actor.
type Watches struct {
	ref      *kit.Ref
	count    atomic.Int64
	backlog  atomic.Int64
	dropping atomic.Bool
}

// Count returns the number of live watches.
func (w *Watches) Count() int { return int(w.count.Load()) }

// Acknowledge passes on a subscriber's Ack.
func (w *Watches) Acknowledge(ack *messages.Ack) { w.ref.Send(ack) }

// EndSession ends the watches that were started through a session.
func (w *Watches) EndSession(id routing.Channel) { w.ref.Send(&sessionEnded{channel: id}) }

// SendStates gives every subscriber the current state again.
func (w *Watches) SendStates() { w.ref.Send(&statesDue{}) }

// SettingsChanged follows an update, which may change the answer to any lookup.
func (w *Watches) SettingsChanged() { w.ref.Send(&statesDue{subject: messages.SubjectLookups}) }

// RoutesChanged is a [route.Listener].
func (w *Watches) RoutesChanged(change route.Change) { w.announce(&routesChanged{Change: change}) }

// KVChanged is a [kv.Listener].
func (w *Watches) KVChanged(change kv.Change) { w.announce(&kvChanged{Change: change}) }

func (w *Watches) announce(change messages.Message) {
	switch {
	case w.dropping.Load(): // The actor will clear the flag, and then load the published state.
	case w.backlog.Load() < maxBacklog:
		w.backlog.Add(1)
		w.ref.Send(change)
	case !w.dropping.Swap(true):
		w.ref.Send(&overflowed{})
	}
}
