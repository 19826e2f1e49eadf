package actors

import (
	"context"
	"errors"

	"github.com/huandu/go-clone"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// inProcess names, in the log, a caller that has no address.
const inProcess = "in-process"

// Query answers a request that only reads. It does so at once, on the calling
// goroutine, from the state that the owners have published, which includes every
// acknowledged change. Unlike the methods of the API, it does not limit how many
// long lists are built at a time.
func (ns *NameServer) Query(request messages.Request) messages.Reply {
	ref, declaration, refusal := ns.family.OwnerOf(request)
	switch {
	case declaration.Writes:
		return kit.Unhandled(request)
	case refusal != nil:
		return refusal
	}
	return ref.Read(request)
}

func (ns *NameServer) follow(ctx context.Context, f *messages.Follow) (messages.Reply, error) {
	session := ns.Connect(Peer{Addr: inProcess})
	defer session.Close()
	replies := make(chan messages.Reply, messages.WatchWindow+2) // Then EventLagged and ErrStopped.
	session.Submit(cloned(f.Watch), func(reply messages.Reply) { replies <- reply })
	for {
		reply, err := ns.receive(ctx, replies)
		if err != nil {
			return nil, err
		}
		event, _ := reply.(*messages.Event)
		ack := event.Ack()
		if !f.Yield(event) {
			return &messages.Done{}, nil
		}
		session.Submit(ack, nil)
	}
}

// ask is the [messages.API] of a NameServer.
func (ns *NameServer) ask(ctx context.Context, request messages.Request) (messages.Reply, error) {
	if f, ok := request.(*messages.Follow); ok && f != nil {
		return ns.follow(ctx, f)
	}
	ref, declaration, refusal := ns.family.OwnerOf(request)
	if refusal != nil {
		return nil, refusal
	}
	if !declaration.Writes {
		return ns.read(ctx, ref, request, declaration)
	}
	if ctx.Done() != nil {
		request = cloned(request) // The caller may give up, and reuse it, while it is queued.
	}
	return ns.await(ctx, func(respond func(messages.Reply)) {
		ref.Submit(&kit.Call{Request: request, Caller: inProcess, Respond: respond, Replies: &kit.Replies{}, AwaitsWrites: true}, declaration)
	})
}

func (ns *NameServer) read(ctx context.Context, ref *kit.Ref, request messages.Request, declaration messages.Declaration) (messages.Reply, error) {
	if err := ns.refuse(ctx); err != nil {
		return nil, err
	}
	reply, err := ref.InTurn(ctx, declaration.Long, func() messages.Reply { return ref.Read(request) })
	if err != nil {
		return nil, err
	}
	return resultOf(reply)
}

// await calls send, and waits for the one reply.
func (ns *NameServer) await(ctx context.Context, send func(respond func(messages.Reply))) (messages.Reply, error) {
	if err := ns.refuse(ctx); err != nil {
		return nil, err
	}
	replies := make(chan messages.Reply, 1)
	send(func(reply messages.Reply) { replies <- reply })
	return ns.receive(ctx, replies)
}

// tell waits for an owner to have dealt with a message that is no request.
func (ns *NameServer) tell(ctx context.Context, to messages.Owner, message func(kit.Errand) messages.Message) error {
	_, err := ns.await(ctx, func(respond func(messages.Reply)) {
		ns.family.Owner(to).Send(message(kit.Errand{Done: respond}))
	})
	return err
}

func (ns *NameServer) refuse(ctx context.Context) error {
	if ns.family.Stopping() {
		return ErrStopped
	}
	return ctx.Err()
}

func (ns *NameServer) receive(ctx context.Context, replies <-chan messages.Reply) (messages.Reply, error) {
	select {
	case reply := <-replies:
		return resultOf(reply)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-ns.Done():
		if len(replies) > 0 { // A write that was carried out must not be reported as refused.
			return resultOf(<-replies)
		}
		return nil, ErrStopped
	}
}

func resultOf(reply messages.Reply) (messages.Reply, error) {
	switch err, failed := reply.(*messages.Error); {
	case !failed:
		return reply, nil
	case errors.Is(err, ErrStopped):
		return nil, ErrStopped // Itself, for callers that compare with ==.
	default:
		return nil, err
	}
}

// cloned returns a request that shares no memory with the caller's.
func cloned(request messages.Request) messages.Request {
	request, _ = clone.Clone(request).(messages.Request) // A clone has its original's type.
	return request
}
