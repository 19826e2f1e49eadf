// Package load is the load generator. It registers a simulated fleet with a server, puts that
// server under one workload at a time, checks every reply, and says how long things took.
// It neither starts servers nor keeps results.
package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Shape says how hard a server is loaded.
type Shape struct {
	Connections     int           // The connections that send pipelined or paced lookups.
	InFlight        int           // The lookups that a pipelining connection sends at once.
	Callers         int           // The connections or goroutines that each wait for every reply.
	ReadsPerSecond  int           // The pace of lookups, over all connections.
	WritesPerSecond int           // The pace of registrations.
	Length          time.Duration // The length of a throughput measurement.
}

// DefaultTopics is the number of topics in the published results.
const DefaultTopics = 10000

// DefaultShape is the load of the published results.
var DefaultShape = Shape{
	Connections: 8, InFlight: 64, Callers: 64, ReadsPerSecond: 5000, WritesPerSecond: 50, Length: time.Second,
}

// Server is a running name server.
type Server struct {
	Addr    string
	PID     int  // Zero if it is not known. Outcomes then have no processor time.
	IsFloor bool // The floor gives one reply to everything, so its routes are not checked.
}

// Answers reports whether a server at that address answers a request.
func Answers(ctx context.Context, addr string) bool {
	_, err := askOnce(ctx, addr, clusterInfoFrame(), largeBuffer)
	return err == nil
}

// AwaitEmpty waits until the previous fleet has left the server. It fails if the server has
// any other brokers, because simulated brokers would then end up in real routes.
func (s Server) AwaitEmpty(ctx context.Context) error {
	if s.IsFloor {
		return nil
	}
	c, err := dial(ctx, s.Addr, clusterInfoBuffer)
	if err != nil {
		return err
	}
	defer c.close()
	return c.repeatUntil(ctx, clusterInfoFrame(), func(r reply, err error) (bool, error) {
		groups := strings.Count(string(r.body), `"cluster"`)
		ours := strings.Count(string(r.body), `"cluster":"`+Cluster+`"`)
		if ours < groups {
			return false, errors.New(
				"it has brokers that are not the benchmark's; load only a server that nobody else uses")
		}
		return groups == 0, err
	})
}

// Target is a server with a fleet registered, and the replies that it must give.
// It takes one workload at a time.
type Target struct {
	*Fleet
	server    Server
	brokers   []*conn  // By group, then by id.
	lookups   [][]byte // By topic. The opaque is the topic's number, so a reply says what to compare it with.
	checksums []uint32 // By topic, the checksum of a route that has been checked.
	routeSize int      // The size of the last topic's route. The others are much the same.
	version   int      // The version that the changing group's master last registered.
}

// Register registers the fleet, and then looks up and checks every topic. The brokers stay
// connected until the caller calls Close, or ctx ends.
func Register(ctx context.Context, server Server, fleet *Fleet) (_ *Target, err error) {
	t := &Target{Fleet: fleet, server: server}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	for group := range fleet.topicsOf {
		for id := range fleet.brokersPerGroup {
			c, err := t.connectBroker(ctx, group, id)
			if err != nil {
				return nil, err
			}
			t.brokers = append(t.brokers, c)
		}
	}
	if err := t.learnRoutes(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Target) connectBroker(ctx context.Context, group, id int) (*conn, error) {
	c, err := dial(ctx, t.server.Addr, smallBuffer)
	if err != nil {
		return nil, err
	}
	if _, err := c.exchange(RegistrationFrame(group, id, 0, t.topicsOf[group])); err != nil {
		c.close()
		return nil, fmt.Errorf("registering: %w", err)
	}
	return c, nil
}

// Close disconnects the brokers.
func (t *Target) Close() { closeAll(t.brokers) }

// KeepAlive sends a request on each broker's connection, so that no server closes it as idle.
func (t *Target) KeepAlive() error {
	for _, c := range t.brokers {
		if _, err := c.exchange(t.lookups[1]); err != nil {
			return err
		}
	}
	return nil
}

// Run puts the server under one of the workloads that suit any fleet: pipelined, single,
// unchanged, changed or paced. docs/performance.md describes them.
func (t *Target) Run(ctx context.Context, workload string, s Shape) (*Outcome, error) {
	switch workload {
	case "pipelined":
		return t.lookUpFlatOut(ctx, s.Connections, s.InFlight, s.Length)
	case "single":
		return t.lookUpFlatOut(ctx, s.Callers, 1, s.Length)
	case "unchanged", "changed":
		return t.registerFlatOut(ctx, s.Length/2, workload == "changed")
	case "paced":
		return t.lookUpDuringRegistrations(ctx, s)
	}
	return nil, fmt.Errorf("there is no workload %q", workload)
}
