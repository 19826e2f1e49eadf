package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

func ExampleClient() {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0
	server, err := embed.Start(embed.Config{Settings: settings}) // It stands in for your name servers.
	if err != nil {
		panic(err)
	}
	defer server.Close()
	ctx := context.Background()

	c, err := client.New(server.Addr, client.Config{}) // For several servers, give "a:9876;b:9876".
	if err != nil {
		panic(err)
	}
	defer c.Close()

	if err := c.PutKV(ctx, "features", "retries", "3"); err != nil {
		panic(err)
	}
	retries, err := c.GetKV(ctx, "features", "retries")
	if err != nil {
		panic(err)
	}
	fmt.Println("retries is", retries)

	_, err = c.GetRoute(ctx, "orders")
	if errors.Is(err, messages.ErrNoTopic) {
		fmt.Println("no broker has orders")
	}
	// Output:
	// retries is 3
	// no broker has orders
}

func ExampleRouteCache() {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0
	server, err := embed.Start(embed.Config{Settings: settings}) // It stands in for your name servers.
	if err != nil {
		panic(err)
	}
	defer server.Close()
	ctx := context.Background()
	broker, err := client.Register(ctx, server.Addr, client.Config{}, &messages.RegisterBroker{
		Cluster: "east", Group: "broker-a", Addr: "127.0.0.1:10911",
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
		},
	})
	if err != nil {
		panic(err)
	}
	defer broker.Close()

	routes, err := client.NewRouteCache(server.Addr, client.CacheConfig{})
	if err != nil {
		panic(err)
	}
	defer routes.Close()

	route, err := routes.GetRoute(ctx, "orders") // Only the first call for a topic waits for a server.
	if err != nil {
		panic(err)
	}
	fmt.Println("orders has", route.Queues[0].WriteQueues, "queues at", route.Groups[0].Members[0].Addr)

	server.Close()
	route, err = routes.GetRoute(ctx, "orders")
	if err != nil {
		panic(err)
	}
	fmt.Println("without a server, it is still at", route.Groups[0].Members[0].Addr)
	// Output:
	// orders has 4 queues at 127.0.0.1:10911
	// without a server, it is still at 127.0.0.1:10911
}

func ExampleRegister() {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0
	server, err := embed.Start(embed.Config{Settings: settings}) // It stands in for your name servers.
	if err != nil {
		panic(err)
	}
	defer server.Close()
	ctx := context.Background()

	broker := &messages.RegisterBroker{
		Cluster: "east", Group: "broker-a", Addr: "127.0.0.1:10911",
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
		},
	}
	registration, err := client.Register(ctx, server.Addr, client.Config{}, broker)
	if err != nil { // No server has taken the broker.
		panic(err)
	}
	defer registration.Close()

	broker.Topics[0].ReadQueues, broker.Topics[0].WriteQueues = 8, 8
	if err := registration.Update(ctx, broker); err != nil {
		panic(err)
	}
	route, err := server.NameServer.GetRoute(ctx, "orders")
	if err != nil {
		panic(err)
	}
	fmt.Println("orders has", route.Queues[0].WriteQueues, "queues")

	// Err names each server that lacks the broker now, and any other broker that claims its id.
	fmt.Println("problems:", registration.Err())
	// Output:
	// orders has 8 queues
	// problems: <nil>
}
