package routing

import (
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// Drained is the content of [messages.DrainedNamespace], whose keys are the drained groups. It must
// not be changed, because a [Stamp] identifies it by its address. A nil Drained has no groups.
//
// A drain never changes the tables, only what routes show of them. So no registration can undo a
// drain, and ending one restores each permission exactly.
type Drained map[string]string

// names returns the groups, sorted.
func (d *Drained) names() []string {
	if d == nil {
		return []string{}
	}
	return slices.Sorted(maps.Keys(*d))
}

func (d *Drained) has(group string) (isDrained bool) {
	if d != nil {
		_, isDrained = (*d)[group]
	}
	return isDrained
}

// mask takes the write permission from the drained groups' queues.
func (d *Drained) mask(queues []messages.Queue) {
	if d == nil {
		return
	}
	for i := range queues {
		if d.has(queues[i].Group) {
			queues[i].Perm &^= messages.PermWrite
		}
	}
}
