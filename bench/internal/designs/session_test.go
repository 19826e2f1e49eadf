package designs

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// stalledStore counts the slow writes that have reached it, and holds them until mayFinish is closed.
type stalledStore struct {
	Store
	slowWrites         atomic.Int64
	reached, mayFinish chan struct{}
}

func (s *stalledStore) Apply(request messages.Request, _ routing.Channel) messages.Reply {
	if _, isHeartbeat := request.(*messages.Heartbeat); !isHeartbeat {
		s.stall()
	}
	return &messages.Done{}
}

func (s *stalledStore) Disconnect(routing.Channel) { s.stall() }

func (s *stalledStore) stall() {
	if s.slowWrites.Add(1) == 1 {
		close(s.reached)
	}
	<-s.mayFinish
}

func TestAHeartbeatFindsOnlyOneSlowWriteAheadOfIt(t *testing.T) {
	const brokers = 133
	ignore := func(messages.Reply) {}
	for name, write := range map[string]func(*session){
		"removals":      (*session).Close,
		"registrations": func(s *session) { s.Submit(&messages.RegisterBroker{}, ignore) },
	} {
		t.Run(name, func(t *testing.T) {
			store := &stalledStore{reached: make(chan struct{}), mayFinish: make(chan struct{})}
			all := &sessions{store: store}
			var started, finished sync.WaitGroup
			started.Add(brokers)
			for range brokers {
				s := all.open()
				s.Submit(&messages.Heartbeat{}, ignore) // Only a session that has written has brokers to remove.
				finished.Go(func() {
					started.Done()
					write(s)
				})
			}
			started.Wait()
			<-store.reached

			var ahead int64
			all.open().Submit(&messages.Heartbeat{}, func(messages.Reply) { ahead = store.slowWrites.Load() })
			close(store.mayFinish)
			finished.Wait()
			require.EqualValues(t, 1, ahead)
			require.EqualValues(t, brokers, store.slowWrites.Load())
		})
	}
}
