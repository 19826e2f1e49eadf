package main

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

// mix is callers that each read and write as fast as they can.
type mix struct {
	writePercent int
	isAlone      bool
}

var (
	mixes     = []mix{{0, false}, {1, false}, {10, false}, {50, false}, {10, true}}
	usualMix  = mixes[2].workload()
	aloneMix  = mixes[4].workload()
	pacedPair = workload{"Apart", "In one process: readers and a writer paced apart",
		"There is a reader for each connection of the other workloads. They keep 20 times the usual pace, and the writer 100 times."}
)

func (m mix) workload() workload {
	name, title := "many", "many callers"
	if m.isAlone {
		name, title = "one", "one caller"
	}
	return workload{name: fmt.Sprintf("Mix/writes=%d/callers=%s", m.writePercent, name), title: fmt.Sprintf("In one process: %d%% writes, %s", m.writePercent, title)}
}

// measureInProcess has no sockets, codec or route cache. A read builds a route, and a
// write is a broker's one-topic update.
func (r *run) measureInProcess(ctx context.Context) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	loads := []inProcessLoad{{pacedPair, paceApart}}
	for _, m := range mixes {
		loads = append(loads, inProcessLoad{m.workload(), m.run})
	}
	for round := range r.rounds {
		progress("in one process, round %d of %d", round+1, r.rounds)
		for _, procs := range r.procs {
			runtime.GOMAXPROCS(procs)
			for _, load := range loads {
				if err := r.takeInProcessTurns(ctx, load, rotated(designNames, round), r.results.at(procs)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type inProcessLoad struct {
	workload
	run func(context.Context, *shared, shape) (*outcome, error)
}

func (r *run) takeInProcessTurns(ctx context.Context, load inProcessLoad, names []string, to results) error {
	for _, name := range names {
		if r.includes(name) {
			o, err := withShared(ctx, name, r.topics, func(s *shared) (*outcome, error) { return load.run(ctx, s, r.shape) })
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			to.addLoad(load.workload, name, o)
		}
	}
	return nil
}

func (m mix) run(ctx context.Context, s *shared, load shape) (*outcome, error) {
	callers := load.callers
	if m.isAlone {
		callers = 1
	}
	running, stop := context.WithTimeout(ctx, load.length/2)
	defer stop()
	return together(os.Getpid(), callers, func(i int, o *outcome) (err error) {
		const timedShare = 16 // Reading the clock costs a good part of a lookup.
		c := s.newCaller(i, callers, o)
		for err == nil && o.operations < maxRequests && (running.Err() == nil || o.operations == 0) {
			if c.random.IntN(100) < m.writePercent {
				err = c.write()
			} else {
				err = c.read(c.random.IntN(timedShare) == 0)
			}
		}
		return errors.Join(err, ctx.Err())
	})
}

func paceApart(ctx context.Context, s *shared, load shape) (*outcome, error) {
	return together(os.Getpid(), 1+load.connections, func(i int, o *outcome) error {
		c := s.newCaller(i, 1, o)
		if i == 0 {
			return pace(ctx, 100*load.writesPerSecond, load.length/2, func(int) error { return c.write() })
		}
		return pace(ctx, max(1, 20*load.readsPerSecond/load.connections), load.length/2, func(int) error { return c.read(true) })
	})
}

// caller is one goroutine's use of the tables. Each topic has one writer, which
// therefore knows exactly what it must read.
type caller struct {
	*shared
	*outcome
	number, writers int
	random          *rand.Rand

	topics   []int // Of the batch so far.
	requests []messages.GetRoute
	routes   []messages.Route
}

func (s *shared) newCaller(number, writers int, o *outcome) *caller {
	return &caller{shared: s, outcome: o, number: number, writers: writers, random: rand.New(rand.NewPCG(uint64(number), 7)), routes: make([]messages.Route, s.batchSize)}
}

func (c *caller) write() error {
	t := c.number + c.writers*c.random.IntN(max(1, len(c.topicNames)/c.writers))
	if t >= len(c.topicNames) {
		return fmt.Errorf("%d callers need as many topics", c.writers)
	}
	c.writeQueues[t] = 1 + c.writeQueues[t]%16
	c.operations++
	update := c.registration(c.groupsOf[t][0], 0, t)
	update.Version = messages.DataVersion{Timestamp: int64(c.number), Counter: c.operations}
	began := time.Now()
	err := c.register(update)
	c.writes.record(time.Since(began))
	return err
}

func (c *caller) read(isTimed bool) (err error) {
	t := c.random.IntN(len(c.topicNames))
	if c.topics, c.requests = append(c.topics, t), append(c.requests, messages.GetRoute{Topic: c.topicNames[t]}); len(c.topics) < c.batchSize {
		return nil
	}
	if isTimed {
		began := time.Now()
		err = c.lookUp(c.requests, c.routes)
		c.reads.record(time.Since(began))
	} else {
		err = c.lookUp(c.requests, c.routes)
	}
	for i := 0; i < len(c.topics) && err == nil; i++ {
		err = c.check(c.topics[i], &c.routes[i])
	}
	c.operations += int64(len(c.topics))
	c.topics, c.requests = c.topics[:0], c.requests[:0]
	return err
}

func (c *caller) check(t int, route *messages.Route) error {
	groups := c.groupsOf[t]
	isRight := len(route.Queues) == len(groups) && len(route.Groups) == len(groups) &&
		(t%c.writers != c.number || route.Queues[0].WriteQueues == c.writeQueues[t])
	for i := 0; isRight && i < len(groups); i++ {
		want := &c.brokers[groups[i]][0]
		isRight = route.Queues[i].Group == want.Group && len(route.Groups[i].Members) == c.brokersPerGroup && route.Groups[i].Members[0].Addr == want.Addr
	}
	if !isRight {
		return fmt.Errorf("the route of %s is wrong: %+v", c.topicNames[t], *route)
	}
	return nil
}
