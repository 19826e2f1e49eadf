package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// checkSameSet goes by the brokers, which are all that is left of a set that has lost its disks.
func (j *restoreJob) checkSameSet(ctx context.Context) error {
	running := runningBrokers(ctx, j.Controllers)
	isInBackup := func(addr string) bool {
		_, found := slices.BinarySearch(j.backup.Brokers, addr)
		return found
	}
	if j.allowsOtherBrokers || len(running) == 0 || slices.ContainsFunc(running, isInBackup) {
		return nil
	}
	return fmt.Errorf("the backup seems to be of another set: it has %s, and none of those here, such as %s; "+
		"if they have all moved, or were not running then, add --otherBrokers",
		health.Count(len(j.backup.Brokers), "broker"), running[0])
}

// marker is the key that stands in KV while this backup is being restored. Without it, a set that
// is half filled could not be told from one that has deleted some keys since the backup.
func (j *restoreJob) marker() string {
	return "the backup of " + j.backup.Time.Format("2006-01-02 15:04:05.000 MST")
}

func (j *restoreJob) isUnderWay(kv persistence.KV) bool {
	_, isMarked := kv[messages.RestoreNamespace][j.marker()]
	return isMarked
}

// checkEmpty also passes a set that is as this restore leaves it, or on the way there.
func (j *restoreJob) checkEmpty(found target) error {
	const advice = "; to overwrite its KV, take a backup and then add --replace"
	if j.replace {
		return nil
	}
	for addr, kv := range found.kv {
		puts, deletes := changesFrom(kv, j.backup.KV)
		overwrites := slices.ContainsFunc(puts, func(put messages.KVWrite) bool {
			_, exists := kv[put.Namespace][put.Key]
			return exists
		})
		switch {
		case len(puts)+len(deletes) == 0, j.isUnderWay(kv) && !overwrites:
		case kv.Count() > 0:
			return fmt.Errorf("the set is not empty: %s has %s"+advice+", or leave KV alone with --only controller",
				addr, health.Count(kv.Count(), "KV key"))
		case len(found.groups) > 0:
			return fmt.Errorf("the set is not empty: its controller has %s; to fill in KV, add --only kv",
				health.Count(len(found.groups), "group"))
		}
	}
	if behind := groupsBehind(found.groups, j.backup.Groups); len(found.groups) > 0 && len(behind) > 0 {
		return errControllerHasGroups(behind)
	}
	return nil
}

// groupsBehind returns the wanted groups that a controller lacks, or has in an earlier epoch.
func groupsBehind(held, wanted []messages.SyncState) (names []string) {
	byName := map[string]messages.SyncState{}
	for _, g := range held {
		byName[g.Name] = g
	}
	for _, g := range wanted {
		if have, exists := byName[g.Name]; !exists || have.Cluster != g.Cluster || have.MasterEpoch < g.MasterEpoch {
			names = append(names, g.Name)
		}
	}
	return names
}

func errControllerHasGroups(behind []string) error {
	return fmt.Errorf("the controller is not empty, and keeps what it has, since an epoch must never go back; "+
		"it lacks the backup's state of %s, such as %s, which `namesrv controller rebuild` makes from the brokers",
		health.Count(len(behind), "group"), behind[0])
}
