package load

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	brokersPerMixGroup = 2
	groupsPerMixTopic  = 4
	routesPerClient    = 20
)

// MixShape is the size of a deployment on an ordinary day.
type MixShape struct {
	Groups  int // Each has a master and a slave.
	Topics  int // Each is on four groups.
	Clients int
	Period  time.Duration // Every broker registers, and every client asks for its routes, once in this time.
	TLS     bool
	// Scattered gives every topic its own choice of groups, so that no two have the same route.
	// Otherwise the groups form clusters of four, and each topic is on one cluster.
	Scattered bool
}

// Mix is the brokers and clients of an ordinary day, all connected. Every broker registers with
// every server, as real ones do, but the clients all use the first, which is the one that is measured.
type Mix struct {
	shape   MixShape
	target  *Target
	brokers []*mixBroker
	clients []*mixClient
}

type mixBroker struct {
	group, id int
	bodies    [2]registrationBody // It sends them in turn. They differ only in a time stamp.
	conns     []*conn             // There is one for each server.
}

type mixClient struct {
	*conn
	topics    [routesPerClient]int
	checksums [routesPerClient]uint32 // These are of routes that have been checked.
}

// ConnectMix connects the brokers and the clients, and registers the brokers. The connections
// last until ctx ends.
func ConnectMix(ctx context.Context, shape MixShape, servers []Server) (*Mix, error) {
	newFleet := fleetInClusters
	if shape.Scattered {
		newFleet = NewFleet
	}
	fleet := newFleet(shape.Groups, brokersPerMixGroup, shape.Topics, groupsPerMixTopic)
	m := &Mix{shape: shape, target: &Target{Fleet: fleet, server: servers[0]}}
	for group, topics := range fleet.topicsOf {
		body := newRegistrationBody(0, topics, changingTopic)
		bodies := [2]registrationBody{body, body.withNewTimestamp()}
		for id := range brokersPerMixGroup {
			if err := m.addBroker(ctx, &mixBroker{group: group, id: id, bodies: bodies}, servers); err != nil {
				return nil, err
			}
		}
	}
	random := rand.New(rand.NewPCG(6, 7))
	for range shape.Clients {
		c, err := dialMaybeTLS(ctx, servers[0].Addr, shape.TLS)
		if err != nil {
			return nil, err
		}
		client := &mixClient{conn: c}
		for i := range client.topics {
			client.topics[i] = random.IntN(shape.Topics)
		}
		m.clients = append(m.clients, client)
		// A real client connects only when it has something to ask.
		if _, err := c.exchange(LookupFrame(client.topics[0], 0)); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *Mix) addBroker(ctx context.Context, b *mixBroker, servers []Server) error {
	for _, server := range servers {
		c, err := dialMaybeTLS(ctx, server.Addr, m.shape.TLS)
		if err != nil {
			return err
		}
		b.conns = append(b.conns, c)
	}
	m.brokers = append(m.brokers, b)
	_, err := b.register()
	return err
}

// RunPeriod has every broker and every client take its turn, spread evenly over one period.
// The first period decodes and checks every route, so it costs the load generator more.
func (m *Mix) RunPeriod(ctx context.Context) (*Outcome, error) {
	return timeWork(m.target.server.PID, func(o *Outcome) error {
		var both errgroup.Group
		both.Go(func() error {
			register := func(i int) ([]time.Duration, error) { return m.brokers[i].register() }
			return m.spread(ctx, len(m.brokers), o.Writes, register)
		})
		both.Go(func() error {
			lookUp := func(i int) ([]time.Duration, error) { return m.clients[i].lookUp(m.target) }
			return m.spread(ctx, len(m.clients), o.Reads, lookUp)
		})
		err := both.Wait()
		o.Operations = o.Reads.TotalCount() + o.Writes.TotalCount()
		return err
	})
}

// spread starts count turns at an even pace, and records the times that they return. No turn waits
// for an earlier one, so a server that stalls gets no less load.
func (m *Mix) spread(
	ctx context.Context, count int, latencies Latencies, turn func(int) ([]time.Duration, error),
) error {
	times := make([][]time.Duration, count)
	turns, running := errgroup.WithContext(ctx)
	began := time.Now()
	for i := 0; i < count && running.Err() == nil; i++ {
		turns.Go(func() (err error) {
			times[i], err = turn(i)
			return err
		})
		next := m.shape.Period * time.Duration(i+1) / time.Duration(count)
		time.Sleep(next - time.Since(began))
	}
	if err := turns.Wait(); err != nil {
		return err
	}
	for _, ofOneTurn := range times {
		for _, took := range ofOneTurn {
			latencies.record(took)
		}
	}
	return ctx.Err()
}

// register registers with all the servers at once, and returns how long the first one took.
func (b *mixBroker) register() ([]time.Duration, error) {
	b.bodies[0], b.bodies[1] = b.bodies[1], b.bodies[0]
	frame := b.bodies[0].frame(b.group, b.id)
	times := make([]time.Duration, len(b.conns))
	var servers errgroup.Group
	for i, c := range b.conns {
		servers.Go(func() error {
			began := time.Now()
			_, err := c.exchange(frame)
			times[i] = time.Since(began)
			return err
		})
	}
	if err := servers.Wait(); err != nil {
		return nil, fmt.Errorf("registering: %w", err)
	}
	return times[:1], nil
}

// lookUp asks for the client's routes one after the other, as RocketMQ's clients do.
func (c *mixClient) lookUp(t *Target) ([]time.Duration, error) {
	times := make([]time.Duration, len(c.topics))
	for i, topic := range c.topics {
		request := LookupFrame(topic, i)
		began := time.Now()
		r, err := c.exchange(request)
		times[i] = time.Since(began)
		if err != nil {
			return nil, fmt.Errorf("looking up %s: %w", TopicName(topic), err)
		}
		if checksum := crc32.ChecksumIEEE(r.body); checksum != c.checksums[i] {
			if err := t.checkRoute(topic, t.groupsOf[topic], r.body); err != nil {
				return nil, err
			}
			c.checksums[i] = checksum
		}
	}
	return times, nil
}
