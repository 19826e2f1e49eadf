package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A peer's command may arrive at any time after it was given, and must not undo what has happened
// since. The peer's own tables show what is left of it after the registrations that followed. So a
// command is carried out where the peer still shows its effect, provided that the peer has had every
// registration that this server has had. DataVersions say whether it has, with no need for clocks.
// Until both have the same one, the command is unsettled, and is tried again at each snapshot.

// takeCommands records and carries out the commands that are new in a peer's snapshot.
func (s *step) takeCommands(name string, before *View) {
	p := s.peerNamed(name)
	theirs, keys := p.view, slices.Clone(p.unsettled)
	// A command that is known already is compared again. It may have come through a peer that had yet
	// to carry it out, or this server may have dropped the broker and the command's effect with it.
	for _, key := range cow.Changed(before.commands, theirs.commands) {
		if c := theirs.commands.Get(key); s.lacks(key, c) {
			s.putCommand(key, c)
		}
		if !slices.Contains(p.unsettled, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return
	}
	slices.SortFunc(keys, func(a, b commandKey) int { return cmp.Compare(s.commands.Get(a).at, s.commands.Get(b).at) })
	s.editPeer(name).unsettled = slices.DeleteFunc(keys, func(key commandKey) bool {
		c := theirs.commands.Get(key)
		isObsolete := c == command{} || c != s.commands.Get(key)
		return isObsolete || s.replay(key, c, theirs)
	})
}

func (s *step) replay(key commandKey, c command, theirs *View) (isSettled bool) {
	if key.kind == deleteCommand {
		return s.replayDelete(key, c, theirs)
	}
	group := key.groupOrCluster
	if !s.HasGroup(group) { // If the group comes, it comes with a peer's queues or its broker's.
		return true
	}
	if key.kind == permCommand && !c.isWipe {
		s.endWipe(group)
	}
	peerHasAll, areSame := s.compareRegistrations(group, theirs)
	canCompare := peerHasAll || key.kind == registerCommand && s.isNeverDeclared(key, theirs)
	if !canCompare || s.mayHaveRestarted(group, c, theirs) {
		return areSame
	}
	if key.kind == permCommand {
		s.replayPerm(group, c, theirs)
	} else {
		s.replayRegister(key, c, theirs)
	}
	return areSame
}

// endWipe carries out the part of an AddWritePerm that needs no comparison. A queue that its master
// declared writable is so after that command, whichever registrations came before or after it.
func (s *step) endWipe(group string) {
	if s.groups.Get(group).holder(messages.MasterID) == nil || s.WipedTopics(group) == 0 {
		return
	}
	s.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		if q.isWiped() {
			q = withWritePerm(q)
		}
		return q, true
	})
}

// isNeverDeclared reports whether no registration has touched a registerCommand's queue, here or on
// the peer. The DataVersions then do not matter.
func (v *View) isNeverDeclared(key commandKey, theirs *View) bool {
	topic, group := key.topic, key.groupOrCluster
	_, isHere := v.topics.Get(topic).queueOf(group)
	return theirs.HasGroup(group) && theirs.isManual(group, topic) && (!isHere || v.isManual(group, topic))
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

// mayHaveRestarted reports whether a group's broker may have restarted since a command, which ends
// the command and can leave the DataVersion as it was. If the broker has joined here since, only a
// peer that has known it without a break can show that it has not.
func (v *View) mayHaveRestarted(group string, c command, theirs *View) bool {
	ours, other := v.groups.Get(group).lowest(), theirs.groups.Get(group).lowest()
	return ours.termBeganAt > c.at && (other.Provisional || other.aliveSince > c.at)
}

func (s *step) replayPerm(group string, c command, theirs *View) {
	if s.hasSameQueues(theirs, group) {
		return
	}
	change := c.permChange()
	s.rewriteQueues(group, func(topic string, q queue) (queue, bool) {
		onPeer, isThere := theirs.topics.Get(topic).queueOf(group)
		showsEffect := isThere && change(queue{Queue: onPeer}).Perm == onPeer.Perm
		stillHolds := showsEffect || s.isManual(group, topic) // No registration changes a manual queue.
		if stillHolds && s.commands.Get(registerKey(topic, group)).at <= c.at {
			return change(q), true
		}
		return q, true
	})
}

func (s *step) replayRegister(key commandKey, c command, theirs *View) {
	topic, group := key.topic, key.groupOrCluster
	deletedAt := max(
		s.commands.Get(deleteKey(topic, "")).at,
		s.commands.Get(deleteKey(topic, s.groups.Get(group).cluster)).at)
	lastPermKey := permKey(group)
	lastPerm, isManual := s.commands.Get(lastPermKey), theirs.isManual(group, topic)
	onPeer, _ := theirs.topics.Get(topic).queueOf(group)
	q := queue{Queue: c.queue}
	if lastPerm.at > c.at {
		q.Perm = onPeer.Perm
	}
	if onPeer != q.Queue || deletedAt > c.at {
		return
	}
	if lastPerm.at > c.at && (isManual || theirs.lacks(lastPermKey, lastPerm)) {
		q = lastPerm.permChange()(q)
	}
	if ours, _ := s.topics.Get(topic).queueOf(group); ours != q.Queue {
		s.setByCommand(topic, q, isManual)
	}
}

func (s *step) replayDelete(key commandKey, c command, theirs *View) (isSettled bool) {
	isSettled = true
	deleting := map[string]bool{}
	for _, group := range s.groupsToDeleteFrom(key) {
		_, peerHasIt := theirs.topics.Get(key.topic).queueOf(group)
		peerHearsIt := theirs.HasGroup(group) && theirs.groups.Get(group).lowest().isFirstHand()
		isDeclaredThere := peerHasIt && peerHearsIt && !theirs.isManual(group, key.topic)
		if isDeclaredThere || s.commands.Get(registerKey(key.topic, group)).at >= c.at {
			continue
		}
		// What this server has heard itself also counts. A broker that still has the topic declares it
		// again with the same DataVersion.
		d := s.declarations[group]
		isUndeclaredSince := d != nil && s.momentOf(d.lastAt(key.topic)) <= c.at
		mayBeGone := d == nil || d.isMissing(key.topic) || d.listedAt.After(d.lastAt(key.topic))
		peerHasAll, _ := s.compareRegistrations(group, theirs)
		if s.isManual(group, key.topic) || isUndeclaredSince || mayBeGone && peerHasAll && !peerHasIt {
			deleting[group] = true
		} else if !peerHasIt {
			isSettled = false
		}
	}
	s.removeTopic(key.topic, func(group string) bool { return deleting[group] })
	return isSettled
}
