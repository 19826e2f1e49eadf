package kit

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// Replies builds one caller's replies from one owner, one at a time and in
// order, so that a caller can tell which reply answers which request. It has a
// goroutine only while it has work. The zero value is ready to use.
type Replies struct {
	withOwner atomic.Int64 // Calls that the owner has yet to deal with.
	waiting   atomic.Int64 // Replies in the mailbox.
	unsent    atomic.Int64 // Both, and those on their way between the two.
	open      sync.Once
	mailbox   actor.Mailbox // With no actor behind it, so nothing needs stopping.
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
	reply := PanicReply()
	p.call.contain(func() { reply = p.work() })
	p.call.contain(func() { p.call.Respond(reply) })
}

func (replier) InvokeSystemMessage(any)  {}
func (replier) EscalateFailure(_, _ any) {}
