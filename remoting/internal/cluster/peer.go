package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// A starting server takes its peers' provisional brokers until every live broker
// has registered with it.
const inheritanceTime = time.Minute

type (
	// beginPeer has the actor start afresh, for a new Set.
	beginPeer struct {
		kit.Task
		peer *peer
	}
	answered struct {
		kit.Internal
		answer
	}
	deltaArrived struct {
		kit.Task
		event *messages.Event
	}
	// routesRead says that a peer which cannot be followed has been read once.
	routesRead struct {
		kit.Task
		isWarm bool
	}
	linkEnded struct {
		kit.Task
		err    error
		isLast bool // This server is leaving its peers.
	}
	compareDue struct{ kit.Internal }
)

// peer is one address of the setting peers, as the goroutines of its link and readers see it.
type peer struct {
	link
	peerHandle
	set *Set
	log *zap.Logger
}

type peerHandle struct {
	self *kit.Ref
	view kit.Reader[peerView]
}

// peerView is what a PeerActor publishes.
type peerView struct {
	state        messages.PeerState
	err          error
	knowsSince   time.Time
	hasInherited bool
	disputes
}

// peerActor knows the state of the link to one peer, and what the RouteActor may believe of it.
type peerActor struct {
	*peer
	published kit.Writer[peerView]
	peerView
	hasFailed bool            // The link has ended at least once.
	last      answer          // It is the latest one.
	mirror    *routing.Mirror // It is nil unless the peer is followed, and its deltas have all applied.
	revision  uint64          // It is the peer's, which the mirror has reached.
	asOf      time.Time
}

func newPeer(set *Set, addr string) (*peer, error) {
	handle, err := kit.Shared(set.ns.Backend().Family, "peer:"+addr, func(self *kit.Ref) (actor.Actor, *peerHandle) {
		published, view := kit.NewState(&peerView{})
		return &peerActor{published: published}, &peerHandle{self, view}
	})
	if err != nil {
		return nil, err
	}
	p := &peer{peerHandle: *handle, set: set, log: set.log.With(zap.String("peer", addr))}
	p.link = link{addr: addr, dialer: set.dialer, group: set.kv, ask: p.askStatus}
	return p, p.self.Do(context.Background(), &beginPeer{peer: p})
}

func (a *peerActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *beginPeer:
		*a = peerActor{peer: message.peer, published: a.published}
		a.state, a.err = messages.PeerUnreachable, errors.New("it has not answered yet")
		defer message.Finish(nil)
	case *answered:
		a.last = message.answer
		a.passOn()
	case *deltaArrived:
		err := a.apply(message.event)
		a.passOn()
		defer message.Finish(err)
	case *routesRead:
		a.inherit(message.isWarm)
		defer message.Finish(nil)
	case *linkEnded:
		a.end(message)
		defer message.Finish(nil)
	case *actor.Started, *compareDue:
		a.compare(time.Now())
		kit.After(ctx, compareInterval, &compareDue{})
	}
	a.published.Publish(new(a.peerView))
}

// apply leaves no mirror after a failure, since that may be half changed.
func (a *peerActor) apply(event *messages.Event) error {
	mirror := a.mirror
	a.mirror = nil
	if event.Kind == messages.EventState {
		mirror = &routing.Mirror{}
	}
	if mirror == nil {
		return errors.New("a change of its routes came before their state")
	}
	if err := mirror.Apply(event.Delta, time.Now()); err != nil {
		return err
	}
	a.mirror, a.revision = mirror, event.Revision
	return nil
}

// passOn lets an answer vouch for the peer's tables once those have reached its revision.
func (a *peerActor) passOn() {
	if a.mirror == nil {
		return
	}
	if a.revision >= a.last.Revision && !a.last.Recovering {
		a.asOf, a.knowsSince = a.last.askedAt, a.last.askedAt.Add(-a.last.KnowsFor)
	}
	a.mirror.ShareTopics(a.set.ns.View())
	snapshot := a.mirror.PeerSnapshot()
	snapshot.AsOf, snapshot.KnowsSince, snapshot.Inherit = a.asOf, a.knowsSince, a.mayInherit()
	if a.set.replica.Hear(context.Background(), a.addr, snapshot) != nil {
		return // The server is stopping.
	}
	if snapshot.Inherit {
		a.inherit(!a.last.Cold)
	}
	if a.state != messages.PeerFollowed {
		a.state, a.err = messages.PeerFollowed, nil
		a.log.Info("following a peer")
	}
}

// mayInherit reports whether the server is starting, and has yet to hear this peer.
func (p *peer) mayInherit() bool {
	return !p.view.Load().hasInherited && time.Since(p.set.began) < inheritanceTime
}

// inherit follows the taking of a peer's routes. isWarm says that it was not cold.
func (a *peerActor) inherit(isWarm bool) {
	a.hasInherited = true
	if isWarm {
		a.set.replica.Warm()
	}
}

func (a *peerActor) end(ended *linkEnded) {
	if a.state == messages.PeerFollowed {
		_ = a.set.replica.Lose(context.Background(), a.addr) // It fails only once the server has stopped.
	}
	before := a.peerView
	a.peerView = peerView{state: messages.PeerUnreachable, err: ended.err, hasInherited: a.hasInherited}
	a.mirror, a.asOf = nil, time.Time{}
	_, isRefusal := errors.AsType[*messages.Error](ended.err)
	switch {
	case errors.Is(ended.err, errUnwatchable):
		a.state, isRefusal = messages.PeerUnwatchable, true
	// A passing failure to dial ourselves makes us no peer.
	case errors.Is(ended.err, errSelf), before.state == messages.PeerSelf:
		a.state, a.err = messages.PeerSelf, nil
	}
	isNews := !a.hasFailed || a.state != before.state || isRefusal && fmt.Sprint(a.err) != fmt.Sprint(before.err)
	if a.err != nil && isNews && !ended.isLast {
		a.log.Warn("not following a peer", zap.Error(a.err))
	}
	if !a.hasFailed {
		a.tried(false, time.Time{})
	}
	a.hasFailed = true
}

func (p *peer) describe(now time.Time) messages.PeerStatus {
	v := p.view.Load()
	status := messages.PeerStatus{Addr: p.addr, State: v.state}
	if v.err != nil {
		status.Error = client.AboutOne(p.addr, v.err).Error()
	}
	status.RoutesDifferFor, status.KVDiffersFor = v.ages(now)
	return status
}
