package cluster

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// groupConfig is what differs between KV's group and the controller's.
type groupConfig struct {
	name     string // Every member must have the same.
	memberID string // It must be new whenever the log is.
	logPath  string // Snapshots go in a folder beside it.
	// applied is the last entry that the machine has stored by itself. The log must reach that far.
	applied   uint64
	detached  messages.RaftPosition // It is set if an operator has detached this server from a group.
	addresses []string
	// needsOwnAddr says that one of the addresses must lead to this server, which has no other way to learn its own.
	needsOwnAddr bool
	machine      backend.Machine
	// checkEntry refuses an entry from another member that the machine could not apply. If it is
	// nil, only the leader can propose.
	checkEntry func(entry []byte) error
	format     int // It is the latest format of entries that the machine can apply, or zero if it has only one.
	advice     advice
	dialer     *outbound.Dialer
	log        *zap.Logger
}

// advice is the words for a group in messages to an operator.
type advice struct {
	whose  string // It names the group.
	detach string // It is the command that takes this server out of the group.
	folder string // It must be moved away for the server to join as a new member.
}

// Group is this server's part in a Raft group. Its methods may be called from any goroutine.
type Group struct {
	self *kit.Ref
	view kit.Reader[groupView]
}

// groupView is what the GroupActor publishes.
type groupView struct {
	member  *member // It is nil while Raft is not running.
	survey  survey
	status  messages.RaftStatus
	unready error
	// connected ends when the member's connections must be cut, and no new ones made.
	connected context.Context
}

func closedView() *groupView {
	const problem = "this server is starting or stopping"
	return &groupView{status: messages.RaftStatus{Role: messages.RaftWaiting, Problem: problem}}
}

// sharedGroup starts the GroupActor if the server has none of that name.
func sharedGroup(family *kit.Family, name string) (*Group, error) {
	return kit.Shared(family, name, func(self *kit.Ref) (actor.Actor, *Group) {
		a := &groupActor{Group: &Group{self: self}, stopped: family.Context()}
		a.published, a.view = kit.NewState(closedView())
		return a, a.Group
	})
}

// open starts Raft on what is stored.
func (g *Group) open(config groupConfig) error {
	return g.self.Do(context.Background(), &openGroup{config: config})
}

// close stops Raft. If the actor has stopped, its Release does that.
func (g *Group) close() { _ = g.self.Do(context.Background(), &closeGroup{}) }

// Status does not block.
func (g *Group) Status() *messages.RaftStatus { return new(g.view.Load().status) }

// Continues reports whether this group has that id, or has replaced the group that has.
func (g *Group) Continues(group string) bool {
	own := g.view.Load().status.Group
	return own == group || isSuccessor(own, group)
}

// AllApply reports whether every member has said that it can apply entries of that format.
func (g *Group) AllApply(format int) bool { return g.view.Load().survey.allApply(format) }

// Admit returns nil if a request from another server is meant for this member.
func (g *Group) Admit(to protocol.Addressee) *messages.Error {
	switch v := g.view.Load(); {
	case v.member == nil || v.survey.isWithdrawn():
		return messages.ErrBusy.With(v.status.Problem)
	case to.Name != "" && to.Name != v.member.name:
		return messages.ErrBusy.With("this server has another controllerDLegerGroup")
	case to.Member != v.survey.self:
		return messages.ErrBusy.With("this server is not that member")
	case to.Group != v.survey.adopted:
		return messages.ErrBusy.With("this server is not in that group")
	}
	return nil
}

// HandOver has another member take over if this one leads, so that the group need not wait for
// a timeout when it stops. It takes a second at most.
func (g *Group) HandOver() {
	const pause = 2 * time.Millisecond
	v := g.view.Load()
	heir := v.survey.heir()
	if heir == "" || v.survey.isWithdrawn() || v.member.raft.State() != raft.Leader {
		return
	}
	// Raft would never answer the future if it were shut down meanwhile.
	v.member.raft.LeadershipTransferToServer(raft.ServerID(heir), raft.ServerAddress(heir))
	deadline := time.Now().Add(electionTimeout)
	for v.member.raft.State() == raft.Leader && time.Now().Before(deadline) {
		time.Sleep(pause)
	}
	if v.member.raft.State() != raft.Leader {
		v.member.log.Info("handed over before stopping", zap.String("id", heir))
	}
}
