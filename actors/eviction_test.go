package actors_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestEviction(t *testing.T) {
	for _, timeout := range []time.Duration{time.Millisecond, 1234 * time.Millisecond, messages.DefaultBrokerTimeout} {
		onFakeClock(t, fmt.Sprint("comes at a deadline of ", timeout), func(t *testing.T) {
			r := start(t, setup{})
			submit(r.Connect(actors.Peer{}), master("connected", timeout))
			r.register(master("socketless", timeout))
			advance(timeout - time.Nanosecond)
			require.Equal(t, []string{"connected", "socketless"}, r.addrs())
			advance(time.Nanosecond)
			require.Empty(t, r.addrs())
			require.EqualValues(t, 2, r.Stats().Departures[messages.ReasonTimeout])
		})
	}

	onFakeClock(t, "is put off by a heartbeat on any connection", func(t *testing.T) {
		r := start(t, setup{})
		submit(r.Connect(actors.Peer{}), master("a", 10*time.Second))
		other := r.Connect(actors.Peer{})
		for _, beat := range []messages.Request{
			&messages.Heartbeat{Cluster: "c", Addr: "a"}, &messages.QueryDataVersion{Cluster: "c", Addr: "a"},
		} {
			advance(9 * time.Second)
			submit(other, beat)
		}
		other.Close()
		advance(10*time.Second - time.Nanosecond)
		require.Equal(t, []string{"a"}, r.addrs())
		advance(time.Nanosecond)
		require.Empty(t, r.addrs())
		require.Equal(t, 2, r.logs.Len(), "one line for the join and one for the leave")
	})

	for _, timeout := range []time.Duration{10 * time.Second, time.Minute, 2 * time.Second} {
		name := fmt.Sprint("is put off by another registration, with a timeout of ", timeout)
		onFakeClock(t, name, func(t *testing.T) {
			r := start(t, setup{})
			var hungUp atomic.Bool
			session := r.Connect(actors.Peer{HangUp: func() { hungUp.Store(true) }})
			submit(session, master("a", 10*time.Second))
			advance(9 * time.Second)
			submit(session, master("a", timeout))
			advance(timeout - time.Nanosecond)
			require.Equal(t, []string{"a"}, r.addrs())
			advance(time.Nanosecond)
			require.Empty(t, r.addrs())
			require.True(t, hungUp.Load())
		})
	}

	onFakeClock(t, "follows a timeout that has been shortened", func(t *testing.T) {
		r := start(t, setup{})
		r.register(master("a", time.Hour))
		r.register(master("a", time.Second))
		advance(time.Second)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "follows a short timeout that comes while the last is being put off", func(t *testing.T) {
		r := start(t, setup{})
		session := r.Connect(actors.Peer{})
		submit(session, master("a", time.Second))
		advance(999 * time.Millisecond)
		session.Hold()
		advance(2 * time.Millisecond)
		submit(session, master("a", 10*time.Millisecond))
		session.Release()
		advance(10 * time.Millisecond)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "comes even after its retries have run out", func(t *testing.T) {
		var armed atomic.Bool
		r := start(t, setup{logHook: panickingAt("broker left", &armed)})
		submit(r.Connect(actors.Peer{}), master("a", time.Second))
		armed.Store(true)
		advance(50 * time.Second)
		require.Equal(t, 1, r.logged("gave up"))
		armed.Store(false)
		advance(time.Minute)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "hangs up only after a connection's last broker", func(t *testing.T) {
		r := start(t, setup{})
		var hungUp atomic.Bool
		session := r.Connect(actors.Peer{HangUp: func() { hungUp.Store(true) }})
		submit(session, master("a", time.Second))
		submit(session, master("b", 2*time.Second))
		advance(time.Second)
		require.False(t, hungUp.Load())
		advance(time.Second)
		require.True(t, hungUp.Load())
	})

	onFakeClock(t, "follows a close at once, and a detach at the deadline", func(t *testing.T) {
		r := start(t, setup{})
		closed, detached := r.Connect(actors.Peer{}), r.Connect(actors.Peer{})
		submit(detached, master("a", time.Second))
		closed.Submit(master("b", time.Hour), func(messages.Reply) {}) // The close must not overtake it.
		closed.Close()
		detached.Detach()
		advance(0)
		require.Equal(t, []string{"a"}, r.addrs())
		require.Zero(t, r.Stats().Channels)
		advance(time.Second)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "spares a broker that is being held back", func(t *testing.T) {
		r := start(t, setup{})
		session := r.Connect(actors.Peer{})
		submit(session, master("a", time.Second))
		session.Hold()
		advance(time.Minute)
		session.Release()
		advance(time.Second)
		require.Equal(t, []string{"a"}, r.addrs())
		advance(3 * time.Second)
		require.Empty(t, r.addrs())
	})

	onFakeClock(t, "waits for queued heartbeats after a pause", func(t *testing.T) {
		var thawAt atomic.Pointer[time.Time]
		thawAt.Store(new(time.Now()))
		r := start(t, setup{intercept: func(string, any) { time.Sleep(time.Until(*thawAt.Load())) }})
		r.register(master("healthy", 10*time.Second))
		r.register(master("dead", 10*time.Second))
		advance(time.Second)
		thawAt.Store(new(time.Now().Add(time.Minute)))
		advance(time.Minute + time.Second)
		require.True(t, r.Backend().Recovering())
		require.Len(t, r.addrs(), 2)
		require.NoError(t, r.Heartbeat(t.Context(), &messages.Heartbeat{Cluster: "c", Addr: "healthy"}))
		advance(3 * time.Second)
		require.Equal(t, []string{"healthy"}, r.addrs())
	})

	onFakeClock(t, "is not put off for ever by a connection that is always briefly held", func(t *testing.T) {
		r := start(t, setup{})
		session := r.Connect(actors.Peer{})
		submit(session, master("a", time.Second))
		for range 4*time.Second/(7*time.Millisecond) + 1 {
			session.Release()
			session.Hold()
			advance(7 * time.Millisecond)
		}
		require.Empty(t, r.addrs())
	})
}

func TestPausesPutOffAnEvictionByThreeSecondsOfRunningTimeAtMost(t *testing.T) {
	const timeout, maxGrace, slice = 5 * time.Second, 3 * time.Second, 50 * time.Millisecond
	for _, rhythm := range []struct{ paused, running time.Duration }{
		{600 * time.Millisecond, 2400 * time.Millisecond}, {2 * time.Second, time.Second},
		{10 * time.Second, 250 * time.Millisecond},
	} {
		onFakeClock(t, fmt.Sprint(rhythm), func(t *testing.T) {
			var thawAt atomic.Pointer[time.Time]
			thawAt.Store(new(time.Now()))
			r := start(t, setup{intercept: func(string, any) { time.Sleep(time.Until(*thawAt.Load())) }})
			submit(r.Connect(actors.Peer{}), master("dead", timeout))
			submit(r.Connect(actors.Peer{}), master("live", timeout))
			deadline := time.Now().Add(timeout)
			for overdue := time.Duration(0); len(r.addrs()) == 2; {
				thawAt.Store(new(time.Now().Add(rhythm.paused)))
				advance(rhythm.paused)
				for ran := time.Duration(0); ran < rhythm.running && len(r.addrs()) == 2; ran += slice {
					if advance(slice); time.Now().After(deadline) {
						overdue += slice
					}
					require.LessOrEqual(t, overdue, maxGrace)
					require.NoError(t, r.Heartbeat(t.Context(), &messages.Heartbeat{Cluster: "c", Addr: "live"}))
				}
			}
			require.Equal(t, []string{"live"}, r.addrs())
		})
	}
}

func TestMessagesTakeTheShortestWay(t *testing.T) {
	onFakeClock(t, "for a heartbeat, a repeated registration and a timeout", func(t *testing.T) {
		delivered := make(chan string, 1000)
		r := start(t, setup{intercept: func(id string, message any) {
			receiver, _, _ := strings.Cut(path.Base(id), "$")
			line := fmt.Sprintf("%s %T", receiver, message)
			isOnTheWay := slices.Contains([]string{"namesrv", "channel", "route"}, receiver)
			if isOnTheWay && !strings.HasSuffix(line, ".tick") {
				delivered <- line
			}
		}})
		since := func() (lines []string) {
			for len(delivered) > 0 {
				lines = append(lines, <-delivered)
			}
			return lines
		}
		session := r.Connect(actors.Peer{})
		submit(session, master("a", time.Second))
		advance(0)
		since()

		for _, request := range []messages.Request{
			&messages.Heartbeat{Cluster: "c", Addr: "a"}, master("a", time.Second),
		} {
			submit(session, request)
			advance(0)
			require.Equal(t, []string{"channel *kit.Call", "route *kit.Call"}, since())
		}
		advance(time.Second)
		require.Empty(t, r.addrs())
		require.Equal(t, []string{
			"channel *channel.Check", // This is from its own timer.
			"namesrv *channel.Timeout", "route *channel.Evict",
			"channel *channel.Check", // This makes it forget the lease, and hang up.
		}, since())
	})
}

func TestWaitForService(t *testing.T) {
	onFakeClock(t, "refuses lookups for its length", func(t *testing.T) {
		r := start(t, setup{settings: func(s *messages.Settings) { s.NeedWaitForService = true }})
		r.register(master("a", 0))
		advance(45*time.Second - time.Nanosecond)
		_, err := r.GetRoute(t.Context(), "t")
		require.EqualError(t, err, "name server not ready")
		require.Error(t, r.Ready())
		advance(time.Nanosecond)
		require.NoError(t, r.Lookup(messages.GetRoute{Topic: "t"}, &messages.Route{}, nil))
		require.NoError(t, r.Ready())
	})
}

func TestATopicThatItsMasterNoLongerDeclaresGoesUnlessARegistrationIsRefused(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T) {
		r := start(t, setup{})
		declaring := func(names ...string) *messages.RegisterBroker {
			request := master("a", time.Hour)
			request.Topics = nil
			for _, name := range names {
				request.Topics = append(request.Topics, messages.TopicConfig{Name: name, Perm: 6})
			}
			return request
		}
		r.register(declaring("t", "u", "gone"))
		r.register(declaring("t", "u"))
		advance(100 * time.Second)
		_, err := r.RegisterBroker(t.Context(), declaring("gone", strings.Repeat("x", 1<<16)))
		require.ErrorContains(t, err, "maxNameBytes")
		r.register(declaring("t", "u"))
		advance(119 * time.Second)
		require.Equal(t, 3, r.View().TopicCount())
		advance(3 * time.Second)
		require.ElementsMatch(t, []string{"t", "u"}, slices.Collect(r.View().Topics()))
		require.EqualValues(t, 1, r.onlyLine("no longer declares")["topics"])
	})
}
