// Package clients keeps who is connected to a port, and which unknown topics they
// ask for. One goroutine owns both lists.
package clients

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Identity is what changes rarely about a connection.
type Identity struct {
	Language  wire.Language
	Version   int64
	IsBroker  bool
	Audience  string
	AccessKey string
	Signature messages.Signature
}

// Record is one connection. Only that writes to it, once for each batch of requests.
type Record struct {
	Addr  string
	TLS   bool
	Since time.Time

	identity           atomic.Pointer[Identity]
	requests           atomic.Uint64
	lastCode, lastNano atomic.Int64
}

// Identify replaces the record's Identity.
func (r *Record) Identify(identity Identity) { r.identity.Store(&identity) }

// Count adds a batch.
func (r *Record) Count(requests uint64, lastCode int64, at time.Time) {
	r.requests.Add(requests)
	r.lastCode.Store(lastCode)
	r.lastNano.Store(at.UnixNano())
}

func (r *Record) describe() messages.Client {
	id := r.identity.Load()
	return messages.Client{
		Addr: r.Addr, Language: id.Language.String(), Version: id.Version, Release: wire.ReleaseName(id.Version), IsBroker: id.IsBroker,
		Audience: id.Audience, AccessKey: id.AccessKey, Signature: id.Signature, TLS: r.TLS,
		Since: shown(r.Since), LastRequest: shown(time.Unix(0, r.lastNano.Load())), LastCode: r.lastCode.Load(), Requests: r.requests.Load(),
	}
}

func shown(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Roster may be used from any goroutine, until its context ends.
type Roster struct {
	closing context.Context
	changes chan func(*lists)
}

type lists struct {
	connected map[*Record]bool
	missing   missing
}

// NewRoster returns a Roster that must be Run.
func NewRoster(closing context.Context) *Roster {
	return &Roster{closing, make(chan func(*lists), 1024)}
}

// Run owns the lists.
func (r *Roster) Run() {
	for own := (&lists{map[*Record]bool{}, missing{}}); ; {
		select {
		case change := <-r.changes:
			change(own)
		case <-r.closing.Done():
			return
		}
	}
}

func (r *Roster) send(change func(*lists)) {
	select {
	case r.changes <- change:
	case <-r.closing.Done():
	}
}

// fetch returns nothing once the port is closing.
func fetch[T any](r *Roster, pick func(*lists) []T) []T {
	picked := make(chan []T, 1)
	r.send(func(own *lists) { picked <- pick(own) })
	select {
	case items := <-picked:
		return items
	case <-r.closing.Done():
		return nil
	}
}

// Join takes a record that has an Identity.
func (r *Roster) Join(record *Record) { r.send(func(own *lists) { own.connected[record] = true }) }

// Leave forgets a record.
func (r *Roster) Leave(record *Record) { r.send(func(own *lists) { delete(own.connected, record) }) }

// Clients answers [messages.ListClients].
func (r *Roster) Clients(page messages.Page) messages.Reply {
	records := fetch(r, func(own *lists) []*Record { return slices.Collect(maps.Keys(own.connected)) })
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Addr, b.Addr)) })
	if page.Search != "" {
		records = slices.DeleteFunc(records, func(record *Record) bool {
			c := record.describe()
			return !page.Matches(c.Addr, c.Language, c.Release, c.AccessKey, string(c.Signature), c.Audience)
		})
	}
	from, to, refusal := page.Bounds(len(records))
	if refusal != nil {
		return refusal
	}
	reply := &messages.Clients{Clients: []messages.Client{}, Total: len(records)}
	for _, record := range records[from:to] {
		reply.Clients = append(reply.Clients, record.describe())
	}
	return reply
}
