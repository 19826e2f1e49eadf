package actors

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// A server that is stopping frees its port first and its data last, so its
// successor waits this long before it settles for reading.
const lockPatience, lockRetry = 3 * time.Second, 50 * time.Millisecond

// dataFolder is a name server's snapshots. Without a store, it saves nothing.
type dataFolder struct {
	settings *messages.Settings // None of those used here is live.
	log      *zap.Logger
	counters *counters
	store    *persistence.Store

	membership persistence.Membership // At the start. Zero without replicateKv, so that a write ends any former one.
	raftLog    string

	restoredAt       time.Time
	restoredRevision uint64
	downtime         time.Duration // The age of the routes when they were restored.
	repairFails      bool          // It belongs to the KVActor.
	savedAudit       *audit.View   // It belongs to its SnapshotActor.
}

func newDataFolder(settings *messages.Settings, log *zap.Logger) *dataFolder {
	return &dataFolder{settings: settings, log: log, counters: newCounters()}
}

// open returns what the folder holds.
func (d *dataFolder) open(allowReadOnly bool) (kv persistence.KV, routes *routing.View, err error) {
	path := d.settings.KVConfigPath
	switch {
	case path == "":
		return nil, &routing.View{}, nil
	case allowReadOnly:
		d.store, err = openOrRead(path)
	default:
		d.store, err = persistence.Open(path)
	}
	if err != nil {
		return nil, nil, err
	}
	if kv, err = d.loadKV(); d.settings.ReplicateKV {
		err = cmp.Or(err, d.store.ReadOnly())
	}
	if err == nil && d.settings.ReplicateKV {
		err = d.enrol(kv)
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable && d.readOnly() && !d.settings.ReplicateKV {
		d.log.Warn("starting with empty KV", zap.Error(err))
	} else if err != nil {
		return nil, nil, errors.Join(err, d.store.Close())
	}
	if d.readOnly() {
		d.log.Warn("the data is read-only until a restart, so KV writes are refused", zap.Error(d.store.ReadOnly()))
	}
	if d.store.UsePort(d.settings.ListenPort); !d.store.KeepsRoutes() { // Saved routes may be another server's.
		return kv, &routing.View{}, nil
	}
	return kv, d.restoreRoutes(), nil
}

func (d *dataFolder) enrol(kv persistence.KV) error {
	kept, err := d.store.Enrol(kv)
	if kept != "" {
		d.log.Info("kept a copy of this server's KV, before it joins the group", zap.String("file", kept))
	}
	d.membership = d.store.Membership()
	d.raftLog = d.store.RaftLog(d.membership.Member)
	return err
}

func openOrRead(path string) (*persistence.Store, error) {
	store, err := persistence.Open(path)
	for deadline := time.Now().Add(lockPatience); errors.Is(err, persistence.ErrInUse) && time.Now().Before(deadline); {
		time.Sleep(lockRetry)
		store, err = persistence.Open(path)
	}
	if err == nil {
		if err = store.CheckWritable(); err == nil {
			return store, nil
		}
		err = errors.Join(err, store.Close())
	}
	return persistence.OpenReadOnly(path, err)
}

// check reads what open would.
func (d *dataFolder) check() (err error) {
	if d.settings.KVConfigPath == "" {
		return nil
	}
	if d.store, err = persistence.OpenReadOnly(d.settings.KVConfigPath, errors.New("this is only a check")); err != nil {
		return err
	}
	d.store.UsePort(d.settings.ListenPort)
	d.restoreRoutes()
	_, err = d.loadKV()
	return err
}

func (d *dataFolder) readOnly() bool { return d.store != nil && d.store.ReadOnly() != nil }

func (d *dataFolder) loadKV() (persistence.KV, error) {
	if doubt := d.store.Doubt(); doubt != "" {
		d.log.Warn(doubt)
	}
	kv, source, err := d.store.LoadKV()
	file := zap.String("file", d.settings.KVConfigPath)
	switch {
	case err != nil:
		return nil, err
	case source == persistence.FromJava && !d.readOnly():
		d.log.Info("imported Java's KV file", file, zap.Int("namespaces", len(kv)))
	case source == persistence.FromOlderSnapshot:
		d.log.Warn("Java's KV file is newer than the snapshot and is not read again; to use it, stop and run `namesrv kv import`", file)
	}
	return kv, nil
}

// SaveKV is for the KVActor.
func (d *dataFolder) SaveKV(kv persistence.KV, membership persistence.Membership) error {
	if d.store == nil {
		return nil
	}
	return d.counters.kvSaves.measure(func() error { return d.store.SaveMemberKV(kv, membership) })
}

// Repair is for the KVActor.
func (d *dataFolder) Repair() error {
	switch {
	case d.store == nil:
		return nil
	case d.readOnly():
		return d.store.ReadOnly()
	}
	wroteKV, err := d.store.Repair()
	if wroteKV {
		d.log.Warn("the KV snapshot had been deleted, and has been written again", zap.String("kvConfigPath", d.settings.KVConfigPath))
	}
	if err != nil && !d.repairFails {
		d.log.Error("files of the data folder are gone, and cannot be made again; KV writes are refused meanwhile", zap.Error(err))
	}
	d.repairFails = err != nil
	return err
}

// close must wait until the actors that save have stopped.
func (d *dataFolder) close(last *routing.View, trail *audit.View) {
	if d.store == nil {
		return
	}
	defer func() {
		if err := d.store.Close(); err != nil {
			d.log.Warn("cannot release the data folder", zap.Error(err))
		}
	}()
	_ = d.Repair() // It logs a failure.
	if err := d.saveAudit(trail); err != nil {
		d.log.Warn("cannot save the audit trail", zap.Error(err))
	}
	if last.Revision() == d.restoredRevision && time.Since(d.restoredAt) < time.Second && last.HasUnheardBrokers() {
		return // A start that failed has nothing to add to the snapshot, and is downtime.
	}
	if err := d.saveRoutes(last); err != nil {
		d.log.Warn("cannot save the routes", zap.Error(err))
	}
}
