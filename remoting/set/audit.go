package set

import (
	"context"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// Trail is one page of the audit trails of several servers, joined in the order of time.
type Trail struct {
	Entries []Entry       `json:"entries"` // The latest comes first.
	Total   int           `json:"total"`   // It counts the matches on all pages.
	Servers []TrailSource `json:"servers"`
}

// Entry is an entry, and the server that has it.
type Entry struct {
	messages.AuditEntry
	Server string `json:"server"`
}

// TrailSource says whether a server's entries are in a [Trail].
type TrailSource struct {
	Server string `json:"server"`
	Total  int    `json:"total"`
	Error  string `json:"error,omitempty"`

	entries []messages.AuditEntry
}

// Audit returns the page that the request names. Its Limit must not be zero.
func Audit(ctx context.Context, servers []Server, request messages.ListAudit) *Trail {
	trail := &Trail{Entries: []Entry{}}
	trail.Servers = askEach(servers, func(server Server) TrailSource { return latestEntries(ctx, server, request) })
	for i, source := range trail.Servers {
		trail.Servers[i].entries = nil
		trail.Total += source.Total
		for _, e := range source.entries {
			trail.Entries = append(trail.Entries, Entry{e, source.Server})
		}
	}
	slices.SortStableFunc(trail.Entries, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	trail.Entries, _ = messages.Select(messages.Page{Offset: request.Offset, Limit: request.Limit}, trail.Entries, nil)
	return trail
}

// latestEntries reads as far as the end of the page, since all entries before it may be this server's.
func latestEntries(ctx context.Context, server Server, request messages.ListAudit) TrailSource {
	source := TrailSource{Server: server.Addr}
	for wanted := request.Offset + request.Limit; len(source.entries) < wanted; {
		page := messages.Page{Search: request.Search, Offset: len(source.entries)}
		page.Limit = min(wanted-page.Offset, messages.MaxPageSize)
		reply, err := server.ListAudit(ctx, page, request.Kinds...)
		if err != nil {
			return TrailSource{Server: server.Addr, Error: client.AboutOne(server.Addr, err).Error()}
		}
		source.entries, source.Total = append(source.entries, reply.Entries...), reply.Total
		if len(reply.Entries) < page.Limit {
			break
		}
	}
	return source
}
