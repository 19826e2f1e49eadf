// Package notify is the NotifyActor, which dials brokers to give them notices: that their
// group's lowest id has changed (905), or who their master is (1008, and then 906). Each kind
// has an actor of its own, so that one cannot use up the other's sockets.
//
// Each broker gets its notices in order, and an unreachable one delays no other while there
// are sockets to spare. Brokers also poll, so a notice that is dropped only delays them.
package notify

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	maxBrokers      = 4096
	maxNoticesToOne = 16
)

type (
	// notice is one attempt to tell a broker something.
	notice struct {
		kit.Internal
		to      string
		expires time.Time // If it has no socket by then, it is dropped. Zero means never.
		send    func(context.Context)
	}
	// sent says that the first notice in a broker's queue has been dealt with.
	sent struct {
		kit.Internal
		to string
	}
)

type notifyActor struct {
	self *kit.Ref
	*Notifier

	queues      map[string][]*notice // The first in each is being sent, or waits for a socket.
	waiting     []string             // These brokers wait for a socket, the earliest first.
	freeSockets int
}

func (a *notifyActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *messages.LowestIDChanged:
		a.enqueue(a.ofLowestID(message))
	case *notice:
		a.enqueue(message)
	case *sent:
		a.freeSockets++
		a.dequeue(message.to)
	}
	for a.freeSockets > 0 && len(a.waiting) > 0 {
		a.sendNext()
	}
}

func (a *notifyActor) enqueue(n *notice) {
	switch queue := a.queues[n.to]; {
	case len(queue) == maxNoticesToOne:
		queue[len(queue)-1] = n // The newest matters most.
	case len(queue) > 0:
		a.queues[n.to] = append(queue, n)
	case len(a.queues) < maxBrokers:
		a.queues[n.to] = []*notice{n}
		a.waiting = append(a.waiting, n.to)
	}
}

func (a *notifyActor) dequeue(to string) {
	a.queues[to] = a.queues[to][1:]
	if len(a.queues[to]) > 0 {
		a.waiting = append(a.waiting, to)
	} else {
		delete(a.queues, to)
	}
}

func (a *notifyActor) sendNext() {
	n := a.queues[a.waiting[0]][0]
	a.waiting = a.waiting[1:]
	if !n.expires.IsZero() && time.Now().After(n.expires) {
		a.dequeue(n.to)
		return
	}
	a.freeSockets--
	a.self.Go(n.send, &sent{to: n.to})
}
