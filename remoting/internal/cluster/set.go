package cluster

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

const kvRejoinAdvice = "move that folder away, and this server joins the group anew"

// Set is a server's links to its peers. It does not change once it is open.
type Set struct {
	self    *kit.Ref
	ns      *actors.NameServer
	replica *backend.Replica
	dialer  *outbound.Dialer
	log     *zap.Logger
	peers   []*peer
	kv      *Group // It is nil without replicateKv.

	began           time.Time
	fill            kit.Reader[fillResult]
	filled, started chan struct{}
	// copying is a semaphore of memory, so that only one link at a time fetches a whole KV.
	copying *semaphore.Weighted
}

type (
	// join counts a listener. Its set is the result.
	join struct {
		kit.Task
		dialer *outbound.Dialer
		log    *zap.Logger
		set    *Set
	}
	unjoin struct{ kit.Task }
)

// setActor keeps one [Set] open for as long as the server has any listener. Without a listener the
// peers cannot reach the server, so it must not go on leading their Raft group.
type setActor struct {
	self      *kit.Ref
	ns        *actors.NameServer
	listeners int
	set       *Set
	stopLinks func()
	filling
}

// Join returns the server's links to its peers, and starts them for its first listener. The
// listener must call done when it closes, and may do so more than once.
func Join(ns *actors.NameServer, dialer *outbound.Dialer, log *zap.Logger) (set *Set, done func(), err error) {
	self, err := kit.Shared(ns.Backend().Family, "peers", func(self *kit.Ref) (actor.Actor, *kit.Ref) {
		return &setActor{self: self, ns: ns}, self
	})
	if err != nil {
		return nil, nil, err
	}
	task := &join{dialer: dialer, log: log}
	if err := self.Do(context.Background(), task); err != nil {
		return nil, nil, err
	}
	// If the actor has stopped, its Release ends the links.
	return task.set, sync.OnceFunc(func() { _ = self.Do(context.Background(), &unjoin{}) }), nil
}

func (a *setActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *join:
		var err error
		if a.set == nil {
			err = a.open(message.dialer, message.log)
		}
		if err == nil {
			a.listeners++
		}
		message.set = a.set
		message.Finish(err)
	case *unjoin:
		a.listeners--
		if a.listeners == 0 {
			a.Release()
		}
		message.Finish(nil)
	default:
		a.receiveWhileStarting(ctx)
	}
}

func (a *setActor) open(dialer *outbound.Dialer, log *zap.Logger) (err error) {
	settings := a.ns.Settings()
	s := &Set{
		self: a.self, ns: a.ns, replica: a.ns.Backend().Replica, dialer: dialer, log: log, began: time.Now(),
		filled: make(chan struct{}), started: make(chan struct{}), copying: semaphore.NewWeighted(1),
	}
	if settings.ReplicateKV {
		if s.kv, err = sharedGroup(a.ns.Backend().Family, "raft-kv"); err != nil {
			return err
		}
	}
	var runs []func(context.Context)
	for _, addr := range settings.PeerAddresses() {
		p, err := newPeer(s, addr)
		if err != nil {
			return err
		}
		s.peers, runs = append(s.peers, p), append(runs, p.run)
	}
	if err := s.openKV(settings); err != nil {
		return err
	}
	a.set = s
	a.beginFill()
	s.replica.Join(&backend.PeerHooks{Describe: s.describe, Peers: s.askers, Filled: s.filled})
	a.stopLinks = inBackground(runs)
	return nil
}

func (s *Set) openKV(settings *messages.Settings) error {
	if s.kv == nil {
		return nil
	}
	_, membership := s.replica.KV.Views.Load().Stored()
	config := groupConfig{
		name: "KV", memberID: membership.Member, logPath: s.replica.RaftLog, applied: membership.Applied,
		addresses: settings.PeerAddresses(), machine: s.replica.KV, checkEntry: s.replica.KV.Check,
		advice: advice{whose: "KV's", detach: "namesrv kv detach", folder: filepath.Dir(s.replica.RaftLog)},
		format: s.replica.KV.Format(), dialer: s.dialer, log: s.log.With(zap.String("raft", "kv")),
	}
	if membership.IsDetached {
		config.detached = messages.RaftPosition{Group: membership.Group, Index: membership.LeftAt}
	}
	if err := s.kv.open(config); err != nil {
		return withAdvice(err, kvRejoinAdvice)
	}
	s.replica.KV.UseLog(s.kv)
	return nil
}

// Release ends the links.
func (a *setActor) Release() {
	if a.set == nil {
		return
	}
	if a.set.kv != nil {
		a.set.kv.close()
		a.set.replica.KV.UseLog(nil)
	}
	a.stopLinks()
	a.endFill()
	a.endStart()
	a.set.replica.Leave()
	a.set = nil
}

// inBackground is [kit.Background] for several goroutines.
func inBackground(runs []func(context.Context)) (stop func()) {
	return kit.Background(func(ctx context.Context) {
		var running sync.WaitGroup
		for _, run := range runs {
			running.Go(func() { run(ctx) })
		}
		running.Wait()
	})
}

// KV returns nil without replicateKv.
func (s *Set) KV() *Group { return s.kv }

func (s *Set) ownStatus() *messages.Status {
	status, _ := s.ns.Query(&messages.GetStatus{}).(*messages.Status) // It is never refused.
	return status
}

func (s *Set) describe(status *messages.Status) {
	now := time.Now()
	status.KnowsFor = max(status.KnowsFor, now.Sub(s.fill.Load().knowsSince))
	status.Recovering = s.ns.Backend().Recovering()
	for _, p := range s.peers {
		status.Peers = append(status.Peers, p.describe(now))
	}
	if s.kv != nil {
		status.KV = s.kv.Status()
	}
}

func (s *Set) askers() map[string]messages.API {
	askers := map[string]messages.API{}
	for _, p := range s.peers {
		switch v := p.view.Load(); v.state {
		case messages.PeerSelf, messages.PeerUnwatchable:
		case messages.PeerUnreachable:
			askers[p.addr] = func(context.Context, messages.Request) (messages.Reply, error) { return nil, v.err }
		default:
			askers[p.addr] = p.askApart
		}
	}
	return askers
}
