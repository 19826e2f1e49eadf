package remoting

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	cacheSlots = 1 << 13
	cacheBytes = 4 << 20
	// Each entry counts as at least this, so that half of the slots stay free.
	leastEntryBytes = 2 * cacheBytes / cacheSlots
	// A full cache starts afresh no more often than this. Meanwhile, routes
	// that it lacks are written out for each lookup, which allocates nothing.
	cacheRenewal = 5 * time.Second
	// Any cache is dropped after this, with the memory of routes that are gone.
	cacheLifetime = time.Minute
)

// routeCache keeps encoded routes, which makes pipelined lookups 40% faster. It
// fills on first use, and topics with the same route share an entry. No entry
// is ever wrong or needs removing, since a changed route has another stamp.
type routeCache struct{ current atomic.Pointer[cacheTable] }

type cacheKey struct {
	stamp    routing.Stamp
	style    wire.KeyStyle
	audience *addresses.Audience
}

type cacheEntry struct {
	key  cacheKey
	body []byte
}

// cacheTable is open addressing, in which a slot is written once.
type cacheTable struct {
	seed    maphash.Seed
	created time.Time
	size    atomic.Int64
	slots   [cacheSlots]atomic.Pointer[cacheEntry]
}

// find returns the key's entry, or else the free slot where it belongs.
func (t *cacheTable) find(key cacheKey) (*cacheEntry, *atomic.Pointer[cacheEntry]) {
	for i := maphash.Comparable(t.seed, key.stamp); ; i++ {
		slot := &t.slots[i%cacheSlots]
		if entry := slot.Load(); entry == nil || entry.key == key {
			return entry, slot
		}
	}
}

func (c *routeCache) get(key cacheKey) []byte {
	if table := c.current.Load(); table != nil {
		if entry, _ := table.find(key); entry != nil {
			return entry.body
		}
	}
	return nil
}

// offer may keep a copy of body.
func (c *routeCache) offer(key cacheKey, body []byte, now time.Time) {
	table := c.current.Load()
	if table == nil || table.size.Load() >= cacheBytes && now.Sub(table.created) >= cacheRenewal {
		fresh := &cacheTable{seed: maphash.MakeSeed(), created: now}
		if !c.current.CompareAndSwap(table, fresh) {
			return
		}
		table = fresh
		time.AfterFunc(cacheLifetime, func() { c.expire(now) })
	}
	if table.size.Load() >= cacheBytes || table.size.Add(int64(max(len(body), leastEntryBytes))) > cacheBytes {
		return
	}
	if entry, slot := table.find(key); entry == nil {
		slot.CompareAndSwap(nil, &cacheEntry{key, bytes.Clone(body)})
	}
}

func (c *routeCache) expire(created time.Time) {
	if table := c.current.Load(); table != nil && table.created.Equal(created) {
		c.current.CompareAndSwap(table, nil)
	}
}
