package actors

import (
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/snapshots"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
)

func (d *dataFolder) maxRouteAge() time.Duration {
	return time.Duration(d.settings.RouteSnapshotMaxAgeSeconds) * time.Second
}

func (d *dataFolder) restoreRoutes() *routing.View {
	view := &routing.View{}
	if !d.settings.EnableWarmRestart {
		return view
	}
	err := d.store.LoadRoutes(time.Now(), d.maxRouteAge(), func(payload []byte, age time.Duration) error {
		restored, err := routing.Restore(payload, age, time.Now())
		if err == nil {
			view, d.restoredAt, d.restoredRevision, d.downtime = restored, time.Now(), restored.Revision(), age
		}
		return err
	})
	if err != nil {
		d.log.Warn("starting without saved routes", zap.Error(err))
	}
	if brokers := len(view.Brokers()); brokers > 0 {
		d.log.Info("restored routes", zap.Int("brokers", brokers), zap.Int("topics", view.TopicCount()), zap.Duration("age", d.downtime.Round(time.Second)))
	}
	for _, g := range view.Groups() {
		if wiped := view.WipedTopics(g.Name); wiped > 0 {
			d.log.Warn("restored a wiped write permission; mqadmin addWritePerm gives it back", zap.String("group", g.Name), zap.Int("topics", wiped))
		}
	}
	return view
}

func (d *dataFolder) saveRoutes(view *routing.View) error {
	if d.store == nil || !d.store.KeepsRoutes() || !d.settings.EnableWarmRestart {
		return nil
	}
	return d.counters.routeSaves.measure(func() error {
		payload, err := view.MarshalBinary()
		if err != nil {
			return err
		}
		// Downtimes add up while a restored broker is silent, or a loop of short
		// runs would keep its routes fresh for ever.
		asOf := time.Now()
		if view.HasUnheardBrokers() {
			asOf = asOf.Add(-d.downtime)
		}
		return d.store.SaveRoutes(payload, asOf)
	})
}

// routesJob keeps the snapshot's age within a tenth of the greatest, since after a crash
// that must tell how long the server was down.
func (d *dataFolder) routesJob(routes kit.Reader[routing.View]) snapshots.Job[routing.View] {
	refresh := min(d.maxRouteAge()/10, time.Minute)
	return snapshots.Job[routing.View]{
		State: routes, Revision: (*routing.View).Revision, Save: d.saveRoutes, Interval: min(2*time.Second, refresh), Refresh: refresh,
		Failing: "cannot save the routes; serving goes on, but a restart may be cold", Working: "the routes are being saved again",
	}
}
