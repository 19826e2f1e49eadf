package main

import (
	"context"
	"errors"
	"time"
)

func (l *loaded) registerUnchanged(ctx context.Context, s shape) (*outcome, error) {
	return l.registerFlatOut(ctx, s.length/2, false)
}

func (l *loaded) registerChanged(ctx context.Context, s shape) (*outcome, error) {
	return l.registerFlatOut(ctx, s.length/2, true)
}

// registerFlatOut ends on an odd count, after which a changed route must differ from the one before.
func (l *loaded) registerFlatOut(ctx context.Context, length time.Duration, changes bool) (*outcome, error) {
	register := l.registrar(changes)
	o, err := timeWork(l.pid, func(o *outcome) (err error) {
		for began := time.Now(); err == nil && (time.Since(began) < length && o.operations < maxRequests || o.operations%2 == 0); {
			err = errors.Join(register(o), ctx.Err())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, l.checkChangingTopic()
}

// registrar returns a function that has the changing group's master register again.
func (l *loaded) registrar(changes bool) func(*outcome) error {
	g := l.changingGroup()
	current := declare(l.version, l.topicsOf[g], changingTopic)
	next := current.restamped()
	if changes {
		next = declare(1-l.version, l.topicsOf[g], changingTopic)
	}
	frame, other := current.frameOf(g, 0), next.frameOf(g, 0)
	return func(o *outcome) error {
		if o.operations++; changes {
			l.version = 1 - l.version
		}
		frame, other = other, frame
		return l.brokers[g*l.brokersPerGroup].timed(frame, o.writes)
	}
}

func (l *loaded) checkChangingTopic() error {
	r, err := l.brokers[0].exchange(l.lookups[changingTopic])
	if err != nil {
		return err
	}
	return l.checkRoute(changingTopic, r.body)
}

func (l *loaded) lookUpDuringRegistrations(ctx context.Context, s shape) (*outcome, error) {
	register := l.registrar(true)
	o, err := l.readDuring(ctx, reading{s.connections, s.readsPerSecond, l.steadyTopics(), l.check}, func(o *outcome) error {
		return pace(ctx, s.writesPerSecond, 2*s.length, func(int) error { return register(o) })
	})
	if err != nil {
		return nil, err
	}
	o.operations += o.reads.TotalCount()
	return o, l.checkChangingTopic()
}
