package actors

import (
	"context"

	"github.com/huandu/go-clone"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// inProcess names, in the log, a caller that has no address.
const inProcess = "in-process"

// Query answers a request that only reads. It does so at once, on the calling goroutine,
// from the state that the owners have published, which includes every acknowledged change.
// Unlike the methods of the API, it does not limit how many long lists are built at a time.
func (ns *NameServer) Query(request messages.Request) messages.Reply {
	owner, declaration, refusal := ns.family.OwnerOf(request)
	switch {
	case declaration.Writes:
		return kit.Unhandled(request)
	case refusal != nil:
		return refusal
	}
	return owner.Read(request)
}

// ask is the [messages.API] of a NameServer.
func (ns *NameServer) ask(ctx context.Context, request messages.Request) (messages.Reply, error) {
	if f, ok := request.(*messages.Follow); ok && f != nil {
		return ns.follow(ctx, f)
	}
	owner, declaration, refusal := ns.family.OwnerOf(request)
	if refusal != nil {
		return nil, refusal
	}
	ns.awaitPeers(ctx, request)
	if ns.family.Stopping() {
		return nil, ErrStopped
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !declaration.Writes {
		reply, err := owner.InTurn(ctx, declaration.Long, func() messages.Reply { return owner.Read(request) })
		if err != nil {
			return nil, err
		}
		return kit.ResultOf(reply)
	}
	if ctx.Done() != nil {
		request = cloned(request) // The caller may give up, and reuse it, while it is queued.
	}
	replies := make(chan messages.Reply, 1)
	owner.Submit(&kit.Call{
		Request: request, Caller: inProcess, Replies: &kit.Replies{}, AwaitsWrites: true,
		Respond: func(reply messages.Reply) { replies <- reply },
	}, declaration)
	return kit.Await(ctx, replies, ns.family.Context().Done())
}

// awaitPeers holds a call back while peers are giving the server their routes and KV, as a
// port holds its clients back. That takes 3 s at most.
func (ns *NameServer) awaitPeers(ctx context.Context, request messages.Request) {
	hooks := ns.peers.Load()
	if _, isStatus := request.(*messages.GetStatus); hooks == nil || isStatus {
		return
	}
	select {
	case <-hooks.Filled:
	case <-ctx.Done():
	}
}

func (ns *NameServer) follow(ctx context.Context, f *messages.Follow) (messages.Reply, error) {
	session := ns.Connect(Peer{Addr: inProcess})
	defer session.Close()
	subscription := kit.Subscribe(cloned(f.Watch), session.Submit, ns.family.Context().Done())
	for {
		reply, err := subscription.Next(ctx)
		if err != nil {
			return nil, err
		}
		if event, ok := reply.(*messages.Event); ok && !subscription.Yield(event, f.Yield) {
			return &messages.Done{}, nil
		}
	}
}

// cloned returns a request that shares no memory with the caller's.
func cloned[R messages.Request](request R) R {
	request, _ = clone.Clone(request).(R) // A clone has its original's type.
	return request
}
