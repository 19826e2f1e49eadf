package limits

import (
	"sync/atomic"
	"time"
)

// A connection beyond the limit stays open for at least this long, to be told why it is refused.
const timeToHear = 100 * time.Millisecond

// SpareHTTPConnections is how many connections HTTP may have beyond maxHttpConnections.
const SpareHTTPConnections = 8

// Spare returns how many sockets a TCP port may have beyond maxConnections for each of two
// purposes: to tell clients why they are refused, and to dial out.
func Spare(maxConnections int) int { return min(4+maxConnections/16, 256) }

// Connections counts the connections of one port. It is safe for concurrent use.
type Connections struct {
	most     int64
	admitted atomic.Int64
	refused  chan refusedConnection // It has the latest ones, the oldest first.
}

type refusedConnection struct {
	at    time.Time
	close func()
}

// NewConnections admits most connections, or any number if that is zero. Beyond those, it
// keeps so many spare ones open.
func NewConnections(most, spare int) *Connections {
	return &Connections{most: int64(most), refused: make(chan refusedConnection, max(1, spare-1))}
}

// Count returns how many connections are admitted now.
func (c *Connections) Count() int { return int(c.admitted.Load()) }

// Admit reports whether there is room for another connection. If so, Leave must follow.
func (c *Connections) Admit() bool {
	if c.admitted.Add(1) > c.most && c.most > 0 {
		c.Leave()
		return false
	}
	return true
}

// Leave follows the end of an admitted connection.
func (c *Connections) Leave() { c.admitted.Add(-1) }

// KeepAsSpare takes a connection that has not been admitted, and is being told so. To make
// room, it closes the oldest such one, so silent clients cannot keep a health check out.
// Call it where connections are accepted: it may wait for the oldest to have had its time,
// and further clients then stay in the kernel's backlog.
func (c *Connections) KeepAsSpare(closeIt func()) {
	latest := refusedConnection{time.Now(), closeIt}
	for {
		select {
		case c.refused <- latest:
			return
		default:
		}
		oldest := <-c.refused
		time.Sleep(timeToHear - time.Since(oldest.at))
		oldest.close()
	}
}
