package main

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/bench/internal/designs"
	"github.com/actor-namesrv/namesrv/messages"
)

// shared is one design's tables in this process, with the standard fleet.
type shared struct {
	*fleet
	batchSize int
	lookUp    func([]messages.GetRoute, []messages.Route) error
	register  func(*messages.RegisterBroker) error

	topicNames  []string
	brokers     [][]messages.RegisterBroker // By group, then id. They have no topics.
	writeQueues []int32                     // By topic, on its first group.
}

func withShared(ctx context.Context, design string, topics int, use func(*shared) (*outcome, error)) (*outcome, error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx)) // A Mailbox must answer until its callers have ended.
	defer stop()
	system := silentSystem()
	defer system.Shutdown()
	s := &shared{fleet: standardFleet(topics), batchSize: 1}
	if design == oursName {
		ns, err := actors.Spawn(system.Root, actors.Config{})
		if err != nil {
			return nil, err
		}
		defer func() { _ = ns.Stop(ctx) }()
		s.lookUp = singly(ns.Lookup)
		s.register = func(r *messages.RegisterBroker) error {
			_, err := ns.RegisterBroker(context.Background(), r) //nolint:contextcheck // One that can end costs a copy of the request.
			return err
		}
	} else {
		s.use(newStore(ctx, design, system.Root, messages.DefaultSettings()), design == batchesName)
	}
	if err := s.fill(); err != nil {
		return nil, err
	}
	runtime.GC()
	return use(s)
}

func (s *shared) use(store designs.Store, inBatches bool) {
	s.lookUp = singly(store.Lookup)
	s.register = func(r *messages.RegisterBroker) error {
		err, _ := store.Apply(r, 0).(error)
		return err
	}
	if mailbox, ok := store.(*designs.Mailbox); ok && inBatches {
		s.batchSize, s.lookUp = 64, mailbox.LookupAll
	}
}

func singly(lookUp func(messages.GetRoute, *messages.Route, func(routing.Stamp) bool) error) func([]messages.GetRoute, []messages.Route) error {
	return func(requests []messages.GetRoute, out []messages.Route) error {
		return lookUp(requests[0], &out[0], nil)
	}
}

func (s *shared) fill() (err error) {
	for t := range s.groupsOf {
		s.topicNames, s.writeQueues = append(s.topicNames, topicName(t)), append(s.writeQueues, 8)
	}
	s.brokers = make([][]messages.RegisterBroker, len(s.topicsOf))
	for g, topics := range s.topicsOf {
		for id := range s.brokersPerGroup {
			s.brokers[g] = append(s.brokers[g], messages.RegisterBroker{Cluster: "bench", Group: groupName(g), ID: int64(id), Addr: brokerAddr(g, id), Timeout: time.Hour})
			err = errors.Join(err, s.register(s.registration(g, id, topics...)))
		}
	}
	return err
}

func (s *shared) registration(g, id int, topics ...int) *messages.RegisterBroker {
	r := s.brokers[g][id]
	for _, t := range topics {
		r.Topics = append(r.Topics, messages.TopicConfig{Name: s.topicNames[t], ReadQueues: 8, WriteQueues: s.writeQueues[t], Perm: 6})
	}
	return &r
}
