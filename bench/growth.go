package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

const wideGroups = 300

// measureWide has every group hold every topic.
func (r *report) measureWide(ctx context.Context, c contender) error {
	t := r.beginWith(ctx, c, newFleet(wideGroups, 1, r.topics, wideGroups))
	defer t.end()
	const perSecond = 500
	t.take(wideMemory, func() (float64, error) { return t.residentMB(ctx) })
	t.take(wideQuietP99, func() (float64, error) { return t.pacedLookups(ctx, perSecond, r.length, t.check) })
	var joins, leaves samples
	t.take(wideBusyP99, func() (float64, error) {
		var churn errgroup.Group
		churn.Go(func() (err error) {
			joins, leaves, err = t.joinAndLeave(ctx, r.length)
			return err
		})
		p99, err := t.pacedLookups(ctx, perSecond, r.length, func(got reply) error {
			if len(got.body) > t.bodySize { // It has the extra group.
				return nil
			}
			return t.check(got)
		})
		return p99, errors.Join(err, churn.Wait())
	})
	t.take(wideJoin, func() (float64, error) { return joins.median(), nil })
	t.take(wideLeave, func() (float64, error) { return leaves.median(), nil })
	return t.err
}

// joinAndLeave has one more group come and go, five times a second.
func (l *loaded) joinAndLeave(ctx context.Context, length time.Duration) (joins, leaves samples, err error) {
	g := len(l.topicsOf)
	join, leave := registrationFrame(g, 0, 0, l.topicsOf[0]), unregistrationFrame(g, 0)
	err = pace(ctx, 5, length, func(int) error {
		joined, joinErr := l.brokers[0].timed(join)
		left, leaveErr := l.brokers[0].timed(leave)
		joins, leaves = append(joins, joined), append(leaves, left)
		return errors.Join(joinErr, leaveErr)
	})
	return joins, leaves, err
}
