package limits

import (
	"runtime"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Each use has its own part of maxBufferedBytes, so that none can crowd another out. These
// numbers divide it.
const (
	requestsPart = 2
	repliesPart  = 4
	// HTTPPart is for HTTP's replies and streams.
	HTTPPart = 8
	// The gateway has this for its requests, and again for its replies.
	gatewayPart = 16
	// The topics that watches list are kept for long, so this part comes on top of the others.
	watchListsPart = 16
)

// LongestWait is how long a request waits for memory or a processor. A broker gives up on a
// registration after 24 s, so a longer wait would be of no use.
const LongestWait = 20 * time.Second

// StallTimeout returns how long a client may leave a request unfinished or a reply unread.
func StallTimeout(s *messages.Settings) time.Duration {
	return time.Duration(s.StallTimeoutSeconds) * time.Second
}

// TCP is the limits of RocketMQ's protocol.
type TCP struct {
	Requests   *Budget
	Replies    *Share
	WatchLists *Share
	// LongRequests is a semaphore of processors, for requests that take long to decode and to
	// carry out. It leaves lookups a processor, and keeps decoded copies from multiplying.
	LongRequests *semaphore.Weighted
}

// ForTCP returns the limits that a server's listeners share. The name is that of the actor
// behind the Budget; the controller's port has another one, and so limits of its own.
func ForTCP(family *kit.Family, name string, s *messages.Settings) (*TCP, error) {
	return kit.Shared(family, name, func(self *kit.Ref) (actor.Actor, *TCP) {
		budget := newBudget(self, s.MaxBufferedBytes)
		// With two, one request can be decoded while an actor has the other.
		processors := max(2, runtime.GOMAXPROCS(0)/2)
		return &budgetActor{budget: budget}, &TCP{
			Requests:     budget,
			Replies:      NewShare(s.MaxBufferedBytes / repliesPart),
			WatchLists:   NewShare(s.MaxBufferedBytes / watchListsPart),
			LongRequests: semaphore.NewWeighted(int64(processors)),
		}
	})
}

// ForHTTP returns the memory for one handler's replies and streams.
func ForHTTP(s *messages.Settings) *Share { return NewShare(s.MaxBufferedBytes / HTTPPart) }

// ForGateway returns the memory for one gateway.
func ForGateway(s *messages.Settings) (requests, replies *Share) {
	return NewShare(s.MaxBufferedBytes / gatewayPart), NewShare(s.MaxBufferedBytes / gatewayPart)
}
