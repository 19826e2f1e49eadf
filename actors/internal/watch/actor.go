// Package watch is the WatchActor, which turns the owners' changes into events
// for subscribers. Comparing states here keeps that work off the owners.
package watch

import (
	"fmt"
	"maps"
	"slices"
	"unique"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// watchActor keeps the last state that it was told of, and starts new
// subscribers from that, so the events that follow have no gap.
type watchActor struct {
	face   *Watches
	routes owner.Reader[routing.View]
	config owner.Reader[kv.View]

	knownRoutes *routing.View
	knownKV     *kv.View
	watches     map[uint64]*subscription
}

// Add adds the WatchActor to a family.
func Add(family *owner.Family, routes owner.Reader[routing.View], config owner.Reader[kv.View]) *Watches {
	w := &Watches{}
	w.ref = family.Add(string(messages.OwnerWatches), &watchActor{
		face: w, routes: routes, config: config, knownRoutes: routes.Load(), knownKV: config.Load(), watches: map[uint64]*subscription{},
	}, nil)
	return w
}

func (a *watchActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *owner.Call:
		a.handle(message)
	case messages.Request: // A subscriber may send any to an event's sender.
		if ack, isAck := message.(*messages.Ack); isAck && ack != nil {
			a.acknowledge(ack)
		} else {
			ctx.Forward(ctx.Parent())
		}
	case *sessionEnded:
		maps.DeleteFunc(a.watches, func(_ uint64, s *subscription) bool { return s.channel == message.channel })
		a.face.count.Store(int64(len(a.watches)))
	case *routesChanged:
		a.routesChanged(message)
		a.face.backlog.Add(-1)
	case *kvChanged:
		a.kvChanged(message)
		a.face.backlog.Add(-1)
	case *overflowed:
		a.face.dropping.Store(false)
		a.skipToRoutes(a.routes.Load())
		a.skipToKV(a.config.Load())
	}
}

func (a *watchActor) handle(c *owner.Call) {
	switch r := c.Request.(type) {
	case *messages.Watch:
		a.subscribe(c, r)
	case *messages.Unwatch:
		delete(a.watches, r.Watch)
		a.face.count.Store(int64(len(a.watches)))
		c.Answer(&messages.Done{})
	case *messages.Ack:
		a.acknowledge(r)
		c.Answer(&messages.Done{})
	default:
		c.Answer(owner.Unhandled(r))
	}
}

func (a *watchActor) subscribe(c *owner.Call, r *messages.Watch) {
	if c.Channel == 0 {
		c.Answer(messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request, or use the Watch method"))
		return
	}
	if r.Subject != messages.SubjectBrokers && r.Subject != messages.SubjectTopics && r.Subject != messages.SubjectKV {
		c.Answer(messages.ErrFailed.With(fmt.Sprintf("cannot watch %q: the subjects are brokers, topics and kv", r.Subject)))
		return
	}
	s := newSubscription(c, r)
	state := a.state(s)
	a.watches[s.id] = s
	a.face.count.Store(int64(len(a.watches)))
	s.deliver = c.Answer // The first event is the reply.
	s.send(state)
	s.deliver = c.Respond
}

func (a *watchActor) acknowledge(ack *messages.Ack) {
	if s := a.watches[ack.Watch]; s != nil && s.acknowledge(ack.Revision) {
		s.restart(a.state(s))
	}
}

func (a *watchActor) state(s *subscription) *news {
	switch s.subject {
	case messages.SubjectTopics:
		return newsOfTopics(messages.EventState, &routing.View{}, a.knownRoutes, s.topics)
	case messages.SubjectKV:
		return newsOf(&messages.Event{Kind: messages.EventState, Revision: a.knownKV.Revision(), Values: a.knownKV.Copy(s.namespace)})
	}
	return newsOf(&messages.Event{Kind: messages.EventState, Revision: a.knownRoutes.Revision(), Brokers: a.knownRoutes.Brokers()})
}

func (a *watchActor) routesChanged(change *routesChanged) {
	old, now := a.knownRoutes, change.View
	if now.Revision() != old.Revision()+1 {
		a.skipToRoutes(now)
		return
	}
	var ofBrokers *news
	ofTopics := map[unique.Handle[string]]*news{}
	for _, s := range a.watches {
		switch {
		case s.lagging:
		case s.subject == messages.SubjectBrokers:
			if ofBrokers == nil {
				ofBrokers = newsOf(&messages.Event{
					Kind: messages.EventChange, Revision: now.Revision(), Brokers: now.BrokersSince(old), Departed: change.Departed,
				})
			}
			s.offer(ofBrokers)
		case s.subject == messages.SubjectTopics:
			if ofTopics[s.topicsKey] == nil {
				ofTopics[s.topicsKey] = newsOfTopics(messages.EventChange, old, now, s.topics)
			}
			s.offer(ofTopics[s.topicsKey])
		}
	}
	a.knownRoutes = now
}

func (a *watchActor) kvChanged(change *kvChanged) {
	if change.Writes[0].Revision != a.knownKV.Revision()+1 {
		a.skipToKV(change.View)
		return
	}
	for _, c := range change.Writes {
		event := messages.Event{Kind: messages.EventChange, Revision: c.Revision}
		if c.Deleted {
			event.RemovedKeys = []string{c.Key}
		} else {
			event.Values = map[string]string{c.Key: c.Value}
		}
		n := newsOf(&event)
		for _, s := range a.watches {
			if s.subject == messages.SubjectKV && s.namespace == c.Namespace {
				s.offer(n)
			}
		}
	}
	a.knownKV = change.View
}

// skipToRoutes and skipToKV follow changes that were missed, after an overflow
// or a panic here. A state that is not newer is a late announcement.
func (a *watchActor) skipToRoutes(view *routing.View) {
	if view.Revision() > a.knownRoutes.Revision() {
		a.lag(view.Revision(), messages.SubjectBrokers, messages.SubjectTopics)
		a.knownRoutes = view
	}
}

func (a *watchActor) skipToKV(view *kv.View) {
	if view.Revision() > a.knownKV.Revision() {
		a.lag(view.Revision(), messages.SubjectKV)
		a.knownKV = view
	}
}

func (a *watchActor) lag(revision uint64, subjects ...messages.Subject) {
	for _, s := range a.watches {
		if slices.Contains(subjects, s.subject) {
			s.lag(revision)
		}
	}
}
