package election

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

func unknownGroup(name string) string { return "the controller knows no group " + name }

func unknownMember(g *group, id int64) string {
	return fmt.Sprintf("%s has no member with the id %d", g.Name, id)
}

// isValidID excludes 0, which stands for the master, and the greatest id, which would leave no next one.
func isValidID(id int64) bool { return id >= 1 && id < math.MaxInt64 }

// claim gives a new broker its id. The first claim creates the group.
func (s *step) claim(r *messages.ClaimID) decision {
	if refusal := s.checkUsable(r.Group); refusal != nil {
		return decision{reply: refusal}
	}
	old := s.groups.Get(r.Group)
	reply := &messages.SyncState{Name: r.Group, Cluster: r.Cluster}
	addr, _, _ := strings.Cut(r.CheckCode, ";")
	rival := s.otherHolder(Broker{r.Cluster, r.Group, r.ID, addr})
	switch holder, isHeld := old.member(r.ID); {
	case isHeld && holder.CheckCode == r.CheckCode:
		return decision{reply: reply}
	case isHeld:
		return refuse(messages.ErrIDTaken, fmt.Sprintf("%s holds the id %d of %s", holder.Addr, r.ID, r.Group))
	case old == nil && rival != "":
		return refuse(messages.ErrIDTaken,
			fmt.Sprintf("%s holds the id %d of %s; %s", rival, r.ID, r.Group, rebuildAdvice(r.Group)))
	case !isValidID(r.ID) || old == nil && r.ID != 1:
		return refuse(messages.ErrIDTaken,
			fmt.Sprintf("the id %d of %s is not on offer; ask for the next one", r.ID, r.Group))
	case s.Settings.MaxBrokers > 0 && s.memberCount >= s.Settings.MaxBrokers:
		return decision{reply: tooManyBrokers(s.Settings.MaxBrokers)}
	case old != nil && len(old.Members) >= maxMembers:
		return decision{reply: tooManyMembers()}
	}
	g := old
	if g == nil {
		g = &group{Name: r.Group, Cluster: r.Cluster}
	}
	return decision{entry: replace(old, g.withMember(member{r.ID, addr, r.CheckCode})), reply: reply}
}

// alterSet changes the in-sync set at the master's request.
func (s *step) alterSet(r *messages.AlterSyncSet) decision {
	g, set := s.groups.Get(r.Group), sortedSet(r.Set)
	switch {
	case g == nil:
		return refuse(messages.ErrBadSet, unknownGroup(r.Group))
	case g.Unconfirmed:
		return decision{reply: s.checkUsable(g.Name)}
	case slices.Equal(set, g.Set):
		return refuse(messages.ErrBadSet, fmt.Sprintf("the set is %v already", set))
	case g.Master == 0 || r.MasterID != g.Master:
		return refuse(messages.ErrNotMaster, fmt.Sprintf("the broker %d is not the master of %s", r.MasterID, g.Name))
	case r.MasterEpoch != g.MasterEpoch:
		return refuse(messages.ErrWrongMasterEpoch,
			fmt.Sprintf("the master epoch is %d, and not %d", g.MasterEpoch, r.MasterEpoch))
	case r.SetEpoch != g.SetEpoch:
		return refuse(messages.ErrWrongSetEpoch,
			fmt.Sprintf("the set's epoch is %d, and not %d", g.SetEpoch, r.SetEpoch))
	}
	for _, id := range set {
		if _, isMember := g.member(id); !isMember {
			return refuse(messages.ErrUnknownMember, unknownMember(g, id))
		}
	}
	for _, id := range set {
		if !s.presenceOf(g, id).isAlive() {
			return refuse(messages.ErrNotAlive, fmt.Sprintf("the broker %d of %s is not alive", id, g.Name))
		}
	}
	if !slices.Contains(set, g.Master) {
		return refuse(messages.ErrBadSet, "the set must include the master")
	}
	d := s.changeSet(g, g.Members, set)
	if d.entry != nil { // Only a broker that runs as the master in this epoch sends such a request.
		d.entry.To.IsMasterAssumed = false
	}
	return d
}

// changeSet replaces a group's members and its in-sync set.
func (s *step) changeSet(g *group, members []member, set []int64) decision {
	next := *g
	next.Members, next.Set = members, set
	if !slices.Equal(set, g.Set) {
		if refusal := g.checkEpochsLeft(); refusal != nil {
			return decision{reply: refusal}
		}
		next.SetEpoch++ // A master accepts a set only if its epoch is higher.
	}
	return decision{entry: replace(g, &next), reply: s.describe(&next)}
}

// clean removes the listed members, or the whole group if the request lists none.
func (s *step) clean(r *messages.CleanGroup) decision {
	g := s.groups.Get(r.Group)
	if g == nil {
		return refuse(messages.ErrCannotClean, unknownGroup(r.Group))
	}
	goes := func(id int64) bool { return len(r.IDs) == 0 || slices.Contains(r.IDs, id) }
	members := slices.DeleteFunc(slices.Clone(g.Members), func(m member) bool { return goes(m.ID) })
	set := slices.DeleteFunc(slices.Clone(g.Set), goes)
	alive := slices.IndexFunc(r.IDs, func(id int64) bool { return s.presenceOf(g, id).isAlive() })
	switch {
	case !r.EvenIfAlive && len(r.IDs) == 0 && g.Master != 0:
		return refuse(messages.ErrCannotClean,
			g.Name+" has a master; stop its brokers first, or add -l to remove it all the same")
	case !r.EvenIfAlive && alive >= 0:
		return refuse(messages.ErrCannotClean,
			fmt.Sprintf("the broker %d of %s is alive; stop it first, or add -l", r.IDs[alive], g.Name))
	case len(members) == 0:
		return decision{entry: replace(g, nil), reply: &messages.Done{}}
	case g.Master != 0 && goes(g.Master) || len(set) == 0 && len(g.Set) > 0:
		return refuse(messages.ErrCannotClean,
			"that would remove the master, or the last of the set, while other members remain; "+
				"elect another first, or if none is in sync, "+uncleanAdvice(g.Name, "ID"))
	}
	d := s.changeSet(g, members, set)
	if d.entry != nil {
		d.reply = &messages.Done{}
	}
	return d
}
