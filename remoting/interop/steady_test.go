//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

// steady is Java's and Go's clients with their default settings. Each producer sends 20 messages a second.
// The Go clients write the same lines as testdata/Steady.java.
type steady struct {
	t       *testing.T
	java    *process
	goLog   *os.File
	sending context.Context
	stop    context.CancelFunc
}

func (r *rocketMQ) startSteady() *steady {
	rlog.SetLogLevel("fatal")
	s := &steady{t: r.t, java: start(r.t, r.java(nil, "Steady"))}
	var err error
	s.goLog, err = os.Create(filepath.Join(r.t.TempDir(), "go"))
	must(r.t, err)
	r.t.Cleanup(func() { _ = s.goLog.Close() })
	s.sending, s.stop = context.WithTimeout(r.t.Context(), 15*time.Minute)
	return s
}

func (s *steady) startJava(kind, name, nameServers, topic string) {
	_, err := fmt.Fprintln(s.java.stdin, kind, name, nameServers, topic)
	must(s.t, err)
}

func resolverOf(nameServers string) primitive.NsResolver {
	return primitive.NewPassthroughResolver(strings.Split(nameServers, ";"))
}

func (s *steady) startGoProducer(name, nameServers, topic string) {
	sender, err := rocketmq.NewProducer(producer.WithNsResolver(resolverOf(nameServers)),
		producer.WithInstanceName(name+nameServers))
	must(s.t, err)
	must(s.t, sender.Start())
	send := func(number int) {
		began := time.Now()
		result, err := sender.SendSync(s.t.Context(), primitive.NewMessage(topic, fmt.Append(nil, name, " ", number)))
		isOK := err == nil && result.Status == primitive.SendOK
		_, _ = fmt.Fprintln(s.goLog, "sent", name, number, began.UnixMilli(), time.Now().UnixMilli(), isOK)
	}
	var sends sync.WaitGroup
	sends.Go(func() {
		ticks := time.Tick(50 * time.Millisecond)
		for number := 0; s.sending.Err() == nil; number++ {
			sends.Go(func() { send(number) })
			<-ticks
		}
	})
	s.t.Cleanup(func() {
		sends.Wait()
		_ = sender.Shutdown()
	})
}

func (s *steady) startGoConsumer(name, nameServers, topic string) {
	receiver, err := rocketmq.NewPushConsumer(consumer.WithNsResolver(resolverOf(nameServers)),
		consumer.WithInstance(name+nameServers), consumer.WithGroupName(name),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	must(s.t, err)
	must(s.t, receiver.Subscribe(topic, consumer.MessageSelector{},
		func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, message := range batch {
				_, _ = fmt.Fprintln(s.goLog, "got", name, string(message.Body), time.Now().UnixMilli())
			}
			return consumer.ConsumeSuccess, nil
		}))
	must(s.t, receiver.Start())
	s.t.Cleanup(func() { _ = receiver.Shutdown() })
}

func (s *steady) stopSending() {
	s.stop()
	s.startJava("stop", "", "", "")
}

// Times are in Unix milliseconds.
type (
	send struct {
		number     int
		began, end int64
		isOK       bool
	}
	receipt struct {
		sender string
		number int
		at     int64
	}
	// record has what each client has done so far, in order.
	record struct {
		sends    map[string][]send
		receipts map[string][]receipt
	}
)

func (s *steady) read() record {
	r := record{map[string][]send{}, map[string][]receipt{}}
	for _, path := range []string{s.java.logPath, s.goLog.Name()} {
		text, err := os.ReadFile(path)
		must(s.t, err)
		for line := range strings.Lines(string(text)) {
			var name string
			var one send
			var got receipt
			if !strings.HasSuffix(line, "\n") { // It is still being written.
				break
			}
			_, notSend := fmt.Sscanf(line, "sent %s %d %d %d %t", &name, &one.number, &one.began, &one.end, &one.isOK)
			_, notReceipt := fmt.Sscanf(line, "got %s %s %d %d", &name, &got.sender, &got.number, &got.at)
			if notSend == nil {
				r.sends[name] = append(r.sends[name], one)
			} else if notReceipt == nil {
				r.receipts[name] = append(r.receipts[name], got)
			}
		}
	}
	return r
}

// await reads the record only once a second, so as to leave the processors to the brokers.
func (s *steady) await(what string, holds func(record) bool) {
	s.t.Helper()
	ticks := time.Tick(time.Second)
	eventually(s.t, what, func() bool {
		<-ticks
		return holds(s.read())
	})
}

// awaitFlow returns once each of the producers has had four seconds' worth of good sends in a row, and each
// consumer a new message. That is longer than a client waits before it repeats a send.
func (s *steady) awaitFlow(producers, consumers []string) {
	s.t.Helper()
	const inARow = 80
	since := time.Now().UnixMilli()
	for _, name := range producers {
		s.await(name+" to send", func(r record) bool {
			sends := r.sends[name]
			isEarlyOrFailed := func(one send) bool { return !one.isOK || one.end < since }
			return len(sends) >= inARow && !slices.ContainsFunc(sends[len(sends)-inARow:], isEarlyOrFailed)
		})
	}
	for _, name := range consumers {
		s.await(name+" to consume", func(r record) bool {
			receipts := r.receipts[name]
			return len(receipts) > 0 && receipts[len(receipts)-1].at > since
		})
	}
}

// period is a time in which one thing was done to the brokers, until the clients had recovered.
type period struct {
	name     string
	from, to int64
}

func (p period) has(at int64) bool { return p.from <= at && at <= p.to }

// cost returns a producer's longest time between two acknowledgements, its slowest good send, and its failed sends.
func (r record) cost(name string, p period) (outage, slowest time.Duration, failed int) {
	var times []int64
	for _, one := range r.sends[name] {
		switch {
		case !p.has(one.end):
		case one.isOK:
			times = append(times, one.end)
			slowest = max(slowest, time.Duration(one.end-one.began)*time.Millisecond)
		default:
			failed++
		}
	}
	return longestGap(times, p), slowest, failed
}

// delay returns the longest time that a message of the period took from its acknowledgement to a consumer.
// The time between two messages would hide a queue that nobody reads.
func (r record) delay(name string, p period) time.Duration {
	type message struct {
		sender string
		number int
	}
	firstGot := map[message]int64{}
	for _, got := range slices.Backward(r.receipts[name]) {
		firstGot[message{got.sender, got.number}] = got.at
	}
	var longest int64
	for sender, sends := range r.sends {
		for _, one := range sends {
			if at, isGot := firstGot[message{sender, one.number}]; isGot && one.isOK && p.has(one.end) {
				longest = max(longest, at-one.end)
			}
		}
	}
	return time.Duration(longest) * time.Millisecond
}

func longestGap(times []int64, p period) time.Duration {
	slices.Sort(times)
	var longest int64
	last := p.from
	for _, at := range times {
		longest, last = max(longest, at-last), at
	}
	return time.Duration(longest) * time.Millisecond
}

// missing counts a producer's acknowledged messages that a consumer should get, and has not.
func (r record) missing(sender, receiver string, isDue func(number int) bool) (count int) {
	isReceived := map[int]bool{}
	for _, got := range r.receipts[receiver] {
		isReceived[got.number] = isReceived[got.number] || got.sender == sender
	}
	for _, one := range r.sends[sender] {
		if one.isOK && isDue(one.number) && !isReceived[one.number] {
			count++
		}
	}
	return count
}
