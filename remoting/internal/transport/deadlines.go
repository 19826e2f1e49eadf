package transport

import (
	"errors"
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

const (
	// A connection that has been quiet for this long gives its buffer back.
	shrinkAfter = time.Second
	// A client that is being refused gets this long to send a header to answer.
	refusedPatience = 500 * time.Millisecond
)

var errIdle = errors.New("the connection is idle")

// patience returns how long the client may now be silent; zero is for ever.
func (c *Conn) patience() time.Duration {
	idle := time.Duration(c.server.Settings.ServerChannelMaxIdleTimeSeconds) * time.Second
	switch stall := limits.StallTimeout(c.server.Settings); {
	case !c.serveUntil.IsZero():
		return closingQuiet
	case c.isRefused:
		return refusedPatience
	case c.in.IsLarge() && !c.in.HasSlack() && (idle == 0 || stall < idle):
		return stall
	}
	return idle
}

// armRead only ever moves the deadline closer. One that comes too early is put
// right when it fires, which spares a busy connection a timer for each read.
func (c *Conn) armRead() {
	wait := c.patience()
	if c.in.HasSlack() && (wait == 0 || wait > shrinkAfter) {
		wait = shrinkAfter
	}
	if wait > 0 {
		c.wakeBy(c.lastTraffic.Add(wait))
	}
	if check := c.in.NextCheck(); !check.IsZero() {
		c.wakeBy(check)
	}
	c.armParking()
}

func (c *Conn) wakeBy(due time.Time) {
	if c.readDeadline.IsZero() || due.Before(c.readDeadline) {
		c.setReadDeadline(due)
	}
}

func (c *Conn) setReadDeadline(due time.Time) {
	c.readDeadline = due
	_ = c.socket.SetReadDeadline(due) // If the socket is closed, the read says so.
}

// readTimedOut returns nil if the connection may go on.
func (c *Conn) readTimedOut() error {
	c.setReadDeadline(time.Time{})
	now := time.Now()
	c.in.CheckPace(now)
	silence := now.Sub(c.lastTraffic)
	if silence >= shrinkAfter {
		c.in.Shrink()
	}
	switch patience := c.patience(); {
	case patience == 0 || silence < patience:
		if silence >= parkAfter && c.canPark() && c.park() {
			return errParked
		}
		return nil
	case c.server.isClosing() || c.isRefused:
	case c.excuseSilence(now):
		return nil
	case c.in.IsLarge():
		c.refuse(refusedStalled, fmt.Errorf(
			"it sent part of a request and then nothing for %v (stallTimeoutSeconds)", patience))
	default:
		c.server.Metrics.idleCloses.Inc()
	}
	return errIdle
}

// excuseSilence puts the deadline off if the silence may be our own doing.
func (c *Conn) excuseSilence(now time.Time) bool {
	if !c.server.Recovering() {
		return false
	}
	wait := c.grace.Extend(now)
	c.lastTraffic = now.Add(wait - c.patience())
	return wait > 0
}

func (c *Conn) noteTraffic() { c.lastTraffic, c.grace = time.Now(), backend.Grace{} }
