//go:build interop

package interop

import (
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
