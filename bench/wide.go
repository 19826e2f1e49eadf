package main

import (
	"context"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const wideGroups = 300

var (
	wideLookups = workload{"WideLookups", "A wide fleet: lookups", "300 groups hold every topic. An operation is a lookup, with 4 in flight on each connection."}
	wideChurn   = workload{"WideChurn", "A wide fleet: a group joins and leaves", "An operation is a join, or a leave until a lookup shows it, " +
		"five times a second each. Its processor time includes that of the lookups, which go on at a fifth of the usual pace."}

	wideMemory   = metric{"WideMemory", "Resident memory", "MB"}
	wideSnapshot = metric{"WideSnapshot", "The route snapshot", "kB"}
	wideJoin     = metric{"WideJoin", "A broker joins", "ns"}
	wideLeave    = metric{"WideLeave", "A broker leaves", "ns"}
)

// measureWide has every group hold every topic, on a fresh server and an aged one.
func (r *run) measureWide(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.largeFleetContenders() {
		for _, kind := range []string{"wide", "aged"} {
			if !r.wants(kind) {
				continue
			}
			if c.command == nil && len(trials) > 0 { // One server cannot be both at once.
				if err := r.takeWideTurns(ctx, trials); err != nil {
					return err
				}
				trials = nil
			}
			trials = append(trials, r.beginWide(ctx, c, kind == "aged"))
		}
	}
	return r.takeWideTurns(ctx, trials)
}

func (r *run) beginWide(ctx context.Context, c contender, isAged bool) *trial {
	if isAged {
		c.name += agedSuffix
	}
	progress("loading the wide fleet on %s", c.name)
	t := r.beginWith(ctx, c, newFleet(wideGroups, 1, r.topics, wideGroups))
	if isAged {
		t.do(func() error { return t.age(ctx) })
	}
	return t
}

func (r *run) takeWideTurns(ctx context.Context, trials []*trial) error {
	return r.takeTurns("wide fleet", trials, func(t *trial) {
		t.takeMemory(ctx, wideMemory)
		t.takeLoad(wideLookups, func() (*outcome, error) { return t.lookUpFlatOut(ctx, r.connections, 4, r.length) })
		if t.process != nil {
			if snapshot, err := os.Stat(filepath.Join(t.dir, "routes.snapshot")); err == nil { // Only ours has one.
				t.take(wideSnapshot, func() (float64, error) { return float64(snapshot.Size()) / 1e3, nil })
			}
		}
		joins, leaves := newLatencies(), newLatencies()
		t.takeLoad(wideChurn, func() (*outcome, error) { return t.joinAndLeave(ctx, r.shape, joins, leaves) })
		t.take(wideJoin, func() (float64, error) { return joins.nanos(50), nil })
		t.take(wideLeave, func() (float64, error) { return leaves.nanos(50), nil })
	})
}

// age has one broker give each topic queues of its own, one update at a time as
// mqadmin updateTopic makes it do, and then put them all back.
func (l *loaded) age(ctx context.Context) error {
	topics, broker := l.topicsOf[0], l.brokers[0]
	for i, t := range topics {
		if _, err := broker.exchange(declare(1+i, []int{t}, t).frameOf(0, 0)); err != nil {
			return err
		}
	}
	if _, err := broker.exchange(registrationFrame(0, 0, 0, topics)); err != nil {
		return err
	}
	return l.learnReplies(ctx)
}

// joinAndLeave has one more group come and go, five times a second.
func (l *loaded) joinAndLeave(ctx context.Context, s shape, joins, leaves latencies) (*outcome, error) {
	c, err := dial(ctx, l.addr, largeBuffer)
	if err != nil {
		return nil, err
	}
	defer c.close()
	g := len(l.topicsOf)
	join, unregistration, groups := registrationFrame(g, 0, 0, l.topicsOf[0]), unregistrationFrame(g, 0), append(slices.Clone(l.groupsOf[1]), g)
	leave := func() error {
		_, err := c.exchange(unregistration) // Java answers before it has done anything.
		return errors.Join(err, lookUpUntil(c, l.lookups[1], func(r reply, err error) (bool, error) { return len(r.body) <= l.bodySize, err }))
	}

	_, joinErr := c.exchange(join)
	joined, err := c.exchange(l.lookups[1])
	joinedSum := crc32.ChecksumIEEE(joined.body) // Every topic has the same route.
	if err := errors.Join(joinErr, err, l.checkGroups(1, groups, joined.body), leave()); err != nil {
		return nil, err
	}
	check := func(r reply) error {
		switch {
		case len(r.body) <= l.bodySize:
			return l.check(r)
		case crc32.ChecksumIEEE(r.body) == joinedSum:
			return nil
		}
		return l.checkGroups(r.opaque, groups, r.body)
	}

	return l.readDuring(ctx, reading{s.connections, max(1, s.readsPerSecond/5), l.steadyTopics(), check}, func(o *outcome) error {
		err := pace(ctx, 5, 2*s.length, func(int) error {
			joinErr, began := c.timed(join, joins), time.Now()
			defer func() { leaves.record(time.Since(began)) }()
			return errors.Join(joinErr, leave())
		})
		o.writes.Merge(joins.Histogram)
		o.writes.Merge(leaves.Histogram)
		o.operations = o.writes.TotalCount()
		return err
	})
}
