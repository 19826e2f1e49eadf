package routing

import (
	"maps"
	"slices"
	"strings"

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

// reasons cuts each reason short, since a KV value may have a megabyte.
func (d *Drained) reasons() map[string]string {
	const longest = 200
	reasons := map[string]string{}
	for _, name := range d.names() {
		if reason := (*d)[name]; len(reason) > longest {
			reasons[name] = strings.ToValidUTF8(reason[:longest], "") + "…"
		} else if reason != "" {
			reasons[name] = reason
		}
	}
	return reasons
}

// stranding returns a function that gives the drained groups on which a topic would be writable, unless
// it is writable on another. It leaves out the topics that brokers make for themselves.
func (v *View) stranding(env Env, isWritable func(topic string) bool) func(topic string) (drained []string) {
	undrained := env
	undrained.Drained = nil
	return func(topic string) (drained []string) {
		if isWritable(topic) {
			return nil
		}
		for _, handle := range v.topics.Get(topic).queues {
			q := handle.Value()
			if v.obstacle(topic, q, undrained) == "" && !v.groups.Get(q.Group).isOwnTopic(topic) {
				drained = append(drained, q.Group)
			}
		}
		return drained
	}
}

func (v *View) strandedByGroup(env Env) map[string][]string {
	drained := env.Drained.names()
	if len(drained) == 0 {
		return nil
	}
	stranded, strandedOn := map[string][]string{}, v.stranding(env, v.writability(env, anyGroup))
	for topic := range v.placements.topicsOn(drained...) {
		for _, group := range strandedOn(topic) {
			stranded[group] = append(stranded[group], topic)
		}
	}
	return stranded
}
