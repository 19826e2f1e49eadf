package folder

import (
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
)

// These name the SnapshotActors.
const routesActor, auditActor = "snapshot", "audit-snapshot"

func (f *Folder) maxRouteAge() time.Duration {
	return time.Duration(f.settings.RouteSnapshotMaxAgeSeconds) * time.Second
}

func (f *Folder) restoreRoutes(contents *Contents) {
	if !f.settings.EnableWarmRestart {
		return
	}
	err := f.store.LoadRoutes(time.Now(), f.maxRouteAge(), func(whole, changes []byte, age time.Duration) error {
		view, wasCold, err := routing.Restore(whole, changes, age, time.Now())
		if err == nil {
			contents.Routes, f.downtime = view, age
			contents.IsWarm = view.TopicCount() > 0 && !wasCold
			f.logRestored(view)
		}
		return err
	})
	if err != nil {
		f.log.Warn("starting without saved routes", zap.Error(err))
	}
}

func (f *Folder) logRestored(view *routing.View) {
	if brokers := len(view.Brokers()); brokers > 0 {
		f.log.Info("restored routes", zap.Int("brokers", brokers), zap.Int("topics", view.TopicCount()),
			zap.Duration("age", f.downtime.Round(time.Second)))
	}
	for _, g := range view.Groups() {
		if wiped := view.WipedTopics(g.Name); wiped > 0 {
			f.log.Warn("restored a wiped write permission; mqadmin addWritePerm gives it back",
				zap.String("group", g.Name), zap.Int("topics", wiped))
		}
	}
}

func (f *Folder) restoreAudit(contents *Contents) {
	if err := f.store.LoadAudit(contents.Audit.Decode); err != nil {
		f.log.Warn("starting with an empty audit trail", zap.Error(err))
	}
}

// saveRoutes writes only what has changed since the last whole snapshot, where that is cheaper.
func (f *Folder) saveRoutes(saver *routing.Saver, view *routing.View, isCold bool) error {
	// Downtimes add up while a restored broker is silent, or a loop of short
	// runs would keep its routes fresh for ever.
	asOf := time.Now()
	if view.HasUnheardBrokers() {
		asOf = asOf.Add(-f.downtime)
	}
	if f.store.CanSaveRouteChanges() {
		if changes := saver.Changes(view, isCold); changes != nil {
			return f.store.SaveRouteChanges(changes, asOf)
		}
	}
	return f.store.SaveRoutes(saver.Whole(view, isCold), asOf)
}

func (f *Folder) saveAudit(view *audit.View) error {
	payload, err := view.Encode()
	if err != nil {
		return err
	}
	return f.store.SaveAudit(payload, time.Now())
}

// AddSnapshotActors adds the actors that save the routes and the audit trail. It must be
// called before Close.
func (f *Folder) AddSnapshotActors(
	family *kit.Family, routes kit.Reader[routing.View], isCold func() bool, trail kit.Reader[audit.View],
) {
	// After a crash, the age of the routes' snapshot must show how long the server was
	// down. So its time is renewed at a tenth of the greatest age that is allowed.
	refresh := min(f.maxRouteAge()/10, time.Minute)
	var saver routing.Saver
	ofRoutes := f.addActor(family, routesActor, &snapshotActor{
		version: func() version { return version{routes.Load().Revision(), isCold()} },
		write:   func(v version) error { return f.saveRoutes(&saver, routes.Load(), v.isCold) },
		counter: &f.RouteSaves, isOff: !f.settings.EnableWarmRestart,
		interval: min(2*time.Second, refresh), refresh: refresh,
		failing: "cannot save the routes; serving goes on, but a restart may be cold",
		working: "the routes are being saved again",
	})
	ofAudit := f.addActor(family, auditActor, &snapshotActor{
		version: func() version { return version{revision: trail.Load().Revision()} },
		write:   func(version) error { return f.saveAudit(trail.Load()) },
		counter: &f.AuditSaves, interval: time.Second,
		failing: "cannot save the audit trail; it is kept in memory",
		working: "the audit trail is being saved again",
	})
	started, restored := time.Now(), ofRoutes.saved.revision
	f.saveAtClose = func() {
		if ofAudit.isDue() {
			ofAudit.saveLast("cannot save the audit trail")
		}
		// A start that failed has nothing to add to the routes, and counts as downtime.
		last := routes.Load()
		if last.Revision() != restored || time.Since(started) >= time.Second || !last.HasUnheardBrokers() {
			saver = routing.Saver{} // The next start may be of a release that reads only whole snapshots.
			ofRoutes.saveLast("cannot save the routes")
		}
	}
}
