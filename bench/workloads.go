package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"
)

// maxRequests bounds each loop in count, as its duration does in time.
const maxRequests = 100_000_000

// settleTimeout is how long a server may take to remove brokers.
const settleTimeout = 2 * time.Minute

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(connLifetime), 3) }

func record(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(int64(min(d, connLifetime))) // It is in range.
}

func p99Millis(h *hdrhistogram.Histogram) float64 {
	return millis(time.Duration(h.ValueAtPercentile(99)))
}

// lookupRate returns lookups a second, with inFlight on each connection.
func (l *loaded) lookupRate(ctx context.Context, connections, inFlight int, length time.Duration) (float64, error) {
	var answered atomic.Int64
	var stop atomic.Bool
	var workers errgroup.Group
	ready := make(chan struct{})
	for i := range connections {
		c, err := dial(ctx, l.addr, min(largeBuffer, max(4096, 2*l.bodySize)*inFlight))
		if err != nil {
			stop.Store(true)
			close(ready)
			return 0, errors.Join(err, workers.Wait())
		}
		workers.Go(func() error {
			defer c.close()
			<-ready
			n, err := l.keepBusy(c, inFlight, rand.New(rand.NewPCG(uint64(i), 3)), &stop)
			answered.Add(int64(n))
			return err
		})
	}
	start := time.Now()
	close(ready)
	sleep(ctx, length)
	stop.Store(true)
	err := workers.Wait()
	return float64(answered.Load()) / time.Since(start).Seconds(), errors.Join(err, ctx.Err())
}

func (l *loaded) keepBusy(c *conn, inFlight int, random *rand.Rand, stop *atomic.Bool) (answered int, err error) {
	var out []byte
	for sent := 0; ; {
		for out = out[:0]; sent-answered < inFlight && sent < maxRequests && !stop.Load(); sent++ {
			out = append(out, l.lookups[1+random.IntN(len(l.lookups)-1)]...)
		}
		if sent == answered {
			return answered, nil
		}
		if len(out) > 0 {
			if _, err := c.Write(out); err != nil {
				return answered, err
			}
		}
		for more := true; more; more = c.hasReply() {
			r, err := c.read()
			if err == nil {
				err = l.check(r)
			}
			if err != nil {
				return answered, err
			}
			answered++
		}
	}
}

// changer returns a function that sends the next registration, in which one
// topic has changed, and returns its time in milliseconds.
func (l *loaded) changer() func() (float64, error) {
	g := l.changingGroup()
	frames := [][]byte{registrationFrame(g, 0, 0, l.topicsOf[g]), registrationFrame(g, 0, 1, l.topicsOf[g])}
	return func() (float64, error) {
		l.version = 1 - l.version
		return l.brokers[g*l.brokersPerGroup].timed(frames[l.version])
	}
}

// registrationMillis returns the median of an odd count, after which the
// route must differ from the one before.
func (l *loaded) registrationMillis(count int) (float64, error) {
	change := l.changer()
	var times samples
	for range count | 1 {
		took, err := change()
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	r, err := l.brokers[0].exchange(l.lookups[changingTopic])
	if err == nil {
		err = l.checkRoute(changingTopic, r.body)
	}
	return times.median(), err
}

// p99DuringRegistrations sends 2,000 lookups and 50 registrations a second.
func (l *loaded) p99DuringRegistrations(ctx context.Context, length time.Duration) (float64, error) {
	change := l.changer()
	var writer errgroup.Group
	writer.Go(func() error {
		return pace(ctx, 50, length, func(int) error {
			_, err := change()
			return err
		})
	})
	p99, err := l.pacedLookups(ctx, 2000, length, l.check)
	return p99, errors.Join(err, writer.Wait())
}

// pacedLookups returns the p99 in milliseconds. It sends without waiting for
// replies, so that a stall counts for every lookup that it delays.
func (l *loaded) pacedLookups(ctx context.Context, perSecond int, length time.Duration, check func(reply) error) (float64, error) {
	c, err := dial(ctx, l.addr, largeBuffer)
	if err != nil {
		return 0, err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	order, start := rand.New(rand.NewPCG(4, 5)).Perm(len(l.lookups)-1), time.Now()
	topic := func(i int) int { return 1 + order[i%len(order)] }
	sentAt := make([]atomic.Int64, len(l.lookups))
	var sender errgroup.Group
	sender.Go(func() error {
		return pace(ctx, perSecond, length, func(i int) error {
			sentAt[topic(i)].Store(int64(time.Since(start)))
			_, err := c.Write(l.lookups[topic(i)])
			return err
		})
	})
	latencies := newHistogram()
	for i := range steps(perSecond, length) {
		r, err := c.read()
		arrived := time.Since(start)
		if err == nil {
			err = check(r)
		}
		if err != nil {
			return 0, errors.Join(err, sender.Wait())
		}
		if l.isFloor { // It answers in order, and copies no opaque.
			r.opaque = topic(i)
		}
		record(latencies, arrived-time.Duration(sentAt[r.opaque].Load()))
	}
	return p99Millis(latencies), sender.Wait()
}

func steps(perSecond int, length time.Duration) int {
	return min(max(1, int(length.Seconds()*float64(perSecond))), maxRequests)
}

func pace(ctx context.Context, perSecond int, length time.Duration, step func(i int) error) error {
	start := time.Now()
	for i := range steps(perSecond, length) {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		if err := errors.Join(ctx.Err(), step(i)); err != nil {
			return err
		}
	}
	return nil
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

// longestWaitDuring sends the requests in turn, one every millisecond, until work
// returns. It returns the longest wait for a reply, in milliseconds.
func longestWaitDuring(ctx context.Context, c *conn, requests [][]byte, work func() error) (longest float64, err error) {
	working, done := context.WithTimeout(ctx, connLifetime)
	var prober errgroup.Group
	prober.Go(func() error {
		for i := 0; i == 0 || working.Err() == nil; i++ {
			took, err := c.timed(requests[i%len(requests)])
			if err != nil {
				return err
			}
			longest = max(longest, took)
			sleep(working, time.Millisecond)
		}
		return nil
	})
	err = work()
	done()
	err = errors.Join(err, prober.Wait())
	return longest, err
}

// lookUpUntil repeats a lookup until isDone accepts its outcome or fails.
func lookUpUntil(c *conn, lookup []byte, isDone func(reply, error) (bool, error)) error {
	for began := time.Now(); time.Since(began) < settleTimeout; time.Sleep(time.Millisecond) {
		if done, err := isDone(c.exchange(lookup)); done || err != nil {
			return err
		}
	}
	return errors.New("a route did not change")
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
