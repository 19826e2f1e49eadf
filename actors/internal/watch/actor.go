// Package watch is the WatchActor, which turns the owners' changes into events
// for subscribers. Comparing states here keeps that work off the owners.
package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// An actor that has acknowledged nothing after this long probably never will.
const firstAckPatience = 10 * time.Second

var subjects = []messages.Subject{
	messages.SubjectBrokers, messages.SubjectTopics, messages.SubjectKV, messages.SubjectLookups,
	messages.SubjectTables,
}

type firstAckDue struct {
	kit.Internal
	watch uint64
}

// watchActor keeps the state of the last event that it got, and starts new
// subscribers from that, so the events that follow have no gap.
type watchActor struct {
	*Watches
	routes kit.Reader[routing.View]
	config kit.Reader[kv.View]
	log    *zap.Logger

	knownRoutes     *routing.View
	knownKV         *kv.View
	lookupsRevision uint64
	byID            map[uint64]*subscription
	ofActors        map[sessionInterest]*subscription // An actor has one watch for each of its interests.
	ofTables        map[uint64]*subscription          // This is the part of byID that watches the tables.
	pause           pause
}

// Add adds the WatchActor to a family.
func Add(family *kit.Family, routes kit.Reader[routing.View], config kit.Reader[kv.View]) *Watches {
	w := &Watches{}
	w.ref = family.Add(string(messages.OwnerWatches), &watchActor{
		Watches: w, routes: routes, config: config, log: family.Log,
		knownRoutes: routes.Load(), knownKV: config.Load(),
		byID: map[uint64]*subscription{}, ofActors: map[sessionInterest]*subscription{},
		ofTables: map[uint64]*subscription{},
	}, nil)
	family.Listen(w.listen)
	return w
}

func (a *watchActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		a.handle(ctx, message)
	case *messages.Ack:
		a.acknowledge(message)
	case *firstAckDue:
		a.warnIfSilent(a.byID[message.watch])
	case *sessionEnded:
		for _, s := range a.byID {
			if s.channel == message.channel {
				a.remove(s)
			}
		}
	case *changed:
		defer message.Finish(nil)
		defer a.backlog.Add(-1)
		switch event := message.event.(type) {
		case *route.Event:
			a.routesChanged(event)
		case *kv.Event:
			a.kvChanged(event)
		}
	case *overflowed:
		a.dropping.Store(false)
		a.resyncRoutes(a.routes.Load())
		a.resyncKV(a.config.Load())
	case *statesDue:
		a.sendStates(message.subject)
	case *actor.Stopping:
		a.pause = pause{}
		a.sendDeltas(ctx)
		for _, s := range a.byID {
			a.remove(s)
			s.deliver(kit.StoppedReply())
		}
	}
	a.sendDeltas(ctx)
}

func (a *watchActor) handle(ctx actor.Context, c *kit.Call) {
	switch r := c.Request.(type) {
	case *messages.Watch:
		a.subscribe(ctx, c, r)
	case *messages.Unwatch:
		a.remove(a.byID[r.Watch])
		c.Answer(&messages.Done{})
	case *messages.Ack:
		a.acknowledge(r)
		c.Answer(&messages.Done{})
	default:
		c.Answer(kit.Unhandled(r))
	}
}

func (a *watchActor) subscribe(ctx actor.Context, c *kit.Call, r *messages.Watch) {
	if c.Channel == 0 {
		const cause = "a Watch needs an actor to send events to: send it with Request, or use the Watch method"
		c.Answer(messages.ErrFailed.With(cause))
		return
	}
	if !slices.Contains(subjects, r.Subject) {
		cause := fmt.Sprintf("cannot watch %.80q: the subjects are brokers, topics, kv and lookups", r.Subject)
		c.Answer(messages.ErrFailed.With(cause))
		return
	}
	s := newSubscription(c, r)
	state := a.state(s)
	if c.FromActor { // The transports acknowledge for their peers.
		a.remove(a.ofActors[s.sessionInterest])
		a.ofActors[s.sessionInterest] = s
		kit.After(ctx, firstAckPatience, &firstAckDue{watch: s.id})
	}
	a.byID[s.id] = s
	if s.subject == messages.SubjectTables {
		a.ofTables[s.id] = s
	}
	a.count.Store(int64(len(a.byID)))
	s.deliver = c.Answer // The first event is the reply.
	s.send(state)
	s.deliver = c.Respond
}

// remove takes nil for a watch that has ended already.
func (a *watchActor) remove(s *subscription) {
	if s != nil {
		delete(a.byID, s.id)
		delete(a.ofTables, s.id)
		delete(a.ofActors, s.sessionInterest)
		a.count.Store(int64(len(a.byID)))
	}
}

func (a *watchActor) acknowledge(ack *messages.Ack) {
	s := a.byID[ack.Watch]
	if s == nil {
		return
	}
	s.acknowledge(ack.Revision)
	if s.isDueAState() {
		s.sendState(a.state(s))
	}
}

func (a *watchActor) warnIfSilent(s *subscription) {
	if s != nil && !s.hasAcked {
		a.log.Warn("a subscriber has not acknowledged any event, so its watch will stall; answer each with its Ack",
			zap.String("subscriber", s.caller), zap.String("subject", string(s.subject)),
			zap.Duration("after", firstAckPatience))
	}
}

// sendStates sends a state to the watches of one subject, or to all if that is empty. It
// leaves a subscriber with events in flight until it has acknowledged
// them, since one Ack would stand for both them and a state of their revision.
func (a *watchActor) sendStates(of messages.Subject) {
	a.lookupsRevision++
	states := updatesByInterest{}
	for _, s := range a.byID {
		s.needsState = s.needsState || of == "" || s.subject == of
		if s.isDueAState() {
			s.sendState(states.of(s, a.state))
		}
	}
}

func (a *watchActor) state(s *subscription) *update {
	event := &messages.Event{Kind: messages.EventState}
	switch s.subject {
	case messages.SubjectKV:
		event.Revision, event.Values = a.knownKV.Revision(), a.knownKV.Copy(s.namespace)
	case messages.SubjectLookups:
		event.Revision = a.lookupsRevision
	case messages.SubjectBrokers:
		event.Revision, event.Brokers = a.knownRoutes.Revision(), a.knownRoutes.Brokers()
	default:
		return a.difference(s, messages.EventState, &routing.View{}, a.knownRoutes)
	}
	return updateOf(event)
}
