// Package clients is the ClientsActor, which knows who is connected over TCP, and which
// unknown topics they ask for.
//
// Both lists change far more often than anyone reads them. So the actor publishes no View,
// and a read asks it for a copy.
package clients

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// A connection that misses a topic waits for the actor once that is this many messages behind.
const maxBacklog = 1024

type (
	connected struct {
		kit.Internal
		client *Client
	}
	disconnected struct {
		kit.Internal
		client *Client
	}
	missed struct {
		kit.Internal
		topic, host string
		at          time.Time
	}
	// copyLists is answered in its own fields.
	copyLists struct {
		kit.Task
		clients []*Client
		missing []messages.MissingTopic
	}
)

type clientsActor struct {
	hasRoute func(topic string) bool
	clients  map[*Client]bool
	missing  missing
}

// List is the ClientsActor as connections see it.
type List struct {
	actor    *kit.Ref
	hasRoute func(topic string) bool
}

// Add adds the ClientsActor to a family. Any goroutine may call hasRoute.
func Add(family *kit.Family, hasRoute func(topic string) bool) *List {
	l := &List{hasRoute: hasRoute}
	a := &clientsActor{hasRoute: hasRoute, clients: map[*Client]bool{}, missing: missing{}}
	l.actor = family.Add(string(messages.OwnerClients), a, func(request messages.Request) kit.Work {
		return func() messages.Reply { return l.answer(request) }
	})
	return l
}

func (a *clientsActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *connected:
		a.clients[message.client] = true
	case *disconnected:
		delete(a.clients, message.client)
	case *missed:
		a.missing.count(message.topic, message.host, message.at, a.hasRoute)
	case *copyLists:
		message.clients = slices.Collect(maps.Keys(a.clients))
		message.missing = slices.Collect(maps.Values(a.missing))
		message.Finish(nil)
	}
}

// Connect lists a client, which must have been described.
func (l *List) Connect(client *Client) { l.actor.Offer(&connected{client: client}) }

// Disconnect forgets a client.
func (l *List) Disconnect(client *Client) { l.actor.Offer(&disconnected{client: client}) }

// Miss counts a lookup of an unknown topic. It keeps no reference to topic.
func (l *List) Miss(topic, host string, at time.Time) {
	topic = strings.Clone(strings.ToValidUTF8(topic[:min(len(topic), maxTopicBytes)], ""))
	l.actor.Offer(&missed{topic: topic, host: host, at: at})
	if l.actor.MailboxDepth() > maxBacklog {
		_ = l.actor.CatchUp(context.Background()) // It fails only once the server has stopped.
	}
}

func (l *List) answer(request messages.Request) messages.Reply {
	lists := &copyLists{}
	if l.actor.Do(context.Background(), lists) != nil {
		return kit.StoppedReply()
	}
	switch r := request.(type) {
	case *messages.ListClients:
		return pageOfClients(lists.clients, r)
	case *messages.ListMissingTopics:
		return pageOfMissing(stillMissing(lists.missing, time.Now(), l.hasRoute), r.Page)
	}
	return kit.Unhandled(request)
}
