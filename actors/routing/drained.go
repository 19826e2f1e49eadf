package routing

import (
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// Drained is the [messages.DrainedNamespace]. It is immutable, so its address stands
// for its content. Nil has no groups.
//
// A drain never changes the tables, only what routes show of them. So no registration
// can undo it, and its end restores each permission exactly.
type Drained map[string]string

// Names returns the groups, sorted.
func (d *Drained) Names() []string {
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
	for i := 0; d != nil && i < len(queues); i++ {
		if d.has(queues[i].Group) {
			queues[i].Perm &^= messages.PermWrite
		}
	}
}
