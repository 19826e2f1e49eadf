//go:build !race

package gateway_test

import (
	"context"
	"fmt"
	"log"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

// Plain Go code calls a gateway that has a port of its own. Both sides run here, and share only an address.
func Example() {
	ctx := context.Background()

	// This is the server's process. `namesrv --gatewayAddress` does the same.
	ns := must(actors.Spawn(actor.NewActorSystem().Root, actors.Config{}))
	defer ns.Stop(ctx)
	g := must(gateway.Listen("127.0.0.1:0", ns, nil))
	defer g.Close()

	// This is the caller's process. The gateway dials this remote to reply.
	system := actor.NewActorSystem()
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0))
	endpoint.Start()
	defer endpoint.Shutdown(false)

	api := gateway.Dial(system, g.Addr())
	if err := api.PutKV(ctx, "features", "retries", "3"); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("retries is", must(api.GetKV(ctx, "features", "retries")))
	// Output: retries is 3
}

// An actor of another system registers a broker, through a gateway on the host's own remote.
func ExampleProps() {
	host := actor.NewActorSystem()
	hostEndpoint := remote.NewRemote(host, remote.Configure("127.0.0.1", 0, gateway.CloseFailedDials()))
	hostEndpoint.Start()
	defer hostEndpoint.Shutdown(false)
	ns := must(actors.Spawn(host.Root, actors.Config{}))
	defer ns.Stop(context.Background())
	must(host.Root.SpawnNamed(gateway.Props(ns, nil), "namesrv"))

	system := actor.NewActorSystem()
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0, gateway.CloseFailedDials()))
	endpoint.Start()
	defer endpoint.Shutdown(false)

	// The broker leaves the routes when this actor stops, or sends no Heartbeat for its Timeout.
	server, result := gateway.PID(host.Address()), make(chan string, 3)
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Watch(server)
			ctx.Request(server, must(gateway.Encode(&messages.RegisterBroker{
				Cluster: "c", Group: "broker-a", Addr: "127.0.0.1:10911",
				Topics: []messages.TopicConfig{
					{Name: "orders", ReadQueues: 8, WriteQueues: 8, Perm: 6},
					{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: 6},
				},
			})))
		case *wrapperspb.BytesValue:
			switch reply := must(gateway.Decode(message)).(type) {
			case *messages.Registered:
				ctx.Request(server, must(gateway.Encode(&messages.GetRoute{Topic: "orders"})))
			case *messages.Route:
				result <- fmt.Sprint("orders has ", reply.Queues[0].WriteQueues, " queues on ", reply.Queues[0].Group)
			case *messages.Error:
				result <- "refused: " + reply.Error()
			}
		case *actor.Terminated, *actor.DeadLetterResponse:
			// To recover, call gateway.Dial now and then until it answers, and then start again.
			result <- "the gateway is lost, and the broker with it"
		}
	}))
	fmt.Println(<-result)
	// Output: orders has 8 queues on broker-a
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
