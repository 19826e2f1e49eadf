package designs

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Mailbox has namesrv's rules inside one actor, which answers reads as well as writes.
type Mailbox struct {
	root *actor.RootContext
	pid  *actor.PID
	rules
}

// NewMailbox returns a Store that works until ctx ends.
func NewMailbox(ctx context.Context, root *actor.RootContext, settings *messages.Settings) *Mailbox {
	dispatcher := make(oneGoroutine, 1)
	go dispatcher.run(ctx)
	runJob := func(ctx actor.Context) {
		if job, ok := ctx.Message().(func()); ok {
			job()
		}
	}
	pid := root.Spawn(actor.PropsFromFunc(runJob, actor.WithDispatcher(dispatcher)))
	return &Mailbox{rules: rules{settings: settings}, root: root, pid: pid}
}

// ask runs job in the actor, and waits for its result.
func ask[R any](m *Mailbox, job func() R) R {
	replies := make(chan R, 1)
	m.root.Send(m.pid, func() { replies <- job() })
	return <-replies
}

// Lookup sends one message and waits for the answer, as Query and Apply do. The caller does
// nothing meanwhile, so the actor can safely ask it whether it has the route in its cache.
func (m *Mailbox) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	return ask(m, func() error { return m.lookUp(&m.tables.View, request, out, isKnown) })
}

// LookupAll sends one message for any number of routes.
func (m *Mailbox) LookupAll(requests []messages.GetRoute, out []messages.Route) error {
	return ask(m, func() (err error) {
		for i := 0; i < len(requests) && err == nil; i++ {
			err = m.lookUp(&m.tables.View, requests[i], &out[i], nil)
		}
		return err
	})
}

// Query answers any other read.
func (m *Mailbox) Query(request messages.Request) messages.Reply {
	return ask(m, func() messages.Reply { return m.query(&m.tables.View, request) })
}

// Apply carries out a write.
func (m *Mailbox) Apply(request messages.Request, from routing.Channel) messages.Reply {
	return ask(m, func() messages.Reply { return m.apply(request, from) })
}

// Disconnect removes a connection's brokers. It waits for that, so that the next removal
// stays out of the mailbox until then.
func (m *Mailbox) Disconnect(from routing.Channel) {
	ask(m, func() struct{} {
		m.disconnect(from)
		return struct{}{}
	})
}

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
