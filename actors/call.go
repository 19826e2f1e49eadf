package actors

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// call is a request on its way to its owner, with the way back.
type call struct {
	internal
	request messages.Request // Nil asks only whether the actor is alive.
	session *session         // Nil if the caller has no life that we can follow.
	caller  string           // For the log.
	// respond must not block. It stands in for a future, whose reply can race
	// its timeout.
	respond  func(messages.Reply)
	answered atomic.Bool
}

// answer responds, unless that has been done.
func (c *call) answer(reply messages.Reply) {
	if !c.answered.Swap(true) {
		c.respond(reply)
	}
}

func (c *call) channel() routing.Channel {
	if c.session == nil {
		return socketless
	}
	return c.session.id
}

func (c *call) callerField() zap.Field { return zap.String("caller", c.caller) }

// kind sorts requests by who handles them, and how.
type kind int

const (
	unknown kind = iota
	brokerWrite
	routeWrite
	routeRead
	kvWrite
	kvRead
	settingsRequest
	watchRequest
)

func kindOf(request messages.Request) kind {
	switch request.(type) {
	case *messages.RegisterBroker, *messages.UnregisterBroker, *messages.Heartbeat, *messages.QueryDataVersion:
		return brokerWrite
	case *messages.RegisterTopic, *messages.DeleteTopic, *messages.WipeWritePerm, *messages.AddWritePerm:
		return routeWrite
	case *messages.GetRoute, *messages.GetClusters, *messages.GetMembers, *messages.ListTopics:
		return routeRead
	case *messages.PutKV, *messages.DeleteKV:
		return kvWrite
	case *messages.GetKV, *messages.ListKV, *messages.ListNamespaces:
		return kvRead
	case *messages.GetSettings, *messages.UpdateSettings:
		return settingsRequest
	case *messages.Watch, *messages.Unwatch, *messages.Ack:
		return watchRequest
	}
	return unknown
}

// owner returns the actor that answers a kind of request, or nil.
func (c *core) owner(k kind) *actor.PID {
	switch k {
	case brokerWrite, routeWrite, routeRead:
		return c.routeActor
	case kvWrite, kvRead:
		return c.kvActor
	case settingsRequest:
		return c.settingsActor
	case watchRequest:
		return c.watchActor
	case unknown:
	}
	return nil
}

func notARequest(message any) *messages.Error {
	return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request; send a pointer to one of the requests in package messages", message))
}

// ask is the [messages.API] of a NameServer.
func (c *core) ask(ctx context.Context, request messages.Request) (messages.Reply, error) {
	owner := c.owner(kindOf(request))
	if owner == nil {
		return nil, notARequest(request)
	}
	if ctx.Done() != nil {
		request = cloned(request) // The caller may give up, and reuse it, while it is queued.
	}
	return c.await(ctx, owner, request)
}

func (c *core) await(ctx context.Context, pid *actor.PID, request messages.Request) (messages.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.stopping.Load() {
		return nil, ErrStopped
	}
	replies := make(chan messages.Reply, 1)
	c.send(pid, &call{request: request, caller: "in-process", respond: func(reply messages.Reply) { replies <- reply }})
	return c.receive(ctx, replies)
}

func (c *core) receive(ctx context.Context, replies <-chan messages.Reply) (messages.Reply, error) {
	select {
	case reply := <-replies:
		if err, failed := reply.(*messages.Error); failed {
			return nil, err
		}
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.done:
		return nil, ErrStopped
	}
}
