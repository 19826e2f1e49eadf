package election

import "fmt"

// staleness says what shows that a group's state is lost or out of date, if anything does.
func (v *View) staleness(name string) (cause string) {
	g := v.groups.Get(name)
	if filed, ok := v.importFile[name]; ok && g != nil && (filed.MasterEpoch > g.MasterEpoch || filed.SetEpoch > g.SetEpoch) {
		return "controllerImportFile has later epochs than the controller, which imports only into empty folders"
	}
	for _, p := range v.presences.Get(name).All() {
		cause = max(cause, p.contradicts(g)) // The same one in any order.
	}
	return cause
}

// contradicts also holds for a member that has died: its log is still ahead.
func (p *presence) contradicts(g *group) string {
	switch m, _ := g.member(p.ID); {
	case g == nil:
		return fmt.Sprintf("the broker %s has the id %d in a group that the controller does not know", p.addr, p.ID)
	case p.Cluster != g.Cluster && p.addr == m.Addr:
		return fmt.Sprintf("the broker %s is in the cluster %s, and the controller has it in %s", p.addr, p.Cluster, g.Cluster)
	case p.Cluster == g.Cluster && p.epoch > g.MasterEpoch:
		return fmt.Sprintf("the broker %s has the epoch %d in its log, and the controller knows only %d", p.addr, p.epoch, g.MasterEpoch)
	}
	return ""
}
