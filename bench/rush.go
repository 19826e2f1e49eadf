package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
)

// rush is a fleet whose brokers all register at once, as after an outage.
type rush struct {
	brokers  int
	multiple int // Of -topics.
}

var rushes = []rush{{300, 1}, {30, 6}}

func (r rush) workload() workload {
	return workload{
		fmt.Sprint("Rush/brokers=", r.brokers), fmt.Sprintf("%d groups join at once", r.brokers),
		fmt.Sprintf("Each has %d× the topics, and the server is new. An operation, and a write, is one's registration. It has three rounds at most.", r.multiple),
	}
}

func (r rush) metric(name, title, unit string) metric {
	return metric{fmt.Sprintf("Rush%s/brokers=%d", name, r.brokers), title, unit}
}

func (r rush) time() metric    { return r.metric("Time", "Until all are answered", "ms") }
func (r rush) refused() metric { return r.metric("Refused", "Refused", "brokers") }
func (r rush) heartbeat() metric {
	return r.metric("Heartbeat", "The longest heartbeat meanwhile", "ns")
}
func (r rush) memory() metric { return r.metric("Memory", "Resident memory right after", "MB") }

// rushRounds are few, since each needs new servers and costs Java a minute.
func (o *options) rushRounds() int { return min(o.rounds, 3) }

func (r *run) measureRushes(ctx context.Context) error {
	for round := range r.rushRounds() {
		progress("registering at once, round %d of %d", round+1, r.rushRounds())
		for _, rush := range rushes {
			for _, c := range rotated(r.largeFleetContenders(), round) {
				if err := r.measureRush(ctx, c, rush); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	return nil
}

func (r *run) measureRush(ctx context.Context, c contender, rush rush) error {
	t := r.beginWith(ctx, c, newFleet(1, 1, 2, 1))
	defer t.end()
	var got rushOutcome
	t.takeLoad(rush.workload(), func() (_ *outcome, err error) {
		got, err = t.registerAtOnce(ctx, r.shape, rush.brokers, rush.multiple*r.topics)
		return got.outcome, err
	})
	t.take(rush.time(), func() (float64, error) { return millis(got.elapsed), nil })
	t.take(rush.refused(), func() (float64, error) { return float64(got.refused), nil })
	t.take(rush.heartbeat(), func() (float64, error) { return float64(got.heartbeats.Max()), nil })
	t.takeMemory(ctx, rush.memory())
	return t.err
}

type rushOutcome struct {
	*outcome
	heartbeats latencies
	refused    int
}

// registerAtOnce adds groups with new topics, while the fleet that is there goes
// on with its lookups and heartbeats.
func (l *loaded) registerAtOnce(ctx context.Context, s shape, brokers, topics int) (got rushOutcome, err error) {
	var numbers []int
	for t := range topics {
		numbers = append(numbers, len(l.groupsOf)+t)
	}
	conns, err := dialMany(ctx, l.addr, brokers, largeBuffer/4)
	if l.brokers = append(l.brokers, conns...); err != nil {
		return got, err
	}
	body, registrations := declare(0, numbers, changingTopic), make([]rushedRegistration, brokers)
	for i, c := range conns {
		registrations[i] = rushedRegistration{conn: c, frame: net.Buffers{body.startOf(len(l.topicsOf)+i, 0), body}}
	}
	got.heartbeats = newLatencies()
	got.outcome, err = l.readDuring(ctx, reading{s.connections, s.readsPerSecond, l.steadyTopics(), l.check}, func(*outcome) error {
		return beatDuring(ctx, l.brokers[0], heartbeatFrame(0, 0), got.heartbeats, func() error {
			var senders errgroup.Group
			for i := range registrations {
				senders.Go(registrations[i].send)
			}
			return senders.Wait()
		})
	})
	if err != nil {
		return got, err
	}
	var joined []int
	for i, r := range registrations {
		if got.writes.record(r.took); !r.wasRefused {
			joined = append(joined, len(l.topicsOf)+i)
		}
	}
	got.operations, got.refused = int64(brokers), brokers-len(joined)
	last := numbers[topics-1]
	route, err := conns[0].exchange(lookupFrame(last, 0))
	if err != nil || got.refused > 0 { // Java may yet carry out what it has refused.
		return got, err
	}
	return got, l.checkGroups(last, joined, route.body)
}

type rushedRegistration struct {
	conn       *conn
	frame      net.Buffers
	took       time.Duration
	wasRefused bool
}

func (r *rushedRegistration) send() error {
	began := time.Now()
	_, err := r.frame.WriteTo(r.conn)
	if err == nil {
		_, err = r.conn.read()
	}
	if r.took, r.wasRefused = time.Since(began), isRefusal(err, codeBusy); r.wasRefused {
		return nil
	}
	return err
}
