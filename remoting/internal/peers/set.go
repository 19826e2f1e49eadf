// Package peers joins a name server to the others of the setting peers. It follows
// each one's routes as a client, and hosts the group that replicates KV.
package peers

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
	"github.com/actor-namesrv/namesrv/remoting/internal/kvlog"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

// Set is a server's links to its peers.
type Set struct {
	ns      *actors.NameServer
	replica *backend.Replica
	dialer  *outbound.Dialer
	log     *zap.Logger
	links   []*link
	kv      atomic.Pointer[kvlog.Log] // Nil without replicateKv.

	began      time.Time
	knowsSince atomic.Pointer[time.Time] // Set if a peer that filled us has known the brokers for longer.
	isWarm     atomic.Bool               // It has routes from a snapshot or a peer.
	firstTries chan firstTry
	filled     chan struct{}
	started    chan struct{}
	// copying is a semaphore of memory, so that only one link at a time fetches a whole KV.
	copying *semaphore.Weighted
}

// open must be followed by run.
func open(ns *actors.NameServer, dialer *outbound.Dialer, log *zap.Logger) (*Set, error) {
	settings := ns.Settings()
	addresses := settings.PeerAddresses()
	s := &Set{
		ns: ns, replica: ns.Backend().Replica, dialer: dialer, log: log, began: time.Now(),
		firstTries: make(chan firstTry, len(addresses)), copying: semaphore.NewWeighted(1),
		filled: make(chan struct{}), started: make(chan struct{}),
	}
	s.isWarm.Store(ns.View().TopicCount() > 0)
	for _, addr := range addresses {
		s.links = append(s.links, newLink(s, addr))
	}
	s.replica.Join(&backend.PeerHooks{
		Describe: s.describe, Unready: s.unready, Filled: s.filled, Commit: s.commit,
	})
	if settings.ReplicateKV {
		kv, err := kvlog.Open(s.replica, s.servers, dialer, log)
		if err != nil {
			s.replica.Leave()
			return nil, err
		}
		s.kv.Store(kv)
	}
	return s, nil
}

// KV returns nil without replicateKv.
func (s *Set) KV() *kvlog.Log { return s.kv.Load() }

// run follows the peers until ctx ends.
func (s *Set) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, l := range s.links {
		running.Go(func() { l.run(ctx) })
	}
	if kv := s.KV(); kv != nil {
		running.Go(func() { kv.Run(ctx) })
	}
	s.fill(ctx)
	running.Go(func() { s.awaitStart(ctx) })
	s.warnOfTwo()
	s.compare(ctx)
	running.Wait()
	s.replica.Leave()
}

func (s *Set) warnOfTwo() {
	others := map[string]bool{} // One may be listed under two names.
	for _, server := range s.servers() {
		others[cmp.Or(server.Status, &messages.RaftStatus{Member: server.Addr}).Member] = true
	}
	if s.KV() != nil && len(others) == 1 {
		s.log.Warn("replicateKv has only two servers, so losing either stops KV writes; list three")
	}
}

func (s *Set) commit(ctx context.Context, writes []messages.Request) (backend.AgreedKV, *messages.Error) {
	if kv := s.KV(); kv != nil {
		return kv.Commit(ctx, writes)
	}
	return backend.AgreedKV{}, messages.ErrBusy.With("the change was not made: the server is starting")
}

func (s *Set) ownStatus() *messages.Status {
	status, _ := s.ns.Query(&messages.GetStatus{}).(*messages.Status) // It is never refused.
	return status
}

func (s *Set) describe(status *messages.Status) {
	now := time.Now()
	if since := s.knowsSince.Load(); since != nil {
		status.KnowsFor = max(status.KnowsFor, now.Sub(*since))
	}
	status.Recovering = s.ns.Backend().Recovering()
	for _, l := range s.links {
		status.Peers = append(status.Peers, l.describe(now))
	}
	if kv := s.KV(); kv != nil {
		status.KV = kv.Status()
	}
}

func (s *Set) servers() (servers []consensus.Server) {
	for _, l := range s.links {
		seen := l.seen.Load()
		if seen.state == messages.PeerSelf {
			continue
		}
		isLive := seen.state == messages.PeerFollowed
		server := consensus.Server{Addr: l.addr, IsKnown: seen.status != nil, IsLive: isLive}
		if server.IsKnown {
			server.Status = seen.status.KV
		}
		servers = append(servers, server)
	}
	return servers
}
