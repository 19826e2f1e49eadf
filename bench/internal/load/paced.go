package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

// pacedLookups are lookups that keep their own pace, whatever else the server is doing.
type pacedLookups struct {
	target                 *Target
	connections, perSecond int
	topics                 []int
	check                  func(reply) error // The reply's opaque is its topic.
}

// pacedLookups returns lookups of the steady topics. A workload may change their fields.
func (t *Target) pacedLookups(s Shape) pacedLookups {
	return pacedLookups{t, s.Connections, s.ReadsPerSecond, t.steadyTopics(), t.checkReply}
}

// during times work, and sends the lookups until it returns. They are the outcome's Reads.
func (p pacedLookups) during(ctx context.Context, work func(*Outcome) error) (*Outcome, error) {
	conns, err := dialMany(ctx, p.target.server.Addr, p.connections, largeBuffer+2*p.target.routeSize)
	if err != nil {
		return nil, err
	}
	defer closeAll(conns)
	sending, stopSending := context.WithTimeout(ctx, longestTurn)
	defer stopSending()
	var clients errgroup.Group
	var parts []*Outcome
	for i, c := range conns {
		part, sent := newOutcome(), make(chan sentLookup, 4096)
		parts = append(parts, part)
		clients.Go(func() error { return p.send(sending, c, i, sent) })
		clients.Go(func() error {
			defer stopSending() // After a failure, the senders must not fill their channels.
			return p.receive(c, sent, part.Reads)
		})
	}
	o, err := timeWork(p.target.server.PID, work)
	stopSending()
	err = errors.Join(err, clients.Wait())
	o.add(parts)
	return o, err
}

type sentLookup struct {
	topic int
	at    time.Time
}

// send sends one connection's share of the lookups, at least one, with opaques that count from zero.
// It does not wait for replies, so that a stall counts for every lookup that it delays.
func (p pacedLookups) send(ctx context.Context, c *conn, connection int, sent chan<- sentLookup) error {
	defer close(sent)
	random := rand.New(rand.NewPCG(uint64(connection), 5))
	start := time.Now()
	for i := range maxRequests {
		due := time.Duration(i*p.connections+connection) * time.Second / time.Duration(p.perSecond)
		Sleep(ctx, due-time.Since(start))
		topic := p.topics[random.IntN(len(p.topics))]
		request := LookupFrame(topic, i)
		if ctx.Err() != nil && i > 0 {
			break
		}
		select {
		case sent <- sentLookup{topic, time.Now()}:
		case <-time.After(waitTimeout):
			return errors.New("lookups are not being answered")
		}
		if _, err := c.Write(request); err != nil {
			return err
		}
	}
	return nil
}

// receive reads a reply for each lookup that was sent. Java's come in any order.
func (p pacedLookups) receive(c *conn, sent <-chan sentLookup, latencies Latencies) error {
	var lookups []sentLookup // By opaque.
	// wasSent waits until that lookup has been sent, or the sender has stopped.
	wasSent := func(opaque int) bool {
		for len(lookups) <= opaque {
			next, ok := <-sent
			if !ok {
				return false
			}
			lookups = append(lookups, next)
		}
		return opaque >= 0
	}
	for answered := 0; wasSent(answered); answered++ {
		got, err := c.read()
		arrived := time.Now()
		if err != nil {
			return err
		}
		if p.target.server.IsFloor { // It answers in order, and does not copy the opaque.
			got.opaque = answered
		}
		if !wasSent(got.opaque) {
			return fmt.Errorf("a reply has the unknown opaque %d", got.opaque)
		}
		lookup := lookups[got.opaque]
		latencies.record(arrived.Sub(lookup.at))
		if err := p.check(reply{lookup.topic, got.body}); err != nil {
			return err
		}
	}
	return nil
}

// heartbeatsDuring has a group's master send a heartbeat every millisecond, until work returns.
func (t *Target) heartbeatsDuring(ctx context.Context, group int, latencies Latencies, work func() error) error {
	master, heartbeat := t.masterOf(group), heartbeatFrame(group)
	sending, stopSending := context.WithTimeout(ctx, longestTurn)
	var broker errgroup.Group
	broker.Go(func() (err error) {
		for i := 0; err == nil && (i == 0 || sending.Err() == nil); i++ {
			err = master.timeExchange(heartbeat, latencies)
			Sleep(sending, time.Millisecond)
		}
		return err
	})
	err := work()
	stopSending()
	return errors.Join(err, broker.Wait())
}
