package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// A peer's command may arrive at any time after it was given, and must not undo what has happened
// since. The peer's own tables show what is left of it after the registrations that followed. So a
// command is carried out where the peer still shows its effect, provided that the peer has had every
// registration that this server has had. DataVersions say whether it has, with no need for clocks.
// Until both have the same one, the command is unsettled, and is tried again at each snapshot.

// takeCommands records and carries out the commands that are new in a peer's snapshot.
func (s *step) takeCommands(name string, before *View) {
	p := s.peerNamed(name)
	theirs, subjects := p.view, slices.Clone(p.unsettled)
	for _, about := range cow.Changed(before.commands, theirs.commands) {
		c := theirs.commands.Get(about)
		isNews := s.lacks(about, c)
		if isNews {
			s.putCommand(about, c)
		}
		// A server that was cut off has dropped its brokers, and their wipes with them. So when a link
		// returns, a permission is compared again although its command is known.
		if (isNews || about.kind == permCommand) && !slices.Contains(p.unsettled, about) {
			subjects = append(subjects, about)
		}
	}
	if len(subjects) == 0 {
		return
	}
	slices.SortFunc(subjects, func(a, b subject) int { return cmp.Compare(s.commands.Get(a).at, s.commands.Get(b).at) })
	s.editPeer(name).unsettled = slices.DeleteFunc(subjects, func(about subject) bool {
		c := theirs.commands.Get(about)
		isObsolete := c == command{} || c != s.commands.Get(about)
		return isObsolete || s.replay(about, c, theirs)
	})
}

func (s *step) replay(about subject, c command, theirs *View) (isSettled bool) {
	if about.kind == deleteCommand {
		return s.replayDelete(about, c, theirs)
	}
	if !s.HasGroup(about.scope) { // If the group comes, it comes with a peer's queues or its broker's.
		return true
	}
	peerHasAll, isSettled := s.compareRegistrations(about.scope, theirs)
	switch {
	case !peerHasAll:
	case about.kind == permCommand:
		s.replayPerm(about.scope, c, theirs)
	default:
		s.replayRegister(about, c, theirs)
	}
	return isSettled
}

// compareRegistrations reports whether a peer has had every registration for a group that this
// server has had, and whether it has had exactly those.
func (v *View) compareRegistrations(group string, theirs *View) (peerHasAll, areSame bool) {
	g := theirs.groups.Get(group)
	ours := v.groups.Get(group).lowest()
	if g == nil || g.lowest().key() != ours.key() {
		return false, false
	}
	order := compareVersions(g.lowest().Version, ours.Version)
	return order >= 0, order == 0
}

func (s *step) replayPerm(group string, c command, theirs *View) {
	// A broker's restart ends a wipe, and may leave its DataVersion as it was. So if the broker has
	// joined here since the command, the peer must have known it without a break.
	ours, other := s.groups.Get(group).lowest(), theirs.groups.Get(group).lowest()
	mayHaveRestarted := ours.joinedAt > c.at && (other.Provisional || other.knownSince > c.at)
	if mayHaveRestarted || s.hasSameQueues(theirs, group) {
		return
	}
	change := c.permChange()
	s.rewriteQueues(group, func(topic string, q queue) (queue, bool) {
		shown, isThere := theirs.topics.Get(topic).queueOf(group)
		showsEffect := isThere && change(queue{Queue: shown}).Perm == shown.Perm
		isUntouched := showsEffect || s.isManual(group, topic) // No registration changes a manual queue.
		if isUntouched && s.commands.Get(subject{registerCommand, topic, group}).at <= c.at {
			return change(q), true
		}
		return q, true
	})
}

func (s *step) replayRegister(about subject, c command, theirs *View) {
	topic, group := about.topic, about.scope
	deletedAt := max(
		s.commands.Get(subject{deleteCommand, topic, ""}).at,
		s.commands.Get(subject{deleteCommand, topic, s.groups.Get(group).cluster}).at)
	shown, isThere := theirs.topics.Get(topic).queueOf(group)
	ours, isHere := s.topics.Get(topic).queueOf(group)
	if !isThere || deletedAt > c.at {
		return
	}
	q, ofPerm := queue{Queue: shown}, subject{kind: permCommand, scope: group}
	later, isManual := s.commands.Get(ofPerm), theirs.isManual(group, topic)
	if later.at > c.at && (isManual || theirs.lacks(ofPerm, later)) {
		q = later.permChange()(q)
	}
	if !isHere || ours != q.Queue {
		s.setByCommand(topic, q, isManual)
	}
}

func (s *step) replayDelete(about subject, c command, theirs *View) (isSettled bool) {
	isSettled = true
	deleting := map[string]bool{}
	for _, group := range s.groupsToDeleteFrom(about) {
		_, peerHasIt := theirs.topics.Get(about.topic).queueOf(group)
		isDeclaredThere := peerHasIt && theirs.HasGroup(group) && theirs.groups.Get(group).lowest().isFirstHand()
		if isDeclaredThere || s.commands.Get(subject{registerCommand, about.topic, group}).at >= c.at {
			continue
		}
		// What this server has heard itself also counts. A broker that still has the topic declares it
		// again with the same DataVersion.
		d := s.declarations[group]
		isUndeclaredSince := d != nil && s.momentOf(d.lastAt(about.topic)) < c.at
		mayBeGone := d == nil || d.isMissing(about.topic)
		peerHasAll, _ := s.compareRegistrations(group, theirs)
		if isUndeclaredSince || mayBeGone && peerHasAll && !peerHasIt {
			deleting[group] = true
		} else if !peerHasIt {
			isSettled = false
		}
	}
	s.removeTopic(about.topic, func(group string) bool { return deleting[group] })
	return isSettled
}
