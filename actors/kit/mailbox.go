package kit

import (
	"maps"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// supervisorMailbox sees the host's orders before protoactor does, and turns them into
// ours. protoactor's own restart would stop every member, with its timers and its watches,
// and its own stop would drop the calls that they have not answered yet.
type supervisorMailbox struct {
	actor.Mailbox
	actor.MessageInvoker
	family *Family
}

func newSupervisorMailbox(f *Family) *supervisorMailbox {
	m := &supervisorMailbox{Mailbox: actor.Unbounded()(), family: f}
	// protoactor registers the handlers only after it has made the actor's name known, and
	// a message in between would crash the process.
	m.Mailbox.RegisterHandlers(m, newParkedDispatcher(f, f.started))
	return m
}

func (m *supervisorMailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.MessageInvoker = invoker
}

func (m *supervisorMailbox) Start() { close(m.family.started) }

func (m *supervisorMailbox) PostSystemMessage(message any) {
	_, isRestart := message.(*actor.Restart)
	_, isStop := message.(*actor.Stop)
	switch {
	case isRestart:
		m.PostUserMessage(&Restarted{})
	case isStop && !m.family.hasFinishedCalls():
		m.family.BeginStop()
	default:
		m.Mailbox.PostSystemMessage(message)
		return
	}
	// If the order follows a failure of the Supervisor, protoactor has suspended the mailbox.
	m.Mailbox.PostSystemMessage(&actor.ResumeMailbox{})
}

func (m *supervisorMailbox) PostUserMessage(message any) {
	envelope := actor.WrapEnvelope(message) // On a bare nil, the mailbox would spin.
	switch envelope.Message.(type) {
	case *actor.Started, *actor.Restarting, *actor.Stopping, *actor.Stopped:
		// Our own come another way. These are those of a parent that forwards everything.
	default:
		m.Mailbox.PostUserMessage(envelope)
	}
}

// InvokeUserMessage refuses the requests that protoactor would drop, since they were in
// the mailbox when the Supervisor stopped.
func (m *supervisorMailbox) InvokeUserMessage(message any) {
	if m.family.Context().Err() == nil {
		m.MessageInvoker.InvokeUserMessage(message)
		return
	}
	envelope := actor.WrapEnvelope(message)
	_, isRequest := envelope.Message.(messages.Request)
	_, isAck := envelope.Message.(*messages.Ack)
	if isRequest && !isAck {
		m.family.ReplyTo(envelope.Sender, envelope.Header)(StoppedReply())
	}
}

// ReplyTo returns the function that answers one of the host's actors, if there is one. Its
// messages come from the Supervisor, and each has its own copy of header.
func (f *Family) ReplyTo(to *actor.PID, header actor.ReadonlyMessageHeader) func(messages.Reply) {
	if to == nil {
		return func(messages.Reply) {}
	}
	var kept map[string]string
	if header != nil && header.Length() > 0 {
		kept = header.ToMap()
	}
	return func(reply messages.Reply) {
		f.Send(to, &actor.MessageEnvelope{Header: maps.Clone(kept), Message: reply, Sender: f.Supervisor().pid})
	}
}
