package load

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"time"
)

// The workloads in this file need a wide fleet: one in which every group holds every topic.

// Age makes the server's tables look long used. One broker gives each topic queues of its own,
// one update at a time as `mqadmin updateTopic` makes it do, and then puts them all back.
func (t *Target) Age(ctx context.Context) error {
	topics, broker := t.topicsOf[0], t.masterOf(0)
	for i, topic := range topics {
		update := newRegistrationBody(1+i, []int{topic}, topic)
		if _, err := broker.exchange(update.frame(0, 0)); err != nil {
			return err
		}
	}
	if _, err := broker.exchange(RegistrationFrame(0, 0, 0, topics)); err != nil {
		return err
	}
	return t.learnRoutes(ctx)
}

// ChurnOutcome is the outcome of Churn. Its Writes are the joins and the leaves together.
type ChurnOutcome struct {
	*Outcome
	Joins, Leaves Latencies
}

// Churn has one more group join and leave five times a second, among lookups at a fifth of the usual pace.
func (t *Target) Churn(ctx context.Context, s Shape) (*ChurnOutcome, error) {
	c, err := dial(ctx, t.server.Addr, largeBuffer)
	if err != nil {
		return nil, err
	}
	defer c.close()
	const topic = 1 // Any would do, because all have the same route.
	newGroup := len(t.topicsOf)
	allGroups := append(slices.Clone(t.groupsOf[topic]), newGroup)
	registration, unregistration := RegistrationFrame(newGroup, 0, 0, t.topicsOf[0]), unregistrationFrame(newGroup)
	lacksNewGroup := func(r reply) bool { return len(r.body) <= t.routeSize }
	leave := func() error {
		if _, err := c.exchange(unregistration); err != nil {
			return err
		}
		// Java answers before it has done anything, so only a lookup shows that the group has left.
		hasLeft := func(r reply, err error) (bool, error) { return lacksNewGroup(r), err }
		return c.repeatUntil(ctx, t.lookups[topic], hasLeft)
	}

	// Join once without timing it, to learn the route that has the new group.
	_, joinErr := c.exchange(registration)
	joined, err := c.exchange(t.lookups[topic])
	joinedChecksum := crc32.ChecksumIEEE(joined.body)
	if err := errors.Join(joinErr, err, t.checkRoute(topic, allGroups, joined.body), leave()); err != nil {
		return nil, err
	}
	lookups := t.pacedLookups(s)
	lookups.perSecond = max(1, s.ReadsPerSecond/5)
	lookups.check = func(r reply) error {
		switch {
		case lacksNewGroup(r):
			return t.checkReply(r)
		case crc32.ChecksumIEEE(r.body) == joinedChecksum:
			return nil
		}
		return t.checkRoute(r.opaque, allGroups, r.body)
	}

	o := &ChurnOutcome{Joins: newLatencies(), Leaves: newLatencies()}
	o.Outcome, err = lookups.during(ctx, func(*Outcome) error {
		return Pace(ctx, 5, 2*s.Length, func(int) error {
			if err := c.timeExchange(registration, o.Joins); err != nil {
				return err
			}
			began := time.Now()
			err := leave()
			o.Leaves.record(time.Since(began))
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	o.Writes.Merge(o.Joins.Histogram)
	o.Writes.Merge(o.Leaves.Histogram)
	o.Operations = o.Writes.TotalCount()
	return o, nil
}
