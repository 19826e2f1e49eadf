//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/actor-namesrv/namesrv/messages"
)

const messageCount = 1000

func TestCluster(t *testing.T) {
	for _, line := range []string{"5", "4"} {
		t.Run("RocketMQ"+line, func(t *testing.T) {
			r, ns := release(t, line), startOurs(t)
			master, slave := r.startBroker(ns.addr, 0), r.startBroker(ns.addr, 1)
			ns.awaitMembers(group, 2)

			r.createTopic(ns, "orders")
			java := r.startClient(ns.addr)
			java.do("send", "orders", messageCount)
			java.do("receive", "orders", messageCount)

			r.createTopic(ns, "go-orders")
			moveWithGoClient(t, ns.addr, "go-orders")

			contains(t, r.admin(ns.addr, "clusterList"), cluster, group, master.addr, slave.addr)
			contains(t, r.admin(ns.addr, "topicList"), "orders\n", "go-orders\n")
			contains(t, r.admin(ns.addr, "topicRoute -t orders"), master.addr, slave.addr, `"writeQueueNums":4`)
			administerTopics(t, r, ns)
			administerConfig(t, r, ns)
		})
	}
}

func administerTopics(t *testing.T, r *rocketMQ, ns *nameServer) {
	t.Helper()
	queue := func() messages.Queue {
		route, err := ns.GetRoute(t.Context(), "orders")
		must(t, err)
		return route.Queues[0]
	}
	r.admin(ns.addr, "wipeWritePerm -b "+group)
	q := queue()
	if q.Perm != messages.PermRead {
		t.Errorf("after wipeWritePerm: %+v", q)
	}
	r.admin(ns.addr, "addWritePerm -b "+group)
	q = queue()
	if q.Perm != messages.PermRead|messages.PermWrite {
		t.Errorf("after addWritePerm: %+v", q)
	}
	r.admin(ns.addr, "updateTopic -r 6 -w 5 -t orders -c "+cluster)
	eventually(t, "the new queue counts", func() bool { return queue().ReadQueues == 6 && queue().WriteQueues == 5 })
	contains(t, r.admin(ns.addr, "deleteTopic -t orders -c "+cluster), "from NameServer success")
	if _, err := ns.GetRoute(t.Context(), "orders"); !errors.Is(err, messages.ErrNoTopic) {
		t.Errorf("after deleteTopic: %v", err)
	}
}

func administerConfig(t *testing.T, r *rocketMQ, ns *nameServer) {
	t.Helper()
	r.admin(ns.addr, "updateKvConfig -s app -k colour -v blue")
	if value, err := ns.GetKV(t.Context(), "app", "colour"); value != "blue" {
		t.Errorf("after updateKvConfig: %q, %v", value, err)
	}
	r.admin(ns.addr, "deleteKvConfig -s app -k colour")
	if _, err := ns.GetKV(t.Context(), "app", "colour"); !errors.Is(err, messages.ErrNotFound) {
		t.Errorf("after deleteKvConfig: %v", err)
	}
	r.admin(ns.addr, "updateOrderConf -m put -t go-orders -v "+group+":4")
	contains(t, r.admin(ns.addr, "updateNamesrvConfig -k orderMessageEnable -v true"), "success")
	contains(t, r.admin(ns.addr, "topicRoute -t go-orders"), `"orderTopicConf":"`+group+`:4"`)
	settings := strings.Join(strings.Fields(r.admin(ns.addr, "getNamesrvConfig")), "")
	contains(t, settings, "orderMessageEnable=true", "bindAddress=127.0.0.1")
}

func moveWithGoClient(t *testing.T, addr, topic string) {
	t.Helper()
	rlog.SetLogLevel("fatal")
	resolver := func() primitive.NsResolver { return primitive.NewPassthroughResolver([]string{addr}) }
	sender, err := rocketmq.NewProducer(producer.WithNsResolver(resolver()), producer.WithInstanceName(addr+"-sender"),
		producer.WithSendMsgTimeout(patience))
	must(t, err)
	must(t, sender.Start())
	missing := map[string]bool{}
	for i := range messageCount {
		body := fmt.Sprint("message ", i)
		_, err := sender.SendSync(t.Context(), primitive.NewMessage(topic, []byte(body)))
		must(t, err)
		missing[body] = true
	}
	must(t, sender.Shutdown())

	receiver, err := rocketmq.NewPushConsumer(consumer.WithNsResolver(resolver()),
		consumer.WithInstance(addr+"-receiver"),
		consumer.WithGroupName("go-consumers"), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	must(t, err)
	bodies := make(chan string, 10*messageCount) // Room for repeats.
	must(t, receiver.Subscribe(topic, consumer.MessageSelector{},
		func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, message := range batch {
				bodies <- string(message.Body)
			}
			return consumer.ConsumeSuccess, nil
		}))
	must(t, receiver.Start())
	for timeout := time.After(patience); len(missing) > 0; {
		select {
		case body := <-bodies:
			delete(missing, body)
		case <-timeout:
			t.Fatalf("the Go client is missing %d messages", len(missing))
		}
	}
	must(t, receiver.Shutdown())
}
