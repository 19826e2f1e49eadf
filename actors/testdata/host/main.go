// Command host embeds a name server, serves it over TCP, and asks it for a route.
package main

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func main() {
	ctx := context.Background()
	ns := must(actors.Spawn(actor.NewActorSystem().Root, actors.Config{}))
	server := must(remoting.Serve(must(net.Listen("tcp", "127.0.0.1:0")), ns, nil))
	must(ns.RegisterBroker(ctx, &messages.RegisterBroker{
		Cluster: "c", Group: "a", Addr: "127.0.0.1:10911", Topics: []messages.TopicConfig{{Name: "orders"}, {Name: "payments"}},
	}))
	route := must(must(client.New(server.Addr().String(), client.Config{})).GetRoute(ctx, "orders"))
	fmt.Println("orders is at", route.Groups[0].Members[0].Addr)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
