package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxRequests bounds each loop in count, as its duration does in time.
const maxRequests = 100_000_000

// reading is lookups that keep their own pace, whatever else goes on.
type reading struct {
	connections, perSecond int
	topics                 []int
	check                  func(reply) error
}

// readDuring times work, and the lookups that are sent until it returns.
func (l *loaded) readDuring(ctx context.Context, r reading, work func(*outcome) error) (*outcome, error) {
	conns, err := dialMany(ctx, l.addr, r.connections, largeBuffer+2*l.bodySize)
	defer closeAll(conns)
	if err != nil {
		return nil, err
	}
	working, done := context.WithTimeout(ctx, longestTurn)
	defer done()
	var readers errgroup.Group
	var parts []*outcome
	for i, c := range conns {
		part, sent := newOutcome(), make(chan sentLookup, 4096)
		parts = append(parts, part)
		readers.Go(func() error { return r.send(working, c, i, sent) })
		readers.Go(func() error {
			defer done() // After a failure, the senders must not wait for room.
			return r.receive(c, sent, part.reads, l.isFloor)
		})
	}
	o, err := timeWork(l.pid, work)
	done()
	err = errors.Join(err, readers.Wait())
	o.add(parts...)
	return o, err
}

type sentLookup struct {
	topic int
	at    time.Time
}

// send does not wait for replies, so that a stall counts for every lookup that it delays.
func (r reading) send(ctx context.Context, c *conn, connection int, sent chan<- sentLookup) error {
	defer close(sent)
	random, start := rand.New(rand.NewPCG(uint64(connection), 5)), time.Now()
	for i := range maxRequests {
		sleep(ctx, time.Until(start.Add(time.Duration(i*r.connections+connection)*time.Second/time.Duration(r.perSecond))))
		topic := r.topics[random.IntN(len(r.topics))]
		request := lookupFrame(topic, i)
		if ctx.Err() != nil && i > 0 {
			break
		}
		select {
		case sent <- sentLookup{topic, time.Now()}:
		case <-time.After(settleTimeout):
			return errors.New("lookups are not being answered")
		}
		if _, err := c.Write(request); err != nil {
			return err
		}
	}
	return nil
}

// receive takes replies in any order, since Java's are. The floor's are in order, and have no opaque.
func (r reading) receive(c *conn, sent <-chan sentLookup, waits latencies, isFloor bool) error {
	var lookups []sentLookup // By opaque.
	wasSent := func(opaque int) bool {
		for len(lookups) <= opaque {
			next, isMore := <-sent
			if !isMore {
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
		if isFloor {
			got.opaque = answered
		}
		if !wasSent(got.opaque) {
			return fmt.Errorf("a reply has the unknown opaque %d", got.opaque)
		}
		lookup := lookups[got.opaque]
		waits.record(arrived.Sub(lookup.at))
		if err := r.check(reply{lookup.topic, got.body}); err != nil {
			return err
		}
	}
	return nil
}

// pace takes length in all, unless the steps are slower.
func pace(ctx context.Context, perSecond int, length time.Duration, step func(i int) error) error {
	start := time.Now()
	for i := 0; i == 0 || i < maxRequests && time.Since(start) < length; i++ {
		if err := errors.Join(ctx.Err(), step(i)); err != nil {
			return err
		}
		time.Sleep(min(time.Until(start.Add(time.Duration(i+1)*time.Second/time.Duration(perSecond))), time.Until(start.Add(length))))
	}
	return nil
}

// beatDuring has a broker send a heartbeat every millisecond, until work returns.
func beatDuring(ctx context.Context, c *conn, heartbeat []byte, waits latencies, work func() error) error {
	working, done := context.WithTimeout(ctx, longestTurn)
	var broker errgroup.Group
	broker.Go(func() (err error) {
		for i := 0; err == nil && (i == 0 || working.Err() == nil); i++ {
			err = c.timed(heartbeat, waits)
			sleep(working, time.Millisecond)
		}
		return err
	})
	err := work()
	done()
	return errors.Join(err, broker.Wait())
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
