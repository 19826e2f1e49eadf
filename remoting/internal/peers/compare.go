package peers

import (
	"cmp"
	"context"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const compareInterval = 2 * time.Second

// disputes says since when a peer has differed from this server. Zero is not at all.
type disputes struct {
	routes, kv time.Time
	revisions  [2]uint64 // Ours and the peer's, when the routes were last compared.
	digests    [2]uint64 // Likewise, of KV.
	instance   string
}

func (d *disputes) ages(now time.Time) (routes, kv time.Duration) {
	return now.Sub(cmp.Or(d.routes, now)), now.Sub(cmp.Or(d.kv, now))
}

func since(earlier time.Time, differs bool, now time.Time) time.Time {
	if !differs {
		return time.Time{}
	}
	return cmp.Or(earlier, now)
}

// compare looks for disagreements until ctx ends. That visits every topic, so it is
// kept away from the links.
func (s *Set) compare(ctx context.Context) {
	for ticks := time.Tick(compareInterval); ; {
		select {
		case now := <-ticks:
			own := s.ownStatus()
			for _, l := range s.links {
				l.disputes.Store(l.compare(own, now))
			}
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) compare(own *messages.Status, now time.Time) *disputes {
	seen, last := l.seen.Load(), l.disputes.Load()
	if seen.state != messages.PeerFollowed {
		return &disputes{}
	}
	next := &disputes{
		routes: last.routes, instance: seen.status.Instance,
		revisions: [2]uint64{own.Revision, seen.revision}, digests: [2]uint64{seen.ownKV, seen.status.KVDigest},
	}
	// Under steady writes, members of one group are always a moment apart.
	areBothMoving := own.KV != nil && seen.status.KV != nil && own.KV.Group == seen.status.KV.Group &&
		next.digests[0] != last.digests[0] && next.digests[1] != last.digests[1]
	next.kv = since(last.kv, next.digests[0] != next.digests[1] && !areBothMoving, now)
	if next.revisions != last.revisions || next.instance != last.instance {
		next.routes = since(last.routes, !seen.Agrees(l.set.ns.View()), now)
	}
	return next
}
