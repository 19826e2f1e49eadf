package designs

import (
	"sync"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// Batches serves a Mailbox so that a connection does not wait for each lookup. One
// message takes all that it has read by the time that the actor gets to it.
type Batches struct {
	*Mailbox
}

// InBatches serves a Mailbox with its own settings.
func InBatches(m *Mailbox) Batches { return Batches{m} }

type gatherer struct {
	actors.Session
	mailbox *Mailbox

	lock    sync.Mutex // Between one connection and the actor.
	waiting []waitingLookup
}

type waitingLookup struct {
	request *messages.GetRoute
	respond func(messages.Reply)
}

func (g *gatherer) Submit(request messages.Request, respond func(messages.Reply)) {
	lookup, isLookup := request.(*messages.GetRoute)
	if !isLookup {
		g.Session.Submit(request, respond)
		return
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	g.waiting = append(g.waiting, waitingLookup{lookup, respond})
	if len(g.waiting) == 1 {
		g.mailbox.root.Send(g.mailbox.pid, g.answer)
	}
}

// answer runs in the actor.
func (g *gatherer) answer() {
	g.lock.Lock()
	batch := g.waiting
	g.waiting = nil
	g.lock.Unlock()
	for _, w := range batch {
		w.respond(g.mailbox.query(&g.mailbox.tables.View, w.request))
	}
}
