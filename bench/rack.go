package main

import (
	"context"
	"slices"
)

const (
	rackGroups  = 400 // A third of them is lost.
	rackDivisor = 20  // Of -topics, for the topics of each group.
)

var (
	rack = workload{"Rack", "A lost rack", "133 of 400 groups, each with a twentieth of the topics as its own, close at once. " +
		"An operation is the removal of one. The writes are another broker's heartbeats."}

	rackGone      = metric{"RackGone", "Until all are gone", "ms"}
	rackHeartbeat = metric{"RackHeartbeat", "The longest heartbeat", "ns"}
)

func (r *run) measureLostRack(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.largeFleetContenders() {
		progress("loading the racks on %s", c.name)
		trials = append(trials, r.beginWith(ctx, c, newFleet(rackGroups, 1, rackGroups*(r.topics/rackDivisor), 1)))
	}
	return r.takeTurns("lost rack", trials, func(t *trial) {
		sleep(ctx, r.length) // For the last server's garbage collector.
		var o *outcome
		t.takeLoad(rack, func() (_ *outcome, err error) {
			o, err = t.loseRack(ctx, r.shape)
			return o, err
		})
		t.take(rackGone, func() (float64, error) { return millis(o.elapsed), nil })
		t.take(rackHeartbeat, func() (float64, error) { return float64(o.writes.Max()), t.regainRack(ctx) })
	})
}

// rack returns the brokers that are lost. Each is a group of its own.
func (l *loaded) rack() []*conn { return l.brokers[:len(l.brokers)/3] }

func (l *loaded) loseRack(ctx context.Context, s shape) (*outcome, error) {
	survivor := len(l.brokers) - 1
	client, surviving := l.brokers[survivor-1], slices.Concat(l.topicsOf[len(l.rack()):]...)
	return l.readDuring(ctx, reading{s.connections, s.readsPerSecond, surviving, l.check}, func(o *outcome) error {
		o.operations = int64(len(l.rack()))
		return beatDuring(ctx, l.brokers[survivor], heartbeatFrame(survivor, 0), o.writes, func() error {
			closeAll(l.rack())
			for g := range l.rack() {
				if err := lookUpUntil(client, l.lookups[l.topicsOf[g][0]], isUnknownTopic); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func isUnknownTopic(_ reply, err error) (bool, error) {
	if isRefusal(err, codeNoTopic) {
		return true, nil
	}
	return false, err
}

func (l *loaded) regainRack(ctx context.Context) error {
	for g := range l.rack() {
		c, err := l.connectBroker(ctx, g, 0)
		if err != nil {
			return err
		}
		l.brokers[g] = c
	}
	return nil
}
