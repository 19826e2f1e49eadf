package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// tickInterval is how closely the GroupActor keeps its timeouts. All else reaches it as a message.
const tickInterval = 50 * time.Millisecond

// groupMessage is any message to the GroupActor.
type groupMessage = messages.Message

type (
	openGroup struct {
		kit.Task
		config groupConfig
	}
	closeGroup struct{ kit.Task }
	tick       struct {
		kit.Internal
		of *member
	}
	// raftChanged says that Raft has a new state, leader or member.
	raftChanged struct{ kit.Internal }
	// found is a link's report. Its status is nil unless it is live.
	found struct {
		kit.Internal
		server
	}
	dialDenied   struct{ kit.Internal }
	contradicted struct{ kit.Internal }
)

// groupActor hosts a Raft group for as long as a port serves it. It never waits for Raft or the disk
// between the opening and the closing: a job does that, and sends it the result.
type groupActor struct {
	*Group
	published  kit.Writer[groupView]
	stopped    context.Context // It ends when the actors have stopped.
	*openState                 // It is nil while the group is closed.
}

// openState is the actor's state from one opening to the closing.
type openState struct {
	*member
	openedAt   time.Time
	giveUp     context.CancelFunc // It ends Raft's wait for room on the disk.
	connected  context.Context
	disconnect context.CancelFunc

	servers    []server
	lastSeenAt map[string]string
	adopted    string
	standDown  standDown
	deniedAt   time.Time
	isReady    bool // Once set, it stays so.
	journal    journal
	upkeep
	leadership
}

func (a *groupActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *openGroup:
		message.Finish(a.openMember(ctx, message.config))
	case *closeGroup:
		a.Release()
		message.Finish(nil)
	case *propose:
		a.propose(message)
	case *confirm:
		a.confirm(message)
	case groupMessage:
		if a.openState != nil {
			a.receiveWhileOpen(ctx, message)
		}
	}
}

func (a *groupActor) receiveWhileOpen(ctx actor.Context, message groupMessage) {
	switch message := message.(type) {
	case *tick:
		if message.of != a.member {
			return
		}
		kit.After(ctx, tickInterval, message)
	case *acknowledged:
		a.ackedAt[message.member] = later(a.ackedAt[message.member], message.sentAt)
		a.heardAt[message.member] = time.Now()
		a.answerConfirmations()
		return
	case *found:
		a.note(message.server)
	case *jobDone:
		message.then(message.err)
	case *dialDenied:
		a.deniedAt = time.Now()
	case *contradicted:
		a.standDown.isContradicted = true
	}
	a.act(time.Now())
}

func (a *groupActor) openMember(ctx actor.Context, config groupConfig) error {
	m := &member{groupConfig: config, group: a.Group}
	stopping, giveUp := context.WithCancel(a.stopped)
	if err := catchDamage(config.logPath, func() error { return m.start(stopping) }); err != nil {
		giveUp()
		m.stop()
		return fmt.Errorf("cannot start Raft from %s: %w", filepath.Dir(config.logPath), err)
	}
	stored := m.store.standDown()
	a.openState = &openState{
		member: m, openedAt: time.Now(), giveUp: giveUp, lastSeenAt: map[string]string{},
		adopted: m.store.text(groupKey), standDown: stored, journal: journal{log: config.log},
		upkeep:     upkeep{storedStandDown: stored, notBefore: map[jobKind]time.Time{}},
		leadership: leadership{ackedAt: map[string]time.Time{}, heardAt: map[string]time.Time{}},
	}
	a.connected, a.disconnect = context.WithCancel(m.streams.closed)
	for _, addr := range config.addresses {
		a.servers = append(a.servers, server{addr: addr})
	}
	kit.After(ctx, tickInterval, &tick{of: m})
	a.act(time.Now())
	return nil
}

// Release stops Raft.
func (a *groupActor) Release() {
	if a.openState == nil {
		return
	}
	a.HandOver()
	a.published.Publish(closedView())
	a.stepDown()
	a.giveUp()
	a.stop()
	a.openState = nil
}

// Ready implements [kit.ReadinessChecker].
func (a *groupActor) Ready() error { return a.view.Load().unready }

func (a *groupActor) note(report server) {
	i := slices.IndexFunc(a.servers, func(listed server) bool { return listed.addr == report.addr })
	report.isTried = true
	if !report.isLive && !report.isSelf {
		report.status = a.servers[i].status // Raft may get through before the link does.
	}
	a.servers[i] = report
	if id := report.answering(); a.view.Load().survey.isMember(id) {
		a.lastSeenAt[id] = report.addr
	}
}

// act looks at all that is known, publishes it, and starts what is due.
func (a *groupActor) act(now time.Time) {
	s := a.takeSurvey(now)
	if s.isWithdrawn() {
		a.disconnect()
	} else if a.connected.Err() != nil {
		a.connected, a.disconnect = context.WithCancel(a.streams.closed)
	}
	hasCaughtUp, machineErr := a.machine.Progress()
	s.machineErr = machineErr
	next := &groupView{member: a.member, survey: s, status: s.status(), connected: a.connected}
	next.status.LastIndex, next.status.Format = a.raft.LastIndex(), a.format
	if next.status.Problem == "" && !hasCaughtUp {
		next.status.Problem = "this server has yet to catch up with the group, for which it must reach the leader"
	}
	isReady, isFinal := s.readiness(hasCaughtUp, now.Sub(a.openedAt))
	a.isReady = a.isReady || isFinal
	if s.hasStoodDown() || !isReady && !a.isReady {
		next.unready = errors.New("joining " + a.advice.whose + " group: " + next.status.Problem)
	}
	a.published.Publish(next)

	a.followLeadership(s, now)
	a.keepUp(s, now)
	a.journal.note(&next.status, now)
}

func (a *groupActor) takeSurvey(now time.Time) survey {
	_, leader := a.raft.LeaderWithID()
	s := survey{
		self: a.memberID, adopted: a.adopted, detached: a.detached, leader: string(leader),
		members: a.raft.GetConfiguration().Configuration().Servers,
		others:  slices.Clone(a.servers), lastSeenAt: maps.Clone(a.lastSeenAt), standDown: a.standDown,
		writeErr: a.disk.lastFailure(), isDenied: now.Sub(a.deniedAt) < callTimeout, advice: a.advice,
		needsOwnAddr: a.needsOwnAddr,
	}
	if a.isLogDeleted {
		s.writeErr = errors.New(a.logPath + " has been deleted; take a backup, and then restart this server")
	}
	if i := slices.IndexFunc(s.others, func(other server) bool { return other.isSelf }); i >= 0 {
		s.ownAddr = s.others[i].addr
		s.others = slices.Delete(s.others, i, i+1)
	}
	for id, at := range a.heardAt {
		if now.Sub(at) < electionTimeout {
			s.followers = append(s.followers, id)
		}
	}
	if a.raft.LastIndex() > 0 {
		s.group = a.adopted
	}
	diskHangs, machineHangs := a.disk.writes.hangs(now), a.fsm.calls.hangs(now)
	a.standDown = s.nextStandDown()
	s.standDown, s.hangs = a.standDown, diskHangs || machineHangs
	if s.isWithdrawn() {
		s.leader = ""
	}
	return s
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
