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

var subjects = []messages.Subject{messages.SubjectBrokers, messages.SubjectTopics, messages.SubjectKV, messages.SubjectLookups, messages.SubjectTables}

type firstAckDue struct {
	kit.Internal
	watch uint64
}

// watchActor keeps the last state that it was told of, and starts new
// subscribers from that, so the events that follow have no gap.
type watchActor struct {
	shared *Watches
	routes kit.Reader[routing.View]
	config kit.Reader[kv.View]
	log    *zap.Logger

	knownRoutes     *routing.View
	knownKV         *kv.View
	lookupsRevision uint64
	watches         subscriptions
}

// Add adds the WatchActor to a family.
func Add(family *kit.Family, routes kit.Reader[routing.View], config kit.Reader[kv.View]) *Watches {
	w := &Watches{}
	w.ref = family.Add(string(messages.OwnerWatches), &watchActor{
		shared: w, routes: routes, config: config, log: family.Log,
		knownRoutes: routes.Load(), knownKV: config.Load(), watches: newSubscriptions(&w.count),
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
		a.warnIfSilent(a.watches.byID[message.watch])
	case *sessionEnded:
		a.watches.removeOf(message.channel)
	case *route.Event:
		a.routesChanged(message)
		a.shared.backlog.Add(-1)
	case *kv.Event:
		a.kvChanged(message)
		a.shared.backlog.Add(-1)
	case *overflowed:
		a.shared.dropping.Store(false)
		a.skipToRoutes(a.routes.Load())
		a.skipToKV(a.config.Load())
	case *statesDue:
		a.sendStates(message.subject)
	case *actor.Stopping:
		for _, s := range a.watches.byID {
			a.watches.remove(s)
			s.deliver(kit.StoppedReply())
		}
	}
}

func (a *watchActor) handle(ctx actor.Context, c *kit.Call) {
	switch r := c.Request.(type) {
	case *messages.Watch:
		a.subscribe(ctx, c, r)
	case *messages.Unwatch:
		a.watches.remove(a.watches.byID[r.Watch])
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
		c.Answer(messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request, or use the Watch method"))
		return
	}
	if !slices.Contains(subjects, r.Subject) {
		c.Answer(messages.ErrFailed.With(fmt.Sprintf("cannot watch %.80q: the subjects are brokers, topics, kv and lookups", r.Subject)))
		return
	}
	s := newSubscription(c, r)
	state := a.state(s)
	a.watches.add(s, c.FromActor)
	if c.FromActor { // The transports acknowledge for their peers.
		kit.After(ctx, firstAckPatience, &firstAckDue{watch: s.id})
	}
	s.deliver = c.Answer // The first event is the reply.
	s.send(state)
	s.deliver = c.Respond
}

func (a *watchActor) acknowledge(ack *messages.Ack) {
	if s := a.watches.byID[ack.Watch]; s != nil {
		if s.acknowledge(ack.Revision); s.isDueAState() {
			s.restart(a.state(s))
		}
	}
}

func (a *watchActor) warnIfSilent(s *subscription) {
	if s != nil && !s.hasAcked {
		a.log.Warn("a subscriber has not acknowledged any event, so its watch will stall; answer each with its Ack",
			zap.String("subscriber", s.caller), zap.String("subject", string(s.subject)), zap.Duration("after", firstAckPatience))
	}
}

// sendStates leaves a subscriber with events in flight until it has acknowledged
// them, since one Ack would stand for both them and a state of their revision.
func (a *watchActor) sendStates(of messages.Subject) {
	a.lookupsRevision++
	states := newsByInterest{}
	for _, s := range a.watches.byID {
		if s.lagging = s.lagging || of == "" || s.subject == of; s.isDueAState() {
			s.restart(states.of(s, a.state))
		}
	}
}

func (a *watchActor) state(s *subscription) *news {
	switch s.subject {
	case messages.SubjectTopics:
		return newsOfTopics(messages.EventState, &routing.View{}, a.knownRoutes, s.topics, a.knownKV.Drained())
	case messages.SubjectTables:
		return newsOfTables(messages.EventState, &routing.View{}, a.knownRoutes)
	case messages.SubjectKV:
		return newsOf(&messages.Event{Kind: messages.EventState, Revision: a.knownKV.Revision(), Values: a.knownKV.Copy(s.namespace)})
	case messages.SubjectLookups:
		return newsOf(&messages.Event{Kind: messages.EventState, Revision: a.lookupsRevision})
	}
	return newsOf(&messages.Event{Kind: messages.EventState, Revision: a.knownRoutes.Revision(), Brokers: a.knownRoutes.Brokers()})
}
