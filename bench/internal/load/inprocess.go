package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Tables is one design's routing tables in this process, with no sockets, codec or route cache
// in the way. A read builds a route, and a write is a broker's update of one topic.
// Set the exported fields, and call Fill before any workload.
type Tables struct {
	BatchSize int // How many routes each call of LookUp gets.
	LookUp    func([]messages.GetRoute, []messages.Route) error
	Register  func(*messages.RegisterBroker) error

	fleet       *Fleet
	topicNames  []string
	brokers     [][]messages.RegisterBroker // By group, then by id. They have no topics.
	writeQueues []int32                     // By topic, on its first group.
}

// Fill registers the standard fleet, and collects the garbage of that.
func (t *Tables) Fill(topics int) error {
	t.fleet = StandardFleet(topics)
	for topic := range t.fleet.groupsOf {
		t.topicNames = append(t.topicNames, TopicName(topic))
		t.writeQueues = append(t.writeQueues, usualQueues)
	}
	t.brokers = make([][]messages.RegisterBroker, len(t.fleet.topicsOf))
	for group, topics := range t.fleet.topicsOf {
		for id := range t.fleet.brokersPerGroup {
			t.brokers[group] = append(t.brokers[group], messages.RegisterBroker{
				Cluster: Cluster, Group: GroupName(group), ID: int64(id),
				Addr: BrokerAddr(group, id), Timeout: time.Hour,
			})
			if err := t.Register(t.registration(group, id, topics...)); err != nil {
				return err
			}
		}
	}
	runtime.GC()
	return nil
}

func (t *Tables) registration(group, id int, topics ...int) *messages.RegisterBroker {
	r := t.brokers[group][id]
	for _, topic := range topics {
		r.Topics = append(r.Topics, messages.TopicConfig{
			Name: t.topicNames[topic], ReadQueues: usualQueues, WriteQueues: t.writeQueues[topic], Perm: 6,
		})
	}
	return &r
}

// RunFlatOut has callers that each read and write as fast as they can. If isAlone is set, there is only one.
func (t *Tables) RunFlatOut(ctx context.Context, s Shape, writePercent int, isAlone bool) (*Outcome, error) {
	const timeEvery = 16 // Reading the clock costs a good part of a lookup, so only some are timed.
	if isAlone {
		s.Callers = 1
	}
	running, stop := context.WithTimeout(ctx, s.Length/2)
	defer stop()
	return timeWorkers(os.Getpid(), s.Callers, func(i int, o *Outcome) (err error) {
		c := t.newCaller(i, s.Callers, o)
		for err == nil && o.Operations < maxRequests && (running.Err() == nil || o.Operations == 0) {
			if c.random.IntN(100) < writePercent {
				err = c.write()
			} else {
				err = c.read(c.random.IntN(timeEvery) == 0)
			}
		}
		return errors.Join(err, ctx.Err())
	})
}

// RunPaced has one writer at 100 times the shape's pace, and a reader for each of its connections,
// which together keep 20 times its pace.
func (t *Tables) RunPaced(ctx context.Context, s Shape) (*Outcome, error) {
	return timeWorkers(os.Getpid(), 1+s.Connections, func(i int, o *Outcome) error {
		c := t.newCaller(i, 1, o)
		if i == 0 {
			return Pace(ctx, 100*s.WritesPerSecond, s.Length/2, func(int) error { return c.write() })
		}
		perSecond := max(1, 20*s.ReadsPerSecond/s.Connections)
		return Pace(ctx, perSecond, s.Length/2, func(int) error { return c.read(true) })
	})
}

// caller is one goroutine's use of the tables. A topic is written only by the caller whose number
// is the topic's modulo writers, so that caller knows exactly what it must read there.
type caller struct {
	*Tables
	outcome         *Outcome
	number, writers int
	random          *rand.Rand

	// These hold the batch of lookups that is being gathered.
	topics   []int
	requests []messages.GetRoute
	routes   []messages.Route
}

func (t *Tables) newCaller(number, writers int, o *Outcome) *caller {
	return &caller{
		Tables: t, outcome: o, number: number, writers: writers,
		random: rand.New(rand.NewPCG(uint64(number), 7)), routes: make([]messages.Route, t.BatchSize),
	}
}

// write changes the write queues of one of the caller's own topics.
func (c *caller) write() error {
	topic := c.number + c.writers*c.random.IntN(max(1, len(c.topicNames)/c.writers))
	if topic >= len(c.topicNames) {
		return fmt.Errorf("%d callers need as many topics", c.writers)
	}
	c.writeQueues[topic] = 1 + c.writeQueues[topic]%16
	c.outcome.Operations++
	update := c.registration(c.fleet.groupsOf[topic][0], 0, topic)
	update.Version = messages.DataVersion{Timestamp: int64(c.number), Counter: c.outcome.Operations}
	began := time.Now()
	err := c.Register(update)
	c.outcome.Writes.record(time.Since(began))
	return err
}

// read adds a random topic to the batch. Once that is full, it looks all up and checks them.
func (c *caller) read(isTimed bool) (err error) {
	topic := c.random.IntN(len(c.topicNames))
	c.topics = append(c.topics, topic)
	c.requests = append(c.requests, messages.GetRoute{Topic: c.topicNames[topic]})
	if len(c.topics) < c.BatchSize {
		return nil
	}
	if isTimed {
		began := time.Now()
		err = c.LookUp(c.requests, c.routes)
		c.outcome.Reads.record(time.Since(began))
	} else {
		err = c.LookUp(c.requests, c.routes)
	}
	for i := 0; i < len(c.topics) && err == nil; i++ {
		if !c.isRight(c.topics[i], &c.routes[i]) {
			err = fmt.Errorf("the route of %s is wrong: %+v", c.requests[i].Topic, c.routes[i])
		}
	}
	c.outcome.Operations += int64(len(c.topics))
	c.topics, c.requests = c.topics[:0], c.requests[:0]
	return err
}

func (c *caller) isRight(topic int, route *messages.Route) bool {
	groups := c.fleet.groupsOf[topic]
	if len(route.Queues) != len(groups) || len(route.Groups) != len(groups) {
		return false
	}
	for i, group := range groups {
		master, members := &c.brokers[group][0], route.Groups[i].Members
		hasRightMembers := len(members) == c.fleet.brokersPerGroup && members[0].Addr == master.Addr
		if !hasRightMembers || route.Queues[i].Group != master.Group {
			return false
		}
	}
	isOwnTopic := topic%c.writers == c.number
	return !isOwnTopic || route.Queues[0].WriteQueues == c.writeQueues[topic]
}
