// Package folder is a name server's data folder: what is read from it at the start, the
// KVActor's way to the disk, and the SnapshotActors that save the routes and the audit trail.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// A server that is stopping frees its port first and its data last, so its
// successor waits this long before it settles for reading.
const lockPatience, lockRetry = 3 * time.Second, 50 * time.Millisecond

// Folder is the folder of kvConfigPath. If that setting is empty, it saves nothing.
type Folder struct {
	KVSaves, RouteSaves, AuditSaves Counter

	settings *messages.Settings // None of those used here is live.
	log      *zap.Logger
	store    *persistence.Store // It is nil if nothing is saved.

	downtime    time.Duration // It is the age that the routes had when they were restored.
	repairFails bool          // It belongs to the KVActor.
	saveAtClose func()        // It is nil until AddSnapshotActors.
}

// Contents is what a folder held at the start.
type Contents struct {
	KV         persistence.KV
	Membership persistence.Membership
	RaftLog    string // It is the path of KV's Raft log, with replicateKv.
	Routes     *routing.View
	IsWarm     bool // There are routes, and the server that saved them was not cold.
	Audit      *audit.View
}

// Open locks and reads the folder. With allowReadOnly, it only reads one that it cannot
// lock or write to.
func Open(settings *messages.Settings, log *zap.Logger, allowReadOnly bool) (*Folder, Contents, error) {
	f, contents := &Folder{settings: settings, log: log}, Contents{Routes: &routing.View{}, Audit: &audit.View{}}
	if settings.KVConfigPath == "" {
		return f, contents, nil
	}
	open := persistence.Open
	if allowReadOnly {
		open = openOrRead
	}
	var err error
	if f.store, err = open(settings.KVConfigPath); err != nil {
		return nil, contents, err
	}
	contents.KV, err = f.loadKV()
	_, isUnreadable := errors.AsType[*fs.PathError](err)
	switch {
	case settings.ReplicateKV:
		if err = cmp.Or(err, f.store.ReadOnly()); err == nil {
			err = f.enrol(&contents)
		}
	case isUnreadable && f.IsReadOnly():
		log.Warn("starting with empty KV", zap.Error(err))
		err = nil
	}
	if err != nil {
		return nil, contents, errors.Join(err, f.store.Close())
	}
	if f.IsReadOnly() {
		log.Warn("the data is read-only until a restart, so KV writes are refused", zap.Error(f.store.ReadOnly()))
	}
	contents.Membership = f.store.Membership()
	f.store.UsePort(settings.ListenPort)
	if f.keepsSnapshots() { // Otherwise they may be another server's.
		f.restoreRoutes(&contents)
		f.restoreAudit(&contents)
	}
	return f, contents, nil
}

// Check reads the KV and the routes as Open would, but changes and locks nothing.
func Check(settings *messages.Settings, log *zap.Logger) error {
	if settings.KVConfigPath == "" {
		return nil
	}
	store, err := persistence.OpenReadOnly(settings.KVConfigPath, errors.New("this is only a check"))
	if err != nil {
		return err
	}
	store.UsePort(settings.ListenPort)
	f := &Folder{settings: settings, log: log, store: store}
	f.restoreRoutes(&Contents{})
	_, err = f.loadKV()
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

func (f *Folder) enrol(contents *Contents) error {
	kept, err := f.store.Enrol(contents.KV)
	if kept != "" {
		f.log.Info("kept a copy of this server's KV, before it joins the group", zap.String("file", kept))
	}
	contents.RaftLog = f.store.RaftLog(f.store.Membership().Member)
	return err
}

// IsReadOnly reports whether there is a folder that cannot be written to.
func (f *Folder) IsReadOnly() bool { return f.store != nil && f.store.ReadOnly() != nil }

// Failure returns why the folder cannot be written to now, or nil. Any goroutine may call it.
func (f *Folder) Failure() error {
	if f.IsReadOnly() {
		return fmt.Errorf("its data is read-only, so KV writes are refused: %w", f.store.ReadOnly())
	}
	return cmp.Or(f.KVSaves.recentFailure(), f.RouteSaves.recentFailure(), f.AuditSaves.recentFailure())
}

// IsSlow reports whether an actor that writes to the folder has now been held up for over a second.
func (f *Folder) IsSlow(family *kit.Family) bool {
	return slices.ContainsFunc([]string{string(messages.OwnerKV), routesActor, auditActor}, func(name string) bool {
		return family.Member(name).IsLate()
	})
}

func (f *Folder) keepsSnapshots() bool { return f.store != nil && f.store.KeepsRoutes() }

func (f *Folder) loadKV() (persistence.KV, error) {
	if doubt := f.store.Doubt(); doubt != "" {
		f.log.Warn(doubt)
	}
	kv, source, err := f.store.LoadKV()
	file := zap.String("file", f.settings.KVConfigPath)
	switch {
	case err != nil:
		return nil, err
	case source == persistence.FromJava && !f.IsReadOnly():
		f.log.Info("imported Java's KV file", file, zap.Int("namespaces", len(kv)))
	case source == persistence.FromOlderSnapshot:
		f.log.Warn("Java's KV file is newer than the snapshot and is not read again; "+
			"to use it, stop and run `namesrv kv import --replace` before anything writes to KV", file)
	}
	return kv, nil
}

// SaveKV returns once its arguments are on disk. Only the KVActor may call it.
func (f *Folder) SaveKV(kv persistence.KV, membership persistence.Membership) error {
	if f.store == nil {
		return nil
	}
	return f.KVSaves.measure(func() error { return f.store.SaveMemberKV(kv, membership) })
}

// Repair writes again what has been deleted from the folder. Only the KVActor may call it.
func (f *Folder) Repair() error {
	switch {
	case f.store == nil:
		return nil
	case f.IsReadOnly():
		return f.store.ReadOnly()
	}
	wroteKV, err := f.store.Repair()
	if wroteKV {
		f.log.Warn("the KV snapshot had been deleted, and has been written again",
			zap.String("kvConfigPath", f.settings.KVConfigPath))
	}
	if err != nil && !f.repairFails {
		f.log.Error("files of the data folder are gone, and cannot be made again; KV writes are refused meanwhile",
			zap.Error(err))
	}
	f.repairFails = err != nil
	return err
}

// Close saves the last snapshots and unlocks the folder. The actors must have stopped.
func (f *Folder) Close() {
	if f.store == nil {
		return
	}
	defer func() {
		if err := f.store.Close(); err != nil {
			f.log.Warn("cannot release the data folder", zap.Error(err))
		}
	}()
	_ = f.Repair() // It logs a failure.
	f.saveAtClose()
}
