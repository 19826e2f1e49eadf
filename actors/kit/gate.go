package kit

import (
	"maps"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// gate is the head's mailbox, where the host's orders are turned into ours.
// protoactor's own restart would stop every member, with its timers and its
// watches, and its own stop would drop what they have not answered yet.
type gate struct {
	actor.Mailbox
	actor.MessageInvoker
	family *Family
	head   Head
}

func newGate(f *Family, head Head) *gate {
	g := &gate{Mailbox: actor.Unbounded()(), family: f, head: head}
	// The head's name is known before protoactor does this, and a message in
	// between would crash the process.
	g.Mailbox.RegisterHandlers(g, newParkedDispatcher(f))
	return g
}

func (g *gate) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	g.MessageInvoker = invoker
}

func (g *gate) Start() { close(g.family.started) }

func (g *gate) PostSystemMessage(message any) {
	_, isRestart := message.(*actor.Restart)
	_, isStop := message.(*actor.Stop)
	switch {
	case isRestart:
		g.PostUserMessage(&Restarted{})
	case isStop && !g.family.isDrained():
		g.family.BeginStop()
	default:
		g.Mailbox.PostSystemMessage(message)
		return
	}
	g.Mailbox.PostSystemMessage(&actor.ResumeMailbox{}) // A failure of its own has suspended it.
}

func (g *gate) PostUserMessage(message any) {
	envelope := actor.WrapEnvelope(message) // On a bare nil, the mailbox would spin.
	switch message := envelope.Message.(type) {
	case *actor.Started, *actor.Restarting, *actor.Stopping, *actor.Stopped:
		return // Ours come another way. These are a parent's, which forwards everything.
	case *messages.Ack:
		if message != nil {
			g.head.Divert(message)
			return
		}
	}
	g.Mailbox.PostUserMessage(envelope)
}

// InvokeUserMessage answers the requests that protoactor would drop, since they
// were in the mailbox when the head stopped.
func (g *gate) InvokeUserMessage(message any) {
	select {
	case <-g.family.done:
		envelope := actor.WrapEnvelope(message)
		if _, isRequest := envelope.Message.(messages.Request); isRequest {
			g.family.ReplyTo(envelope.Sender, envelope.Header)(StoppedReply())
		}
	default:
		g.MessageInvoker.InvokeUserMessage(message)
	}
}

// ReplyTo returns the function that answers one of the host's actors, if there is
// one. Its messages come from the head, and each has its own copy of header.
func (f *Family) ReplyTo(to *actor.PID, header actor.ReadonlyMessageHeader) func(messages.Reply) {
	if to == nil {
		return func(messages.Reply) {}
	}
	var kept map[string]string
	if header != nil && header.Length() > 0 {
		kept = header.ToMap()
	}
	return func(reply messages.Reply) {
		f.Send(to, &actor.MessageEnvelope{Header: maps.Clone(kept), Message: reply, Sender: f.members[0].pid})
	}
}
