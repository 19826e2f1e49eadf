package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// One server in memory. The host calls it directly, and a client reaches it over TCP.
func Example() {
	if err := runServer(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: orders has 4 write queues at 127.0.0.1:10911
}

func runServer(ctx context.Context) error {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0 // 0 picks a free port.
	server, err := embed.Start(embed.Config{Settings: settings})
	if err != nil {
		return err
	}
	defer server.Close()
	select {
	case <-server.Ready():
	case err := <-server.Err():
		return err
	}

	const readWrite = messages.PermRead | messages.PermWrite
	_, err = server.NameServer.RegisterBroker(ctx, &messages.RegisterBroker{
		Cluster: "shop", Group: "broker-a", Addr: "127.0.0.1:10911",
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: readWrite},
			{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: readWrite},
		},
	})
	if err != nil {
		return err
	}

	c, err := client.New(server.Addr, client.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	route, err := c.GetRoute(ctx, "orders")
	if err != nil {
		return err
	}
	fmt.Println("orders has", route.Queues[0].WriteQueues, "write queues at", route.Groups[0].Members[0].Addr)
	return nil
}
