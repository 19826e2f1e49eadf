package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// A watch keeps the host's own table of routes current, while a broker leaves.
func Example_watch() {
	if err := runWatch(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// state: map[orders:[broker-a] payments:[broker-a]]
	// change: map[]
}

func runWatch(ctx context.Context) error {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0 // 0 picks a free port.
	server, err := embed.Start(embed.Config{Settings: settings})
	if err != nil {
		return err
	}
	defer server.Close()

	const readWrite = messages.PermRead | messages.PermWrite
	broker, err := client.Register(ctx, server.Addr, client.Config{}, &messages.RegisterBroker{
		Cluster: "shop", Group: "broker-a", Addr: "127.0.0.1:10911",
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: readWrite},
			{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: readWrite},
		},
	})
	if err != nil {
		return err
	}
	defer broker.Close()

	groups := groupsByTopic{}
	for event, err := range server.NameServer.Watch(ctx, &messages.Watch{Subject: messages.SubjectTopics}) {
		if err != nil {
			return err
		}
		groups.apply(event)
		fmt.Printf("%s: %v\n", event.Kind, groups)
		if len(groups) == 0 {
			break // Leaving the loop ends the watch.
		}
		broker.Close() // This causes the next event.
	}
	return nil
}

type groupsByTopic map[string][]string

// apply needs no case for EventLagged, which is empty and is followed by an EventState.
func (g groupsByTopic) apply(event *messages.Event) {
	if event.Kind == messages.EventState {
		clear(g)
	}
	for _, topic := range event.RemovedTopics {
		delete(g, topic)
	}
	for _, shared := range event.Routes {
		var names []string
		for _, group := range shared.Route.Groups {
			names = append(names, group.Name)
		}
		for _, topic := range shared.Topics {
			g[topic] = names
		}
	}
}
