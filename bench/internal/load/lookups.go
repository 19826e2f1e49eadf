package load

import (
	"context"
	"math/rand/v2"
	"time"
)

// lookUpFlatOut has each connection send a batch of random lookups, read all the replies, and start over.
func (t *Target) lookUpFlatOut(ctx context.Context, connections, inFlight int, length time.Duration) (*Outcome, error) {
	replySize := 2 * t.routeSize // This leaves room for the header.
	batchSize := min(largeBuffer, max(smallBuffer, replySize)*inFlight)
	conns, err := dialMany(ctx, t.server.Addr, connections, batchSize+replySize)
	if err != nil {
		return nil, err
	}
	defer closeAll(conns)
	steadyLookups := t.lookups[changingTopic+1:]
	return timeWorkers(t.server.PID, connections, func(i int, o *Outcome) error {
		random := rand.New(rand.NewPCG(uint64(i), 3))
		end := time.Now().Add(length)
		var batch []byte
		for (time.Now().Before(end) || o.Operations == 0) && o.Operations < maxRequests && ctx.Err() == nil {
			batch = batch[:0]
			for range inFlight {
				batch = append(batch, steadyLookups[random.IntN(len(steadyLookups))]...)
			}
			if err := t.exchangeBatch(conns[i], batch, inFlight, o); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// exchangeBatch sends count lookups and checks their replies. To save time, it reads the clock
// only once for all the replies that arrive together.
func (t *Target) exchangeBatch(c *conn, batch []byte, count int, o *Outcome) error {
	sent := time.Now()
	if _, err := c.Write(batch); err != nil {
		return err
	}
	var waited time.Duration
	for range count {
		wasBuffered := c.hasReply()
		r, err := c.read()
		if err != nil {
			return err
		}
		if !wasBuffered {
			waited = time.Since(sent)
		}
		if err := t.checkReply(r); err != nil {
			return err
		}
		o.Operations++
		o.Reads.record(waited)
	}
	return nil
}

// WithIdleClients connects count clients, has each make one lookup, and calls measure while
// they are all still connected.
func (t *Target) WithIdleClients(ctx context.Context, count int, useTLS bool, measure func() error) error {
	const perSecond = 2500 // A faster pace would measure the burst, and not what each client leaves behind.
	began := time.Now()
	for i := range count {
		time.Sleep(time.Duration(i)*time.Second/perSecond - time.Since(began))
		c, err := dialMaybeTLS(ctx, t.server.Addr, useTLS)
		if err != nil {
			return err
		}
		defer c.close()
		if _, err := c.exchange(t.lookups[i%len(t.lookups)]); err != nil {
			return err
		}
	}
	return measure()
}
