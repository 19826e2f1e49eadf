package cluster

import "github.com/actor-namesrv/namesrv/actors"

// HangDisk makes every write to the log of a running group wait until release, as an fsync that hangs does.
func HangDisk(ns *actors.NameServer, groupActor string) (release func() error, err error) {
	group, err := sharedGroup(ns.Backend().Family, groupActor)
	if err != nil {
		return nil, err
	}
	tx, err := group.view.Load().member.store.db.Begin(true)
	return tx.Rollback, err
}
