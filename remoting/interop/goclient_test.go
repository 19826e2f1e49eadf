//go:build interop

package interop

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func TestTheGoHelpersWorkWithJavasServer(t *testing.T) {
	for _, line := range []string{"5", "4"} {
		t.Run(line, func(t *testing.T) {
			java, config := release(t, line).startNameServer(), client.Config{Timeout: patience}
			broker := &messages.RegisterBroker{
				Cluster: "c", Group: "a", Addr: "127.0.0.1:1", HAAddr: "127.0.0.1:2",
				Topics: []messages.TopicConfig{{Name: "t", ReadQueues: 4, Perm: 6}},
			}
			registration, err := client.Register(t.Context(), java.addr, config, broker)
			must(t, err)
			defer registration.Close()
			cache, err := client.NewRouteCache(java.addr, client.CacheConfig{
				Config: config, PollInterval: 50 * time.Millisecond,
			})
			must(t, err)
			defer cache.Close()
			awaitQueues := func(want int32) {
				t.Helper()
				eventually(t, "the cached route", func() bool {
					route, err := cache.GetRoute(t.Context(), "t")
					return err == nil && route.Queues[0].ReadQueues == want
				})
			}
			awaitQueues(4)
			broker.Topics[0].ReadQueues = 8
			must(t, registration.Update(t.Context(), broker))
			awaitQueues(8)

			java.stop(syscall.SIGKILL)
			java.boot(t)
			java.awaitMembers("t", 1)
			registration.Close()
			java.awaitMembers("t", 0)

			impatient, err := client.New(java.addr+";"+startOurs(t).addr, client.Config{})
			must(t, err)
			defer impatient.Close()
			for _, err := range impatient.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers}) {
				must(t, err)
				break
			}
		})
	}
}

func TestTheGoHelpersNoticeAColdServerAndARivalOnJavas(t *testing.T) {
	for _, line := range []string{"5", "4"} {
		t.Run(line, func(t *testing.T) {
			java, config := release(t, line).startNameServer(), client.Config{Timeout: patience}
			register := func(addr string) *client.Registration {
				registration, err := client.Register(t.Context(), java.addr, config, &messages.RegisterBroker{
					Cluster: "c", Group: "a", Addr: addr, HAAddr: "127.0.0.1:3", Timeout: 1500 * time.Millisecond,
					Topics: []messages.TopicConfig{{Name: "t", ReadQueues: 4, Perm: 6}},
				})
				must(t, err)
				t.Cleanup(registration.Close)
				return registration
			}
			older, newer := register("127.0.0.1:1"), register("127.0.0.1:2")
			eventually(t, "a conflict", func() bool { return errors.Is(older.Err(), client.ErrConflict) })
			contains(t, older.Err().Error(), "127.0.0.1:2")
			older.Close()
			must(t, newer.Err())

			cache, err := client.NewRouteCache(java.addr, client.CacheConfig{
				Config: config, PollInterval: 50 * time.Millisecond, WarmUp: 10 * time.Second,
			})
			must(t, err)
			defer cache.Close()
			route, err := cache.GetRoute(t.Context(), "t")
			must(t, err)
			contains(t, route.Groups[0].Members[0].Addr, "127.0.0.1:2")

			java.stop(syscall.SIGKILL)
			killed := time.Now()
			newer.Close()
			java.boot(t)
			eventually(t, "the end of the route", func() bool {
				_, err := cache.GetRoute(t.Context(), "t")
				return errors.Is(err, messages.ErrNoTopic)
			})
			if kept := time.Since(killed); kept < 10*time.Second {
				t.Fatalf("the cache believed a server that was only %v old", kept)
			}
		})
	}
}

func TestTheGoClientFollowsJavasController(t *testing.T) {
	r, store, port := release(t, "5"), t.TempDir(), freePorts(t, 3)
	ports := []int{port, port + 1, port + 2}
	c := controllerAt(t, ports...)
	var nodes []*nameServer
	for i := range ports {
		nodes = append(nodes, r.startNameServer(controllerSettings(store, i, ports...)...))
	}
	leader := c.awaitLeader()
	list := strings.Join(slices.Concat(c.addrs[leader+1:], c.addrs[:leader+1]), ";") // The leader is last.
	all, err := client.New(list, client.Config{Timeout: patience})
	must(t, err)
	defer all.Close()
	_, err = all.GetNextID(t.Context(), "c", "g")
	must(t, err)
	nodes[leader].stop(syscall.SIGKILL)
	_, err = all.GetNextID(t.Context(), "c", "g")
	must(t, err)
}
