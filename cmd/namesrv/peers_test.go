package main

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func masterOf(group string, topics ...string) *messages.RegisterBroker {
	r := &messages.RegisterBroker{Cluster: "c", Group: group, Addr: "127.0.0.1:" + group, Timeout: time.Hour}
	for _, topic := range topics {
		r.Topics = append(r.Topics, messages.TopicConfig{Name: topic, Perm: 6})
	}
	return r
}

// broker registers a master with each of the members, and returns those connections.
// It sends no heartbeats, and does not time out within a test.
func (s *set) broker(group string, with ...*member) (connections []*client.Client) {
	for _, m := range with {
		c := connect(s.t, m.addr, client.Config{})
		_, err := c.RegisterBroker(s.t.Context(), masterOf(group, "t"+group, "u"+group))
		require.NoError(s.t, err)
		connections = append(connections, c)
	}
	return connections
}

// perm is 0 without a route.
func (m *member) perm(topic string) int32 {
	route, err := m.GetRoute(m.set.t.Context(), topic)
	if err != nil {
		require.ErrorIs(m.set.t, err, messages.ErrNoTopic)
		return 0
	}
	return route.Queues[0].Perm
}

func TestABrokerIsRoutedByAllWhileAnyHearsIt(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3).start()
	a, b := s.members[0], s.members[1]
	connections := s.broker("1", a, b)
	s.awaitEach("the route", func(m *member) bool { return m.perm("t1") == 6 })
	s.broker("2", b) // b tells of it after the first.
	s.await("what b hears", func() bool { return a.perm("t2") == 6 })

	connections[0].Close()
	s.await("a second-hand broker", func() bool {
		require.EqualValues(t, 6, a.perm("t1"))
		status, err := a.GetStatus(t.Context())
		return err == nil && status.SecondHand == 2
	})
	report, err := command("peers", "-n", a.addr+";"+b.addr)
	require.NoError(t, err, report)
	require.Regexp(t, a.addr+` +\w+ +2 +local +- +ok`, report)
	require.NotContains(t, a.log(), "broker left")

	connections[1].Close()
	s.awaitEach("no route", func(m *member) bool { return m.perm("t1") == 0 })
}

func TestAFrozenPeerNeitherKeepsNorBringsBackAKilledBroker(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3).start()
	a, b, frozen := s.members[0], s.members[1], s.members[2]
	connections := s.broker("1", s.members...)
	s.broker("2", frozen) // Once the others have this, they have its claim on the first.
	s.awaitEach("the route", func(m *member) bool { return m.perm("t2") == 6 })

	frozen.signal(syscall.SIGSTOP)
	killed := time.Now()
	for _, c := range connections {
		c.Close()
	}
	s.await("the broker to leave", func() bool { return a.perm("t1") == 0 && b.perm("t1") == 0 })
	t.Log("it left after", time.Since(killed))

	frozen.signal(syscall.SIGCONT)
	s.broker("3", frozen)
	s.awaitEach("the resumed peer's routes", func(m *member) bool { return m.perm("t3") == 6 && m.perm("t1") == 0 })
	require.NotRegexp(t, `(?s)broker left[^\n]*"group": "1".*broker joined[^\n]*"group": "1"`, a.log())
}

func TestAStartingServersFirstLookupIsRight(t *testing.T) {
	t.Parallel()
	s, ctx := newSet(t, 3).start(), t.Context()
	late, others := s.members[0], s.members[1:]
	s.broker("1", s.members...)
	s.broker("2", s.members...)
	late.signal(syscall.SIGTERM) // It saves its routes.
	require.NoError(t, late.cmd.Wait())
	for _, m := range others {
		_, err := m.WipeWritePerm(ctx, "2")
		require.NoError(t, err)
		require.NoError(t, m.DeleteTopic(ctx, "u1", ""))
		require.NoError(t, m.PutKV(ctx, "n", "k", "v"))
	}
	for _, comeBack := range []func(){late.start, late.replace} {
		comeBack()
		require.Equal(t, []int32{6, 0, 4}, []int32{late.perm("t1"), late.perm("u1"), late.perm("t2")})
		require.Equal(t, map[string]string{"k": "v"}, late.kv())
	}
}

func TestAFleetThatLosesOneServerHasNoGapThereAlthoughItsPeersAreFar(t *testing.T) {
	s, groups, topics := newSet(t, 3).start(), 120, make([]string, 8000)
	if testing.Short() {
		topics = topics[:200]
	}
	for i := range topics {
		topics[i] = fmt.Sprint("t", i)
	}
	a := s.members[0]
	for _, peer := range s.members[1:] {
		a.cables[peer].delay.Store(int64(300 * time.Millisecond))
	}
	var toA []*client.Client
	for group := range groups {
		for _, m := range s.members {
			c := connect(t, m.addr, client.Config{})
			_, err := c.RegisterBroker(t.Context(), masterOf(fmt.Sprint(group+2), topics...))
			require.NoError(t, err)
			if m == a {
				toA = append(toA, c)
			}
		}
	}
	s.broker("1", s.members[1]) // Once a has this, it has the claims on the rest.
	s.await("the claims", func() bool { return a.perm("u1") == 6 })

	for _, c := range toA {
		c.Close()
	}
	s.await("second-hand brokers", func() bool {
		status, err := a.GetStatus(t.Context())
		return err == nil && status.SecondHand == groups+1
	})
	s.broker("999", s.members[1]) // This takes longer to arrive than any timer for confirming would allow.
	s.await("a later change", func() bool { return a.perm("u999") == 6 })
	require.NotContains(t, a.log(), "broker left")
}

func TestACommandGivenToOneServerHoldsOnAllAndIsLoggedThere(t *testing.T) {
	t.Parallel()
	s, ctx := newSet(t, 3).start(), t.Context()
	a, b, away := s.members[0], s.members[1], s.members[2]
	connections := s.broker("1", s.members...)
	away.isolate(true)
	require.NoError(t, a.DeleteTopic(ctx, "u1", ""))
	_, err := a.WipeWritePerm(ctx, "1")
	require.NoError(t, err)
	require.NoError(t, a.RegisterTopic(ctx, "manual", messages.Queue{Group: "1", Perm: 6}))
	holds := func(m *member) bool { return m.perm("t1") == 4 && m.perm("u1") == 0 && m.perm("manual") == 6 }
	s.await("the commands", func() bool { return holds(b) })

	for _, m := range []*member{a, b} {
		m.signal(syscall.SIGTERM) // It saves its routes.
		require.NoError(t, m.cmd.Wait())
	}
	a.start()
	b.start()
	away.isolate(false)
	s.awaitEach("the commands", holds)

	connections[0].Close()
	_, err = a.RegisterBroker(ctx, masterOf("1", "t1", "new"))
	require.NoError(t, err)
	require.True(t, holds(a), "the broker's return has undone a command")
	require.Contains(t, a.log(), "delete topic")
	require.NotRegexp(t, "delete topic|wipe write|register topic", b.log()+away.log())
}

func TestALastingDisagreementIsShown(t *testing.T) {
	t.Parallel()
	s := newSet(t, 2).start()
	a := s.members[0]
	s.broker("1", s.members...)
	require.NoError(t, a.PutKV(t.Context(), "n", "k", "v"))
	_, err := a.RegisterBroker(t.Context(), masterOf("1", "t1", "u1", "only here"))
	require.NoError(t, err)
	s.await("both disagreements", func() bool {
		status, err := a.GetStatus(t.Context())
		require.NoError(t, err)
		return status.Peers[0].KVDiffersFor+status.Peers[1].KVDiffersFor > messages.LastingDisagreement &&
			status.Peers[0].RoutesDifferFor+status.Peers[1].RoutesDifferFor > messages.LastingDisagreement
	})
	report, err := command("peers", "-n", a.addr)
	require.Error(t, err)
	require.Regexp(t, `routes have differed for \d+s.*; KV has differed`, report)
}

func TestPeersSignAndUseTLS(t *testing.T) {
	t.Parallel()
	access := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(access, []byte("key.ops.role=admin\nkey.ops.secret=s\n"), 0o600))
	s := newSet(t, 2, "--replicateKv", "--accessFile", access, "--tls.server.mode=enforcing", "--useTLS",
		"--peerAccessKey=ops", "--peerSecretKey=s")
	for _, m := range s.members {
		m.Client = connect(t, m.addr, client.Config{
			AccessKey: "ops", SecretKey: "s", TLS: &tls.Config{InsecureSkipVerify: true},
		})
	}
	a, b := s.start().members[0], s.members[1]
	require.NoError(t, a.PutKV(t.Context(), "n", "a", "1"))
	require.NoError(t, b.PutKV(t.Context(), "n", "b", "2"))
	require.Equal(t, map[string]string{"a": "1", "b": "2"}, b.kv())
	require.Contains(t, b.log(), "losing either stops KV writes")

	b.kill()
	s.flags = append(s.flags, "--peerSecretKey=wrong")
	b.start()
	require.Regexp(t, `not following a peer.*signature`, b.log())
}
