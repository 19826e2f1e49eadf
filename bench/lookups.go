package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

func (l *loaded) lookUpPipelined(ctx context.Context, s shape) (*outcome, error) {
	return l.lookUpFlatOut(ctx, s.connections, s.inFlight, s.length)
}

func (l *loaded) lookUpSingly(ctx context.Context, s shape) (*outcome, error) {
	return l.lookUpFlatOut(ctx, s.callers, 1, s.length)
}

func (l *loaded) lookUpFlatOut(ctx context.Context, connections, inFlight int, length time.Duration) (*outcome, error) {
	conns, err := dialMany(ctx, l.addr, connections, min(largeBuffer, max(4096, 2*l.bodySize)*inFlight)+2*l.bodySize)
	defer closeAll(conns)
	if err != nil {
		return nil, err
	}
	return together(l.pid, connections, func(i int, o *outcome) error {
		random, end := rand.New(rand.NewPCG(uint64(i), 3)), time.Now().Add(length)
		var batch []byte
		for now := time.Now(); (now.Before(end) || o.operations == 0) && o.operations < maxRequests && ctx.Err() == nil; now = time.Now() {
			batch = batch[:0]
			for range inFlight {
				batch = append(batch, l.lookups[1+random.IntN(len(l.lookups)-1)]...)
			}
			if err := l.exchangeBatch(conns[i], batch, inFlight, o); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// exchangeBatch reads the clock once for all the replies that arrive together.
func (l *loaded) exchangeBatch(c *conn, batch []byte, count int, o *outcome) error {
	sent, waited := time.Now(), time.Duration(0)
	if _, err := c.Write(batch); err != nil {
		return err
	}
	for range count {
		wasThere := c.hasReply()
		r, err := c.read()
		if !wasThere {
			waited = time.Since(sent)
		}
		if err == nil {
			err = l.check(r)
		}
		if err != nil {
			return err
		}
		o.operations++
		o.reads.record(waited)
	}
	return nil
}

// together runs workers at once, each with an outcome of its own, and adds those up.
func together(pid, workers int, work func(worker int, o *outcome) error) (*outcome, error) {
	parts := make([]*outcome, workers)
	for i := range parts {
		parts[i] = newOutcome()
	}
	total, err := timeWork(pid, func(*outcome) error {
		var all errgroup.Group
		for i, part := range parts {
			all.Go(func() error { return work(i, part) })
		}
		return all.Wait()
	})
	total.add(parts...)
	return total, err
}

// withIdleClients calls measure while count clients, which have each made one
// lookup, stay connected.
func (l *loaded) withIdleClients(ctx context.Context, count int, measure func() (float64, error)) (float64, error) {
	for i := range count {
		c, err := dial(ctx, l.addr, 2048)
		if err != nil {
			return 0, err
		}
		defer c.close()
		if _, err := c.exchange(l.lookups[i%len(l.lookups)]); err != nil {
			return 0, err
		}
	}
	return measure()
}

// settleTimeout is how long a server may take to remove brokers.
const settleTimeout = 2 * time.Minute

// lookUpUntil repeats a lookup until isDone accepts its outcome or fails.
func lookUpUntil(c *conn, lookup []byte, isDone func(reply, error) (bool, error)) error {
	for began := time.Now(); time.Since(began) < settleTimeout; time.Sleep(time.Millisecond) {
		if done, err := isDone(c.exchange(lookup)); done || err != nil {
			return err
		}
	}
	return errors.New("a route did not change")
}
