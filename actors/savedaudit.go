package actors

import (
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/snapshots"
	"github.com/actor-namesrv/namesrv/actors/kit"
)

func (d *dataFolder) restoreAudit() *audit.View {
	view := &audit.View{}
	if d.store == nil || !d.store.KeepsRoutes() {
		return view
	}
	err := d.store.LoadAudit(func(payload []byte) error {
		restored, err := audit.Decode(payload)
		if err == nil {
			view = restored
		}
		return err
	})
	if err != nil {
		d.log.Warn("starting with an empty audit trail", zap.Error(err))
	}
	d.savedAudit = view
	return view
}

func (d *dataFolder) saveAudit(view *audit.View) error {
	if d.store == nil || !d.store.KeepsRoutes() || view == d.savedAudit {
		return nil
	}
	return d.counters.auditSaves.measure(func() error {
		payload, err := view.Encode()
		if err == nil {
			err = d.store.SaveAudit(payload, time.Now())
		}
		if err == nil {
			d.savedAudit = view
		}
		return err
	})
}

func (d *dataFolder) auditJob(trail kit.Reader[audit.View]) snapshots.Job[audit.View] {
	return snapshots.Job[audit.View]{
		State: trail, Revision: (*audit.View).Revision, Save: d.saveAudit, Interval: time.Second,
		Failing: "cannot save the audit trail; it is kept in memory", Working: "the audit trail is being saved again",
	}
}
