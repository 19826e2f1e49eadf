package kit

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Replies builds one caller's replies from one owner, one at a time and in
// order, so that a caller can tell which reply answers which request. It has a
// goroutine only while it has work. The zero value is ready to use.
type Replies struct {
	withOwner atomic.Int64 // It counts the calls that the owner has yet to deal with.
	waiting   atomic.Int64 // It counts the replies in the mailbox.
	unsent    atomic.Int64 // It counts both, and the calls on their way between the two.
	open      sync.Once
	mailbox   actor.Mailbox // No actor is behind it, so nothing needs stopping.
}

type pendingReply struct {
	call *Call
	work Work
}

func (q *Replies) isIdle() bool { return q.waiting.Load() == 0 }

func (q *Replies) add(c *Call, work Work) {
	q.open.Do(func() {
		q.mailbox = actor.Unbounded()()
		q.mailbox.RegisterHandlers(replier{}, actor.NewDefaultDispatcher(throughput))
	})
	q.waiting.Add(1)
	q.mailbox.PostUserMessage(&pendingReply{c, work})
}

// replier is the actor.MessageInvoker of a Replies' mailbox.
type replier struct{}

func (replier) InvokeUserMessage(message any) {
	p, _ := message.(*pendingReply) // Nothing else is posted.
	defer p.call.finish()
	defer p.call.Replies.waiting.Add(-1)
	var reply messages.Reply = PanicReply()
	p.call.recoverAround(func() { reply = p.work() })
	p.call.respond(reply)
}

func (replier) InvokeSystemMessage(any)  {}
func (replier) EscalateFailure(_, _ any) {}
