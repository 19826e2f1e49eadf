package embed_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

// Three servers that act as one. What is written to one reaches the others, and writes go on
// after one has stopped.
func Example_replicas() {
	if err := runReplicas(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// the second server has retries=3
	// the third server has retries=5
}

func runReplicas(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "namesrv")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	var peers []string
	for _, port := range ports {
		peers = append(peers, fmt.Sprintf("127.0.0.1:%d", port))
	}

	// Start all before waiting for any, since the Raft group forms only once every peer answers.
	var servers []*embed.Server
	for _, port := range ports {
		settings := messages.DefaultSettings()
		settings.BindAddress, settings.ListenPort = "127.0.0.1", port
		settings.HTTPAddress = "off"
		settings.Peers = strings.Join(peers, ";")
		settings.ReplicateKV = true
		settings.KVConfigPath = filepath.Join(dir, strconv.Itoa(port), "kvConfig.json")
		server, err := embed.Start(embed.Config{Settings: settings})
		if err != nil {
			return err
		}
		defer server.Close()
		servers = append(servers, server)
	}
	for _, server := range servers {
		select {
		case <-server.Ready():
		case err := <-server.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	first, second, third := servers[0], servers[1], servers[2]

	if err := first.NameServer.PutKV(ctx, "features", "retries", "3"); err != nil {
		return err
	}
	if err := awaitRetries(ctx, second, "3"); err != nil {
		return err
	}
	fmt.Println("the second server has retries=3")

	// Two of three are a majority, so writes go on.
	first.Close()
	if err := second.NameServer.PutKV(ctx, "features", "retries", "5"); err != nil {
		return err
	}
	if err := awaitRetries(ctx, third, "5"); err != nil {
		return err
	}
	fmt.Println("the third server has retries=5")
	return nil
}

// awaitRetries uses a watch, because a server can be a moment behind a write to another.
func awaitRetries(ctx context.Context, server *embed.Server, want string) error {
	watch := &messages.Watch{Subject: messages.SubjectKV, Namespace: "features"}
	for event, err := range server.NameServer.Watch(ctx, watch) {
		if err != nil {
			return err
		}
		if event.Values["retries"] == want {
			break
		}
	}
	return nil
}

// freePorts is needed because each server must know the others' ports before they start.
func freePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // All stay open until the end, so that the ports differ.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
