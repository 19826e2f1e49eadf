package actors_test

import (
	"context"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// On the fake clock, a wait that nothing can end fails the test at once.
func TestNothingStallsAnOwner(t *testing.T) {
	onFakeClock(t, "every read is answered while every owner is busy", func(t *testing.T) {
		r := start(t, setup{})
		for _, write := range []messages.Request{
			&messages.Heartbeat{}, &messages.DeleteKV{}, &messages.UpdateSettings{}, &messages.Unwatch{},
		} {
			r.stall(write)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, d := range messages.Declarations() {
			if d.Writes {
				continue
			}
			_, err := r.Ask(ctx, zeroRequest(d))
			require.NotErrorIs(t, err, context.DeadlineExceeded, d.Request)
			for name, way := range waysIn {
				replies := make(chan messages.Reply, 1)
				way(r, func(reply messages.Reply) { replies <- reply })(zeroRequest(d))
				advance(0)
				require.Len(t, replies, 1, "%v by %s", d.Request, name)
			}
		}
	})

	// A reply is handed over by the goroutine that built it, so to block there
	// shows which one that is.
	for name, requests := range map[string][]messages.Request{
		"a list that follows its caller's write":       {&messages.Heartbeat{}, &messages.ListTopics{}},
		"the ordered topics in a registration's reply": {master("b", 0)},
	} {
		onFakeClock(t, name+" is built elsewhere", func(t *testing.T) {
			r, built := start(t, setup{}), make(chan messages.Reply)
			ordered := map[string]string{}
			for i := range 1001 {
				ordered[strconv.Itoa(i)] = "a:4"
				require.NoError(t, r.PutKV(t.Context(), messages.OrderNamespace, strconv.Itoa(i), "a:4"))
			}
			resume, session := r.stall(&messages.Heartbeat{}), r.Connect(actors.Peer{})
			for _, request := range requests {
				session.Submit(request, func(reply messages.Reply) {
					if _, isDone := reply.(*messages.Done); !isDone {
						built <- reply
					}
				})
			}
			advance(0)
			resume()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := r.Heartbeat(ctx, &messages.Heartbeat{})
			if registered, ok := (<-built).(*messages.Registered); ok {
				require.Equal(t, ordered, registered.OrderConfs)
			}
			require.NoError(t, err)
		})
	}

	onFakeClock(t, "a slow disk and a late watch are counted, and routing is healthy", func(t *testing.T) {
		r := start(t, setup{})
		r.stall(&messages.DeleteKV{})
		r.stall(&messages.Unwatch{})
		r.register(master("a", 2*time.Second))
		advance(4 * time.Second)
		require.Empty(t, r.addrs())
		require.NoError(t, r.Healthy(t.Context()))
		late := r.Stats().Late
		maps.DeleteFunc(late, func(_ string, by time.Duration) bool { return by == 0 })
		require.Equal(t, map[string]time.Duration{"kv": 3 * time.Second, "watch": 3 * time.Second}, late)

		r.stall(&messages.Heartbeat{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorContains(t, r.Healthy(ctx), "route")
	})
}

func TestAHeartbeatPassesOthersWorkButNotItsCallersOwn(t *testing.T) {
	onFakeClock(t, "a lost rack", func(t *testing.T) {
		r := start(t, setup{})
		survivor, busy := r.Connect(actors.Peer{}), r.Connect(actors.Peer{})
		submit(survivor, master("survivor", 0))
		var rack []actors.Session
		for i := range 20 {
			rack = append(rack, r.Connect(actors.Peer{}))
			submit(rack[i], master(strconv.Itoa(i), 0))
		}
		resume := r.stall(&messages.Heartbeat{})
		for _, session := range rack {
			session.Close()
		}
		advance(0)
		seen := make(chan int, 3)
		countBrokers := func(messages.Reply) { seen <- len(r.addrs()) }
		busy.Submit(&messages.UnregisterBroker{Cluster: "c", Addr: "survivor"}, countBrokers)
		busy.Submit(&messages.Heartbeat{}, countBrokers)
		survivor.Submit(&messages.Heartbeat{Cluster: "c", Addr: "survivor"}, countBrokers)
		advance(0)
		resume()
		require.Equal(t, []int{21, 0, 0}, []int{<-seen, <-seen, <-seen})
	})
}

func TestAConnectionWithManyBrokersLosesThemAFewAtATime(t *testing.T) {
	onFakeClock(t, "one moves meanwhile", func(t *testing.T) {
		r := start(t, setup{})
		shared, other := r.Connect(actors.Peer{}), r.Connect(actors.Peer{})
		for i := range 100 {
			submit(shared, master(strconv.Itoa(100+i), 0))
		}
		resume := r.stall(&messages.Heartbeat{})
		shared.Close()
		advance(0)
		left := make(chan int, 1)
		other.Submit(master("199", 0), func(messages.Reply) { left <- len(r.addrs()) })
		advance(0)
		resume()
		require.Equal(t, 84, <-left)
		advance(0)
		require.Equal(t, []string{"199"}, r.addrs())
	})
}
