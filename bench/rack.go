package main

import (
	"context"
	"time"
)

const (
	rackGroups  = 400 // A third of them is lost.
	rackDivisor = 20  // Of -topics, for the topics of each group.
)

var (
	rackGone      = metric{"Until all their topics are gone", "ms"}
	rackHeartbeat = metric{"The longest heartbeat meanwhile", "ms"}
)

func (r *report) measureLostRack(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.largeFleetContenders() {
		progress("loading the racks on %s", c.name)
		trials = append(trials, r.beginWith(ctx, c, newFleet(rackGroups, 1, rackGroups*(r.topics/rackDivisor), 1)))
	}
	return r.takeTurns("lost rack", trials, func(t *trial) {
		sleep(ctx, r.length) // For the last server's garbage collector.
		var longest float64
		t.take(rackGone, func() (gone float64, err error) {
			gone, longest, err = t.loseRack(ctx)
			return gone, err
		})
		t.take(rackHeartbeat, func() (float64, error) { return longest, t.regainRack(ctx) })
	})
}

// rack returns the brokers that are lost. Each is a group of its own.
func (l *loaded) rack() []*conn { return l.brokers[:len(l.brokers)/3] }

// loseRack returns milliseconds.
func (l *loaded) loseRack(ctx context.Context) (gone, longestHeartbeat float64, err error) {
	survivor := len(l.brokers) - 1
	client := l.brokers[survivor-1]
	longestHeartbeat, err = longestWaitDuring(ctx, l.brokers[survivor], [][]byte{heartbeatFrame(survivor, 0)}, func() error {
		began := time.Now()
		for _, c := range l.rack() {
			c.close()
		}
		for g := range l.rack() {
			if err := lookUpUntil(client, l.lookups[l.topicsOf[g][0]], isUnknownTopic); err != nil {
				return err
			}
		}
		gone = millis(time.Since(began))
		return nil
	})
	return gone, longestHeartbeat, err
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
