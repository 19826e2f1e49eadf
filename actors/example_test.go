package actors_test

import (
	"context"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// A name server beside a host's actor, which registers as a broker and then
// asks for a route, without blocking.
func Example() {
	system := actor.NewActorSystem()
	ns, err := actors.Spawn(system.Root, actors.Config{})
	if err != nil {
		panic(err)
	}
	defer ns.Stop(context.Background())

	answer := make(chan string)
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Request(ns.PID(), &messages.RegisterBroker{
				Cluster: "shop", Group: "broker-a", Addr: "127.0.0.1:10911",
				Topics: []messages.TopicConfig{
					{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
					{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
				},
			})
		case *messages.Registered:
			ctx.Request(ns.PID(), &messages.GetRoute{Topic: "orders"})
		case *messages.Route:
			answer <- fmt.Sprint(message.Queues[0].WriteQueues, " write queues at ", message.Groups[0].Members[0].Addr)
		case *messages.Error:
			answer <- message.Error()
		}
	}))
	fmt.Println(<-answer)
	// Output: 4 write queues at 127.0.0.1:10911
}

// An actor that reacts to an eviction.
func Example_eviction() {
	system := actor.NewActorSystem()
	ns, err := actors.Spawn(system.Root, actors.Config{})
	if err != nil {
		panic(err)
	}
	defer ns.Stop(context.Background())

	evicted := make(chan messages.Departure)
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Request(ns.PID(), &messages.Watch{Subject: messages.SubjectBrokers})
		case *messages.Event:
			if message.Kind == messages.EventState { // The watch has begun: add a broker that falls silent.
				ctx.Send(ns.PID(), &messages.RegisterBroker{
					Cluster: "shop", Group: "broker-a", Addr: "127.0.0.1:10911", Timeout: time.Millisecond,
					Topics: []messages.TopicConfig{
						{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
						{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
					},
				})
			}
			for _, departure := range message.Departed {
				evicted <- departure
			}
			ctx.Respond(message.Ack())
		}
	}))
	departure := <-evicted
	fmt.Println(departure.Broker.Addr, departure.Reason)
	// Output: 127.0.0.1:10911 timeout
}

func ExampleNameServer_Watch() {
	ctx := context.Background()
	ns, err := actors.Spawn(actor.NewActorSystem().Root, actors.Config{})
	if err != nil {
		panic(err)
	}
	defer ns.Stop(ctx)

	for event, err := range ns.Watch(ctx, &messages.Watch{Subject: messages.SubjectKV, Namespace: "features"}) {
		if err != nil {
			panic(err)
		}
		fmt.Println(event.Kind, event.Revision, event.Values)
		if event.Kind == messages.EventChange {
			break
		}
		if err := ns.PutKV(ctx, "features", "retries", "3"); err != nil {
			panic(err)
		}
	}
	// Output:
	// state 0 map[]
	// change 1 map[retries:3]
}
