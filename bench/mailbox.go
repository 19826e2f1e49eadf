package main

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// mailboxOnly is the design without Views: the twin's tables belong to one
// actor, which answers reads as well as writes. Its routes are replies of their
// own, with no stamp, so each is encoded anew.
type mailboxOnly struct {
	*twin
	root *actor.RootContext
	pid  *actor.PID
}

func newMailboxOnly(ctx context.Context, settings *messages.Settings) *mailboxOnly {
	work := make(oneGoroutine, 1)
	go work.run(ctx)
	m := &mailboxOnly{twin: newTwin(settings), root: silentSystem().Root}
	m.pid = m.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if job, ok := ctx.Message().(func()); ok {
			job()
		}
	}, actor.WithDispatcher(work)))
	return m
}

func (m *mailboxOnly) ask(job func() messages.Reply) messages.Reply {
	replies := make(chan messages.Reply, 1)
	m.root.Send(m.pid, func() { replies <- job() })
	return <-replies
}

func (m *mailboxOnly) Query(request messages.Request) messages.Reply {
	return m.ask(func() messages.Reply { return m.twin.Query(request) })
}

func (m *mailboxOnly) Lookup(request messages.GetRoute, out *messages.Route, _ func(routing.Stamp) bool) error {
	reply := m.Query(&request)
	if route, ok := reply.(*messages.Route); ok {
		*out = *route
	}
	err, _ := reply.(error)
	return err
}

func (m *mailboxOnly) Connect(peer actors.Peer) actors.Session {
	return mailboxSession{m.twin.Connect(peer), m}
}

type mailboxSession struct {
	actors.Session
	server *mailboxOnly
}

func (s mailboxSession) Submit(request messages.Request, respond func(messages.Reply)) {
	s.server.root.Send(s.server.pid, func() { s.Session.Submit(request, respond) })
}

func (s mailboxSession) Close() { s.server.root.Send(s.server.pid, s.Session.Close) }

// oneGoroutine is a dispatcher that, like our server's, spares an actor a new
// goroutine at each wake-up. It serves one mailbox.
type oneGoroutine chan func()

func (d oneGoroutine) Schedule(run func()) { d <- run }
func (oneGoroutine) Throughput() int       { return 300 }

func (d oneGoroutine) run(ctx context.Context) {
	for {
		select {
		case run := <-d:
			run()
		case <-ctx.Done():
			return
		}
	}
}
