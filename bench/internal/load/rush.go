package load

import (
	"context"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
)

// RushOutcome is the outcome of Rush. Its Writes are the registrations.
type RushOutcome struct {
	*Outcome
	Heartbeats Latencies
	Refused    int // The registrations that the server was too busy to take.
}

// Rush has new brokers all register at once, as after an outage. Each is a group of its own, and
// all have the same new topics. Meanwhile the fleet goes on with its lookups and heartbeats.
// The new brokers stay until Close.
func (t *Target) Rush(ctx context.Context, s Shape, brokers, topics int) (*RushOutcome, error) {
	conns, err := dialMany(ctx, t.server.Addr, brokers, largeBuffer/4)
	if err != nil {
		return nil, err
	}
	t.brokers = append(t.brokers, conns...)
	newGroups, newTopics := sequence(len(t.topicsOf), brokers), sequence(len(t.groupsOf), topics)
	body := newRegistrationBody(0, newTopics, changingTopic)
	registrations := make([]rushedRegistration, brokers)
	for i, group := range newGroups {
		registrations[i] = rushedRegistration{conn: conns[i], frame: net.Buffers{body.frameStart(group, 0), body}}
	}

	o := &RushOutcome{Heartbeats: newLatencies()}
	o.Outcome, err = t.pacedLookups(s).during(ctx, func(*Outcome) error {
		return t.heartbeatsDuring(ctx, 0, o.Heartbeats, func() error {
			var senders errgroup.Group
			for i := range registrations {
				senders.Go(registrations[i].send)
			}
			return senders.Wait()
		})
	})
	if err != nil {
		return nil, err
	}
	for _, r := range registrations {
		o.Operations++
		o.Writes.record(r.took)
		if r.wasRefused {
			o.Refused++
		}
	}

	lastTopic := newTopics[topics-1]
	route, err := conns[0].exchange(LookupFrame(lastTopic, 0))
	if err != nil || o.Refused > 0 { // Java may still carry out what it has refused, so any route could be right.
		return o, err
	}
	return o, t.checkRoute(lastTopic, newGroups, route.body)
}

type rushedRegistration struct {
	conn       *conn
	frame      net.Buffers // The body is shared, because a copy for each broker would take too much memory.
	took       time.Duration
	wasRefused bool
}

func (r *rushedRegistration) send() error {
	began := time.Now()
	_, err := r.frame.WriteTo(r.conn)
	if err == nil {
		_, err = r.conn.read()
	}
	r.took = time.Since(began)
	r.wasRefused = isRefusal(err, codeBusy)
	if r.wasRefused {
		return nil
	}
	return err
}
