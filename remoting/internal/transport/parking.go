package transport

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// A client asks for its routes every 30 s, and is silent in between. A goroutine and a buffer would
// take three quarters of its memory. So a quiet connection is parked: its goroutine ends, and a new
// one starts when there is something to do.

// A connection is parked once it has been quiet for between one and two of these.
const parkAfter = 200 * time.Millisecond

// errParked ends a connection's goroutine, which must not touch the connection again.
var errParked = errors.New("the connection is parked")

// These are the states of a parking.
const (
	running = iota
	parked
	wanted // Somebody tried to unpark it while it was running, so it may have work that it has not seen.
)

// parking is what a connection needs in order to do without a goroutine.
type parking struct {
	poller     *poller // It is nil if the connection cannot be parked.
	descriptor int     // It is that of the socket, once the poller has watched that.
	state      atomic.Int32
	timer      *time.Timer // It unparks the connection when that has been idle for too long.
}

// canPark reports whether the connection is between two requests.
func (c *Conn) canPark() bool {
	isServing := c.handler != nil && !c.isRefused && c.serveUntil.IsZero()
	return c.parking.poller != nil && isServing && len(c.in.Unread()) == 0
}

// armParking makes sure that a read times out soon, so that the connection can then be parked.
func (c *Conn) armParking() {
	isArmed := !c.readDeadline.IsZero() && c.readDeadline.Sub(c.lastTraffic) <= 2*parkAfter
	if !isArmed && c.canPark() {
		c.wakeBy(time.Now().Add(parkAfter + limits.UntilNext(parkAfter)))
	}
}

// park reports whether it has parked the connection. It must follow a read that has timed out, since
// only then is it sure that TLS holds no bytes which the poller cannot see.
func (c *Conn) park() bool {
	// From here on, an unpark either makes the last step fail or comes after it.
	c.parking.state.Store(running)
	if c.later.areReady() || c.parking.poller.watch(c) != nil {
		return false
	}
	c.in.Release()
	if patience := c.patience(); patience > 0 {
		c.unparkAfter(time.Until(c.lastTraffic.Add(patience)))
	}
	return c.parking.state.CompareAndSwap(running, parked)
}

func (c *Conn) unparkAfter(wait time.Duration) {
	if c.parking.timer == nil {
		c.parking.timer = time.AfterFunc(wait, c.unpark)
	} else {
		c.parking.timer.Reset(wait)
	}
}

// unpark gives a parked connection a goroutine. Any goroutine may call it, at any time.
func (c *Conn) unpark() {
	if c.parking.state.Swap(wanted) == parked {
		go c.run(c.serveRequests)
	}
}

// endParking lets go of a connection that has ended.
func (c *Conn) endParking() {
	if c.parking.timer != nil {
		c.parking.timer.Stop()
	}
	if c.parking.poller != nil {
		c.parking.poller.forget(c)
	}
}
