package route

import (
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A server with peers waits no longer for a transport to join it to them.
const longestFill = 5 * time.Second

// Filled ends the wait for peers.
func (r *Reader) Filled() { r.awaitsPeers.Store(false) }

// Warm says that the server has got the routes of one that was not cold: a peer, or an earlier
// run of its own.
func (r *Reader) Warm() { r.isWarm.Store(true) }

// IsWarm reports whether Warm has been called.
func (r *Reader) IsWarm() bool { return r.isWarm.Load() }

func (r *Reader) isFilling() bool { return r.awaitsPeers.Load() && time.Since(r.started) < longestFill }

// IsCold reports whether the routes may lack brokers that have been running all along.
func (r *Reader) IsCold() bool {
	return !r.IsWarm() && time.Since(r.started) < warmUp(r.settings.Load())
}

// warmUp returns how long a server needs to hear from every broker.
func warmUp(s *messages.Settings) time.Duration {
	return time.Duration(s.WaitSecondsForService) * time.Second
}

// status reads the routes last, so that they are no older than what it says of them.
func (r *Reader) status() *messages.Status {
	settings := r.settings.Load()
	status := &messages.Status{
		Instance: r.instance, KnowsFor: time.Since(r.started),
		Cold: r.IsCold(), Filling: r.isFilling(),
		KVDigest: r.config.Load().Digest(), Peers: []messages.PeerStatus{}, Controller: []string{},
	}
	if settings.EnableControllerInNamesrv {
		layout, _ := settings.ControllerLayout() // The settings are valid.
		for _, node := range layout.Nodes {
			status.Controller = append(status.Controller, node.Addr)
		}
	}
	if hooks := r.peers.Load(); hooks != nil {
		hooks.Describe(status)
	}
	status.Settled = !status.Filling && !status.Cold && status.KnowsFor >= warmUp(settings)
	view := r.Routes.Load()
	status.Revision, status.SecondHand = view.Revision(), view.SecondHandCount()
	return status
}

func (r *Reader) fleet() *messages.Fleet {
	view := r.Routes.Load()
	fleet := view.Fleet(r.env())
	isDrained := func(group string) bool { return slices.Contains(fleet.Drained, group) }
	fleet.Lost = r.trail.Load().LostGroups(time.Now(), view.HasGroup, isDrained)
	displaced, mastersLeft := r.trail.Load().Displaced(time.Now()), r.trail.Load().LastMastersLeft()
	for i, g := range fleet.Groups {
		fleet.Groups[i].RivalMasters = displaced.Rivals(g.Group, view.Master(g.Name))
		if !g.HasMaster() {
			fleet.Groups[i].Left = mastersLeft[g.Name]
		}
	}
	return fleet
}

func (r *Reader) explainGroup(name string) *messages.GroupReport {
	report := r.Routes.Load().ExplainGroup(name, r.env())
	report.Displaced = slices.Sorted(maps.Keys(r.trail.Load().Displaced(time.Now())[name]))
	return report
}
