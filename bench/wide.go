package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

const wideGroups = 300

var (
	wideMemory   = metric{"Resident memory", "MB"}
	wideSnapshot = metric{"The route snapshot", "kB"}
	wideRate     = metric{"Lookups, 8 connections × 4 in flight", perSecondUnit}
	wideJoin     = metric{"A broker joins", "ms"}
	wideLeave    = metric{"A broker leaves, until a lookup shows it", "ms"}
	wideQuietP99 = metric{"Lookup p99 at 500/s", "ms"}
	wideBusyP99  = metric{"The same during 5 joins and leaves a second", "ms"}

	wideMetrics = []metric{wideMemory, wideSnapshot, wideRate, wideJoin, wideLeave, wideQuietP99, wideBusyP99}
)

// measureWide has every group hold every topic, on a fresh server and an aged one.
func (r *report) measureWide(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.largeFleetContenders() {
		progress("loading the wide fleet on %s", c.name)
		fresh := r.beginWith(ctx, c, newFleet(wideGroups, 1, r.topics, wideGroups))
		c.name += agedSuffix
		aged := r.beginWith(ctx, c, newFleet(wideGroups, 1, r.topics, wideGroups))
		aged.take(warmUp, func() (float64, error) { return 0, aged.age(ctx) })
		trials = append(trials, fresh, aged)
	}
	return r.takeTurns("wide fleet", trials, func(t *trial) {
		const perSecond = 500
		t.take(wideMemory, func() (float64, error) { return t.residentMB(ctx) })
		t.take(wideRate, func() (float64, error) { return t.lookupRate(ctx, 8, 4, r.length) })
		if snapshot, err := os.Stat(filepath.Join(t.dir, "routes.snapshot")); err == nil { // Java has none.
			t.take(wideSnapshot, func() (float64, error) { return float64(snapshot.Size()) / 1e3, nil })
		}
		t.take(wideQuietP99, func() (float64, error) { return t.pacedLookups(ctx, perSecond, r.length, t.check) })
		var joins, leaves samples
		t.take(wideBusyP99, func() (float64, error) {
			var churn errgroup.Group
			churn.Go(func() (err error) {
				joins, leaves, err = t.joinAndLeave(ctx, r.length)
				return err
			})
			p99, err := t.pacedLookups(ctx, perSecond, r.length, func(got reply) error {
				if t.hasExtraGroup(got) {
					return nil
				}
				return t.check(got)
			})
			return p99, errors.Join(err, churn.Wait())
		})
		t.take(wideJoin, func() (float64, error) { return joins.median(), nil })
		t.take(wideLeave, func() (float64, error) { return leaves.median(), nil })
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

func (l *loaded) hasExtraGroup(r reply) bool { return len(r.body) > l.bodySize }

// joinAndLeave has one more group come and go, five times a second.
func (l *loaded) joinAndLeave(ctx context.Context, length time.Duration) (joins, leaves samples, err error) {
	c, err := dial(ctx, l.addr, largeBuffer)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	g := len(l.topicsOf)
	join, leave := registrationFrame(g, 0, 0, l.topicsOf[0]), unregistrationFrame(g, 0)
	err = pace(ctx, 5, length, func(int) error {
		joined, joinErr := c.timed(join)
		began := time.Now()
		_, leaveErr := c.exchange(leave) // Java answers before it has done anything.
		goneErr := lookUpUntil(c, l.lookups[1], func(r reply, err error) (bool, error) { return !l.hasExtraGroup(r), err })
		joins, leaves = append(joins, joined), append(leaves, millis(time.Since(began)))
		return errors.Join(joinErr, leaveErr, goneErr)
	})
	return joins, leaves, err
}
