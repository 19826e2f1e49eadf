package actors

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// dataFolder is a name server's snapshots. Without a store, it saves nothing.
type dataFolder struct {
	store       *persistence.Store
	keepsRoutes bool
	log         *zap.Logger
	counters    *counters
}

// open returns what the folder holds.
func (d *dataFolder) open(settings *messages.Settings) (persistence.KV, *routing.View, error) {
	if settings.KVConfigPath == "" {
		return nil, &routing.View{}, nil
	}
	store, err := persistence.Open(settings.KVConfigPath)
	if err != nil {
		return nil, nil, err
	}
	kv, source, err := store.LoadKV()
	if err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	file := zap.String("file", settings.KVConfigPath)
	switch source {
	case persistence.FromJava:
		d.log.Info("imported Java's KV file", file, zap.Int("namespaces", len(kv)))
	case persistence.FromOlderSnapshot:
		d.log.Warn("Java's KV file is newer than the snapshot and is not read again; to use it, stop and run `namesrv kv import`", file)
	case persistence.FromNothing, persistence.FromSnapshot:
	}
	d.store, d.keepsRoutes = store, settings.EnableWarmRestart
	return kv, d.restoreRoutes(time.Duration(settings.RouteSnapshotMaxAgeSeconds) * time.Second), nil
}

func (d *dataFolder) restoreRoutes(maxAge time.Duration) *routing.View {
	view := &routing.View{}
	if !d.keepsRoutes {
		return view
	}
	err := d.store.LoadRoutes(time.Now(), maxAge, func(payload []byte) error {
		restored, err := routing.Restore(payload, time.Now())
		if err == nil {
			view = restored
		}
		return err
	})
	if err != nil {
		d.log.Warn("starting without saved routes", zap.Error(err))
	}
	if len(view.Brokers()) > 0 {
		d.log.Info("restored routes", zap.Int("brokers", len(view.Brokers())), zap.Int("topics", view.TopicCount()))
	}
	return view
}

func (d *dataFolder) saveKV(kv persistence.KV) error {
	if d.store == nil {
		return nil
	}
	return d.counters.kvSaves.measure(func() error { return d.store.SaveKV(kv) })
}

func (d *dataFolder) saveRoutes(view *routing.View) error {
	if !d.keepsRoutes {
		return nil
	}
	return d.counters.routeSaves.measure(func() error {
		payload, err := view.MarshalBinary()
		if err != nil {
			return err
		}
		return d.store.SaveRoutes(payload, time.Now())
	})
}

// close must wait until the actors that save have stopped.
func (d *dataFolder) close(last *routing.View) {
	if d.store == nil {
		return
	}
	defer func() {
		if err := d.store.Close(); err != nil {
			d.log.Warn("cannot release the data folder", zap.Error(err))
		}
	}()
	if err := d.saveRoutes(last); err != nil {
		d.log.Warn("cannot save the routes", zap.Error(err))
	}
}
