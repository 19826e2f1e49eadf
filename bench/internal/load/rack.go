package load

import (
	"context"
	"slices"
)

// rackSize returns how many brokers LoseRack disconnects. They are the fleet's first.
func (t *Target) rackSize() int { return len(t.brokers) / 3 }

// LoseRack closes the connections of a third of the brokers, and runs until a topic of each is
// unknown. Meanwhile the other topics are looked up, and a surviving broker sends heartbeats,
// which are the outcome's Writes. The fleet must have one broker in a group, and one group for a topic.
func (t *Target) LoseRack(ctx context.Context, s Shape) (*Outcome, error) {
	lastGroup := len(t.brokers) - 1
	observer := t.masterOf(lastGroup - 1)
	lookups := t.pacedLookups(s)
	lookups.topics = slices.Concat(t.topicsOf[t.rackSize():]...)
	return lookups.during(ctx, func(o *Outcome) error {
		o.Operations = int64(t.rackSize())
		return t.heartbeatsDuring(ctx, lastGroup, o.Writes, func() error {
			closeAll(t.brokers[:t.rackSize()])
			for _, topics := range t.topicsOf[:t.rackSize()] {
				if err := observer.repeatUntil(ctx, t.lookups[topics[0]], isUnknownTopic); err != nil {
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

// RestoreRack registers the brokers that LoseRack has disconnected.
func (t *Target) RestoreRack(ctx context.Context) error {
	for group := range t.rackSize() {
		c, err := t.connectBroker(ctx, group, 0)
		if err != nil {
			return err
		}
		t.brokers[group] = c
	}
	return nil
}
