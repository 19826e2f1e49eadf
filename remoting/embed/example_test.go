package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

func Example() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: retries is 3
}

func run(ctx context.Context) error {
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

	// The host calls the server directly, and everyone else dials server.Addr.
	if err := server.NameServer.PutKV(ctx, "features", "retries", "3"); err != nil {
		return err
	}
	c, err := client.New(server.Addr, client.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	retries, err := c.GetKV(ctx, "features", "retries")
	fmt.Println("retries is", retries)
	return err
}
