package actors

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

func (c *core) openDataFolder(settings *messages.Settings) error {
	store, err := persistence.Open(settings.KVConfigPath)
	if err != nil {
		return err
	}
	kv, source, err := store.LoadKV()
	if err != nil {
		return errors.Join(err, store.Close())
	}
	file := zap.String("file", settings.KVConfigPath)
	switch source {
	case persistence.FromJava:
		c.log.Info("imported Java's KV file", file, zap.Int("namespaces", len(kv)))
	case persistence.FromOlderSnapshot:
		c.log.Warn("Java's KV file is newer than the snapshot and is not read again; to use it, stop and run `namesrv kv import`", file)
	case persistence.FromNothing, persistence.FromSnapshot:
	}
	c.store = store
	c.kv.Store(newKVView(kv))
	if settings.EnableWarmRestart {
		c.restoreRoutes(time.Duration(settings.RouteSnapshotMaxAgeSeconds) * time.Second)
	}
	return nil
}

func (c *core) restoreRoutes(maxAge time.Duration) {
	err := c.store.LoadRoutes(time.Now(), maxAge, func(payload []byte) error {
		view, err := routing.Restore(payload, time.Now())
		if err == nil {
			c.routes.Store(view)
		}
		return err
	})
	if err != nil {
		c.log.Warn("starting without saved routes", zap.Error(err))
	}
	if view := c.routes.Load(); len(view.Brokers()) > 0 {
		c.log.Info("restored routes", zap.Int("brokers", len(view.Brokers())), zap.Int("topics", view.TopicCount()))
	}
}

func (c *core) savesRoutes() bool { return c.store != nil && c.settings.Load().EnableWarmRestart }

func (c *core) saveRoutes(view *routing.View) error {
	return c.meters.routeSnapshots.measure(func() error {
		payload, err := view.MarshalBinary()
		if err != nil {
			return err
		}
		return c.store.SaveRoutes(payload, time.Now())
	})
}

// closeDataFolder runs once all the Supervisor's children have stopped.
func (c *core) closeDataFolder() {
	if c.store == nil {
		return
	}
	defer func() {
		if err := c.store.Close(); err != nil {
			c.log.Warn("cannot release the data folder", zap.Error(err))
		}
	}()
	if c.savesRoutes() {
		if err := c.saveRoutes(c.routes.Load()); err != nil {
			c.log.Warn("cannot save the routes", zap.Error(err))
		}
	}
}
