package consensus

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// Status may be called from any goroutine, and does not block.
func (g *Group) Status() *messages.RaftStatus { return g.survey().status() }

func (g *Group) leads(member string) bool {
	<-g.started // Raft dials nobody unless it has started.
	s := g.survey()
	_, isMember := s.find(member)
	return s.leader == s.self && isMember
}

func (g *Group) survey() survey {
	_, leader := g.raft.LeaderWithID()
	s := survey{
		self:      g.config.Member,
		leader:    string(leader),
		members:   g.raft.GetConfiguration().Configuration().Servers,
		others:    g.config.Others(),
		recovery:  g.config.Recovery,
		unwritten: g.disk.lastFailure(),
	}
	if at := g.deniedAt.Load(); at != nil {
		s.isDenied = time.Since(*at) < callTimeout
	}
	if g.hasLog() {
		s.group = *g.id.Load()
	}
	return s
}

func (g *Group) carryOut(ctx context.Context, m move) error {
	if m.action == none {
		return nil
	}
	var change raft.Future
	var done string
	switch id, addr := raft.ServerID(m.members[0]), raft.ServerAddress(m.members[0]); m.action {
	case addLearner:
		change, done = g.raft.AddNonvoter(id, addr, 0, callTimeout), "let a new member in, to catch up"
	case promote:
		change, done = g.raft.AddVoter(id, addr, 0, callTimeout), "gave a member its vote"
	case remove:
		change, done = g.raft.RemoveServer(id, 0, callTimeout), "removed a member that no listed server is"
	default:
		if refusal := g.adopt(newGroupID()); refusal != nil {
			return refusal
		}
		var founders raft.Configuration
		for _, id := range m.members {
			founder := raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)}
			founders.Servers = append(founders.Servers, founder)
		}
		change, done = g.raft.BootstrapCluster(founders), "formed a group"
	}
	if err := await(ctx, change); err != nil {
		return err
	}
	g.config.Log.Info(done, zap.Strings("members", m.members))
	return nil
}

func newGroupID() string { return rand.Text()[:12] }

// adoption asks Run to make this server one of a group's.
type adoption struct {
	id     string
	result chan *messages.Error
}

func (g *Group) adopt(id string) *messages.Error {
	if id == *g.id.Load() {
		return nil
	}
	if g.hasLog() {
		return messages.ErrBusy.With("this server is a member of another group")
	}
	if err := g.store.Set([]byte(groupKey), []byte(id)); err != nil {
		return messages.ErrBusy.With("cannot store the group's id: " + err.Error())
	}
	g.id.Store(&id)
	return nil
}

// Admit returns nil if a request is meant for this member. One that has no log yet
// belongs to the group that asks.
func (g *Group) Admit(ctx context.Context, to protocol.Addressee) *messages.Error {
	if to.Member != g.config.Member {
		return messages.ErrBusy.With("this server is not that member; its data folder has been replaced")
	}
	if to.Group == *g.id.Load() {
		return nil
	}
	a := adoption{to.Group, make(chan *messages.Error, 1)}
	select {
	case g.adoptions <- a:
		return <-a.result
	case <-ctx.Done():
		return messages.ErrBusy.With("this server is stopping")
	}
}
