package clients

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Client is one connection's entry. The connection alone writes to it, once for each batch
// of requests, which would be too often for a message.
type Client struct {
	description        atomic.Pointer[messages.Client]
	requests           atomic.Uint64
	lastCode, lastNano atomic.Int64
}

// Describe sets all that Count does not.
func (c *Client) Describe(description messages.Client) { c.description.Store(&description) }

// Count adds a batch of requests.
func (c *Client) Count(requests uint64, lastCode int64, at time.Time) {
	c.requests.Add(requests)
	c.lastCode.Store(lastCode)
	c.lastNano.Store(at.UnixNano())
}

func (c *Client) current() messages.Client {
	client := *c.description.Load()
	client.Requests, client.LastCode = c.requests.Load(), c.lastCode.Load()
	client.Since, client.LastRequest = rounded(client.Since), rounded(time.Unix(0, c.lastNano.Load()))
	return client
}

func rounded(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func pageOfClients(clients []*Client, r *messages.ListClients) messages.Reply {
	if refusal := r.Check(); refusal != nil {
		return refusal
	}
	if r.Kind != "" && !slices.Contains(messages.ClientKinds(), r.Kind) {
		return messages.ErrFailed.With(
			fmt.Sprintf("there is no kind %.40q; the kinds are %v", r.Kind, messages.ClientKinds()))
	}
	counts := map[messages.ClientKind]int{}
	clients = slices.DeleteFunc(clients, func(client *Client) bool {
		kind := client.description.Load().Kind
		counts[kind]++
		return r.Kind != "" && kind != r.Kind
	})
	slices.SortFunc(clients, func(first, second *Client) int {
		a, b := first.description.Load(), second.description.Load()
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Addr, b.Addr))
	})
	shown, total := messages.Select(r.Page, clients, func(client *Client) []string {
		c := client.description.Load()
		return []string{c.Addr, c.Language, c.Release, c.AccessKey, string(c.Signature), c.Audience}
	})
	reply := &messages.Clients{Clients: []messages.Client{}, Total: total, Counts: counts}
	for _, client := range shown {
		reply.Clients = append(reply.Clients, client.current())
	}
	return reply
}
