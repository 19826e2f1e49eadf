// Package demo runs the namesrv command with simulated brokers that come and go, so that the
// console and the admin commands have something to show.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const (
	heartbeatInterval = 3 * time.Second
	brokerTimeout     = 10 * time.Second
	maxServers        = 9
)

// Command is `bench demo`.
func Command(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("demo", flag.ExitOnError)
	binary := flags.String("namesrv", "bin/namesrv", "our server")
	length := flags.Duration("for", time.Hour, "how long to run")
	console := flags.String("http", "127.0.0.1:19876", "the console's address; a free port is taken if this one is not")
	count := flags.Int("servers", 1, "how many servers; several are peers, and replicate KV")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *count < 1 || *count > maxServers {
		return fmt.Errorf("-servers must be from 1 to %d", maxServers)
	}
	ctx, cancel := context.WithTimeout(ctx, *length)
	defer cancel()

	free, err := servers.FreeAddresses(ctx, 1+*count)
	if err != nil {
		return err
	}
	if !canListen(ctx, *console) {
		*console = free[0]
	}
	addresses := free[1:]
	group, err := servers.StartGroup(ctx, addresses, func(i int) *servers.Program {
		flags := []string{"--supportActingMaster"}
		if *count > 1 {
			flags = append(flags, servers.PeerFlags(addresses)...)
		}
		if i == 0 {
			flags = append(flags, "--httpAddress", *console)
		}
		return servers.OurProgram(*binary, flags...)
	})
	if err != nil {
		return err
	}
	defer group.Stop()

	list := strings.Join(addresses, ";")
	fmt.Printf("The console is at http://%s\nTry also: %s brokers -n '%s'\n", *console, *binary, list)
	if *count > 1 {
		fmt.Printf("And:      %s peers -n '%s'\nSome brokers reach only one server.\n", *binary, list)
	}
	fmt.Println("Ctrl-C stops the demo.")
	if err := simulate(ctx, list); ctx.Err() == nil { // Once the demo is over, every request fails.
		return err
	}
	return nil
}

func canListen(ctx context.Context, addr string) bool {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	return err == nil && listener.Close() == nil
}

// simulate stores a few keys, and runs the brokers until ctx ends. The addr may list several servers.
func simulate(ctx context.Context, addr string) error {
	fleet, ctx := errgroup.WithContext(ctx)
	fleet.Go(func() error {
		admin, err := client.New(addr, client.Config{})
		if err != nil {
			return err
		}
		defer admin.Close()
		return errors.Join(
			admin.PutKV(ctx, messages.OrderNamespace, "orders-created", "shop-a:8;shop-b:8"),
			admin.PutKV(ctx, messages.OrderNamespace, "payments-settled", "shop-a:4;shop-c:4"),
			admin.PutKV(ctx, "features", "checkout.retries", "3"))
	})
	for i, broker := range newBrokers() {
		fleet.Go(func() error {
			random := rand.New(rand.NewPCG(uint64(i), 6))
			for ctx.Err() == nil {
				if err := runBroker(ctx, addr, broker, random); err != nil {
					return err
				}
				load.Sleep(ctx, time.Duration(3+random.IntN(8))*time.Second)
			}
			return nil
		})
	}
	return fleet.Wait()
}

func newBrokers() (brokers []*messages.RegisterBroker) {
	for g, group := range []struct {
		cluster, name string
		subjects      []string
	}{
		{"shop", "shop-a", []string{"orders", "payments", "carts"}},
		{"shop", "shop-b", []string{"orders", "carts", "stock"}},
		{"shop", "shop-c", []string{"payments", "stock", "carts"}},
		{"telemetry", "telemetry-a", []string{"sessions", "traces"}},
	} {
		var topics []messages.TopicConfig
		for _, subject := range group.subjects {
			for _, verb := range []string{"created", "updated", "settled", "expired"} {
				name := subject + "-" + verb
				topics = append(topics, messages.TopicConfig{Name: name, ReadQueues: 8, WriteQueues: 8, Perm: 6})
			}
		}
		for id := range 2 {
			brokers = append(brokers, &messages.RegisterBroker{
				Cluster: group.cluster, Group: group.name, ID: int64(id), Addr: load.BrokerAddr(g, id),
				Timeout: brokerTimeout, ActingMaster: messages.ActingMasterOn, Topics: topics,
			})
		}
	}
	return brokers
}

// runBroker keeps a broker registered for a while. Then the broker shuts down, freezes or crashes.
func runBroker(ctx context.Context, addr string, broker *messages.RegisterBroker, random *rand.Rand) error {
	const shutsDown, freezes = 0, 1
	heartbeats, ending := 2+random.IntN(25), random.IntN(3)
	if ending == shutsDown {
		registration, err := client.Register(ctx, addr, client.Config{}, broker)
		if err != nil {
			return err
		}
		defer registration.Close()
		load.Sleep(ctx, time.Duration(heartbeats)*heartbeatInterval)
		return nil
	}

	// A Registration always unregisters, so a broker that fails uses a Client. That reaches only one server.
	c, err := client.New(addr, client.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	for range heartbeats {
		if _, err := c.RegisterBroker(ctx, broker); err != nil {
			return err
		}
		load.Sleep(ctx, heartbeatInterval)
	}
	if ending == freezes {
		load.Sleep(ctx, brokerTimeout)
	}
	return nil
}
