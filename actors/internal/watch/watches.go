package watch

import (
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/internal/settings"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Each event keeps a View alive, so the WatchActor's backlog is bounded.
const maxBacklog = 4096

type (
	// changed brings an owner's event. A stop waits for it, so that a subscriber gets every
	// change that was made before it is told of the stop.
	changed struct {
		kit.Task
		event kit.Event
	}

	// overflowed says that the owners' events are being dropped.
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
func (w *Watches) Acknowledge(ack *messages.Ack) { w.ref.Offer(ack) }

// EndSession ends the watches that were started through a session.
func (w *Watches) EndSession(id routing.Channel) { w.ref.Send(&sessionEnded{channel: id}) }

// SendStates gives every subscriber the current state again.
func (w *Watches) SendStates() { w.ref.Send(&statesDue{}) }

// listen is given each owner's events.
func (w *Watches) listen(event kit.Event) {
	switch event.(type) {
	case *settings.Event: // It may change the answer to any lookup.
		w.ref.Send(&statesDue{subject: messages.SubjectLookups})
	case *route.Event, *kv.Event:
		w.enqueue(event)
	}
}

func (w *Watches) enqueue(event kit.Event) {
	switch {
	case w.dropping.Load(): // The actor will clear the flag, and then load the published state.
	case w.backlog.Load() < maxBacklog:
		w.backlog.Add(1)
		w.ref.SendBeforeStop(&changed{event: event})
	case !w.dropping.Swap(true):
		w.ref.Send(&overflowed{})
	}
}
