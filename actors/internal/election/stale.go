package election

import "fmt"

// staleness returns the evidence that a group's state is lost or out of date, or "" if there is none.
func (v *View) staleness(name string) (cause string) {
	g := v.groups.Get(name)
	if inFile, ok := v.importFile[name]; ok && g != nil {
		if inFile.MasterEpoch > g.MasterEpoch || inFile.SetEpoch > g.SetEpoch {
			return "controllerImportFile has later epochs than the controller, which imports only into empty folders"
		}
	}
	for _, p := range v.presences.Get(name).All() {
		cause = max(cause, p.contradicts(g)) // Taking the maximum makes the result independent of the order.
	}
	return cause
}

// contradicts returns how a broker's reports contradict a group's state, or "". g may be nil. A member
// that has died still counts, because its log is still ahead.
func (p *presence) contradicts(g *group) string {
	m, hasID := g.member(p.ID)
	switch {
	case !p.log.isHeardSinceStart && !g.has(p.Broker): // It has only tried to register.
	case g == nil:
		return fmt.Sprintf("the broker %s has the id %d in a group that the controller does not know", p.Addr, p.ID)
	case hasID && p.Addr != m.Addr: // It is a second process with a member's id.
	case hasID && p.Cluster != g.Cluster:
		return fmt.Sprintf("the broker %s is in the cluster %s, and the controller has it in %s",
			p.Addr, p.Cluster, g.Cluster)
	case p.Cluster == g.Cluster && p.log.latestEpoch() > int64(g.MasterEpoch):
		return fmt.Sprintf("the broker %s has reached the epoch %d, and the controller knows only %d",
			p.Addr, p.log.latestEpoch(), g.MasterEpoch)
	}
	return ""
}
