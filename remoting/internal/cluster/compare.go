package cluster

import (
	"cmp"
	"time"
)

const compareInterval = 2 * time.Second

// disputes says since when a peer has differed from this server. Zero is not at all.
type disputes struct {
	routesSince, kvSince time.Time
	digests              [2]uint64 // They are of our KV and the peer's, at the last comparison.
}

func (d *disputes) ages(now time.Time) (routes, kv time.Duration) {
	return now.Sub(cmp.Or(d.routesSince, now)), now.Sub(cmp.Or(d.kvSince, now))
}

func since(earlier time.Time, differs bool, now time.Time) time.Time {
	if !differs {
		return time.Time{}
	}
	return cmp.Or(earlier, now)
}

// compare looks for disagreements.
func (a *peerActor) compare(now time.Time) {
	if a.mirror == nil {
		return
	}
	own, theirs, last := a.set.ownStatus(), a.last, a.disputes
	a.digests = [2]uint64{theirs.ownKV, theirs.KVDigest}
	// Under steady writes, members of one group are always a moment apart.
	areBothMoving := own.KV != nil && theirs.KV != nil && own.KV.Group == theirs.KV.Group &&
		a.digests[0] != last.digests[0] && a.digests[1] != last.digests[1]
	a.kvSince = since(last.kvSince, a.digests[0] != a.digests[1] && !areBothMoving, now)
	a.routesSince = since(last.routesSince, !a.mirror.PeerSnapshot().Agrees(a.set.ns.View()), now)
}
