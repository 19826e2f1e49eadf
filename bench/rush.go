package main

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// rush is a fleet whose brokers all register at once, as after an outage.
type rush struct {
	brokers  int
	multiple int // Of -topics.
}

var rushes = []rush{{300, 1}, {30, 6}}

func (r rush) metric(title, unit string) metric {
	return metric{fmt.Sprintf("%d brokers, %d× topics: %s", r.brokers, r.multiple, title), unit}
}

func (r rush) time() metric    { return r.metric("until all are answered", "ms") }
func (r rush) refused() metric { return r.metric("refused", "brokers") }
func (r rush) longestWait() metric {
	return r.metric("the longest lookup or heartbeat meanwhile", "ms")
}
func (r rush) memory() metric { return r.metric("resident memory right after", "MB") }

// rushRounds are few, since each needs new servers and costs Java a minute.
func (o *options) rushRounds() int { return min(o.rounds, 3) }

func (r *report) measureRushes(ctx context.Context) error {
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

func (r *report) measureRush(ctx context.Context, c contender, rush rush) error {
	t := r.beginWith(ctx, c, newFleet(1, 1, 2, 1))
	defer t.end()
	var got rushOutcome
	t.take(rush.time(), func() (_ float64, err error) {
		got, err = t.registerAtOnce(ctx, rush.brokers, rush.multiple*r.topics)
		return got.millis, err
	})
	t.take(rush.refused(), func() (float64, error) { return float64(got.refused), nil })
	t.take(rush.longestWait(), func() (float64, error) { return got.longestWait, nil })
	t.take(rush.memory(), func() (float64, error) { return t.residentMB(ctx) })
	return t.err
}

type rushOutcome struct {
	millis, longestWait float64
	refused             int64
}

// registerAtOnce adds groups with new topics, while the fleet that is there goes
// on with its lookups and heartbeats.
func (l *loaded) registerAtOnce(ctx context.Context, brokers, topics int) (got rushOutcome, err error) {
	var numbers []int
	for t := range topics {
		numbers = append(numbers, len(l.groupsOf)+t)
	}
	body, frames := declare(0, numbers, changingTopic), map[*conn]net.Buffers{}
	for i := range brokers {
		c, err := dial(ctx, l.addr, 4096)
		if err != nil {
			return got, err
		}
		l.brokers, frames[c] = append(l.brokers, c), net.Buffers{body.startOf(len(l.topicsOf)+i, 0), body}
	}
	var refused atomic.Int64
	got.longestWait, err = longestWaitDuring(ctx, l.brokers[0], [][]byte{heartbeatFrame(0, 0), l.lookups[1]}, func() error {
		var senders errgroup.Group
		began := time.Now()
		defer func() { got.millis = millis(time.Since(began)) }()
		for c, frame := range frames {
			senders.Go(func() error {
				_, err := frame.WriteTo(c.Conn)
				if err == nil {
					_, err = c.read()
				}
				if isRefusal(err, codeBusy) {
					refused.Add(1)
					return nil
				}
				return err
			})
		}
		return senders.Wait()
	})
	got.refused = refused.Load()
	return got, err
}
