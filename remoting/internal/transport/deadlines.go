package transport

import (
	"errors"
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
)

const (
	// A connection that has been quiet for this long gives its buffer back.
	shrinkAfter = time.Second
	// A client that is being refused gets this long to send a header to answer.
	turnedAwayPatience = 500 * time.Millisecond
)

var errIdle = errors.New("the connection is idle")

func (s *Server) stallTimeout() time.Duration {
	return time.Duration(s.settings.StallTimeoutSeconds) * time.Second
}

// patience returns how long the client may now be silent; zero is for ever.
func (c *conn) patience() time.Duration {
	idle := time.Duration(c.server.settings.ServerChannelMaxIdleTimeSeconds) * time.Second
	switch stall := c.server.stallTimeout(); {
	case !c.drainUntil.IsZero():
		return drainQuiet
	case c.turnedAway:
		return turnedAwayPatience
	case c.in.IsLarge() && !c.in.HasSlack() && (idle == 0 || stall < idle):
		return stall
	}
	return idle
}

// armRead only ever moves the deadline closer. One that comes too early is put
// right when it fires, which spares a busy connection a timer for each read.
func (c *conn) armRead() {
	wait := c.patience()
	if c.in.HasSlack() && (wait == 0 || wait > shrinkAfter) {
		wait = shrinkAfter
	}
	if wait > 0 {
		c.wakeBy(c.lastTraffic.Add(wait))
	}
	if c.awaitsEvent() {
		c.wakeBy(c.watch.due)
	}
	if c.in.IsClaimed() {
		if c.pace.nextLook.IsZero() {
			c.pace.begin(time.Now(), len(c.in.Unread()), c.in.ClaimedLength())
		}
		c.wakeBy(c.pace.nextLook)
	}
}

func (c *conn) wakeBy(due time.Time) {
	if c.readDeadline.IsZero() || due.Before(c.readDeadline) {
		c.setReadDeadline(due)
	}
}

func (c *conn) setReadDeadline(due time.Time) {
	c.readDeadline = due
	_ = c.socket.SetReadDeadline(due) // If the socket is closed, the read says so.
}

// readTimedOut returns nil if the connection may go on.
func (c *conn) readTimedOut() error {
	c.setReadDeadline(time.Time{})
	now := time.Now()
	if c.server.isClosing() && c.drainUntil.IsZero() {
		c.lastTraffic, c.drainUntil = now, now.Add(drainLimit)
	}
	c.pace.look(now, len(c.in.Unread()))
	silence := now.Sub(c.lastTraffic)
	if silence >= shrinkAfter {
		c.in.Shrink()
	}
	switch patience := c.patience(); {
	case patience == 0 || silence < patience:
		return nil
	case c.server.isClosing() || c.turnedAway:
	case c.excuseSilence(now):
		return nil
	case c.in.IsLarge():
		c.refuse(refusedStalled, fmt.Errorf("it sent part of a request and then nothing for %v (stallTimeoutSeconds)", patience))
	default:
		c.server.counters.idleCloses.Add(1)
	}
	return errIdle
}

// excuseSilence puts the deadline off if the silence may be our own doing.
func (c *conn) excuseSilence(now time.Time) bool {
	if !c.server.backend.Recovering() {
		return false
	}
	wait := c.grace.Extend(now)
	c.lastTraffic = now.Add(wait - c.patience())
	return wait > 0
}

func (c *conn) noteTraffic() { c.lastTraffic, c.grace = time.Now(), actors.Grace{} }

// write blocks while the client does not read, which holds back its requests, and
// fails if that lasts. The caller has counted held bytes of the replies' share.
func (c *conn) write(data []byte, held int) error {
	_, err := c.out.Write(c.stream, data, held)
	c.noteTraffic()
	return err
}

func (c *conn) dropSlowReader(waited time.Duration) {
	c.refuse(refusedSlowReader, fmt.Errorf("it did not read its replies for %v (stallTimeoutSeconds, or less near maxBufferedBytes)", waited))
	c.cutOff()
}
