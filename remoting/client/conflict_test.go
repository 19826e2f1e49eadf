package client_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

const olderAddr, newerAddr = "127.0.0.1:1", "127.0.0.1:2"

// masterAt returns a master of the group a with quick heartbeats, which its number of queues tells apart.
func masterAt(addr string, queues int32) *messages.RegisterBroker {
	broker := brokerWith("t", "u")
	broker.Addr, broker.Timeout, broker.Topics[0].ReadQueues = addr, 900*time.Millisecond, queues
	return broker
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, time.Millisecond, what)
}

func awaitConflict(t *testing.T, registration *client.Registration, other string) {
	t.Helper()
	await(t, "a conflict", func() bool { return errors.Is(registration.Err(), client.ErrConflict) })
	require.ErrorContains(t, registration.Err(), other)
}

func awaitQueues(t *testing.T, s *namesrvtest.Server, want int32) {
	t.Helper()
	await(t, "the master's queues", func() bool { return queuesOf(t, s)[0] == want })
}

func TestOfTwoRegistrationsForOneIDTheOlderGivesWay(t *testing.T) {
	for name, addr := range map[string]string{"two addresses": newerAddr, "one address": olderAddr} {
		t.Run(name, func(t *testing.T) {
			s, broker := namesrvtest.Start(t), masterAt(olderAddr, 1)
			older := register(t, s.Addr, broker)
			newer := register(t, s.Addr, masterAt(addr, 2))
			awaitConflict(t, older, "the broker at "+addr)
			require.ErrorIs(t, older.Update(t.Context(), broker), client.ErrConflict)
			require.Equal(t, []int32{2}, queuesOf(t, s))
			require.NoError(t, newer.Err())

			newer.Close()
			awaitQueues(t, s, 1)
			await(t, "the end of the conflict", func() bool { return older.Err() == nil })

			register(t, s.Addr, masterAt(addr, 3))
			awaitConflict(t, older, "the broker at "+addr)
			older.Close()
			require.Equal(t, []int32{3}, queuesOf(t, s), "it has unregistered the other")
		})
	}
}

func TestClosingAReplacedRegistrationLeavesItsSuccessor(t *testing.T) {
	s, broker := namesrvtest.Start(t), masterAt(olderAddr, 1)
	broker.Timeout = time.Hour // The older one has no heartbeat at which to notice.
	older := register(t, s.Addr, broker)
	broker.Topics[0].ReadQueues = 2
	register(t, s.Addr, broker)
	older.Close()
	require.Equal(t, []int32{2}, queuesOf(t, s))
}

func TestADeadBrokerIsReplacedWithoutAnAlarm(t *testing.T) {
	for _, addr := range []string{olderAddr, newerAddr} {
		s, dead := namesrvtest.Start(t), masterAt(olderAddr, 1)
		// Its host is lost, so the server still has it. That host's clock was ahead.
		dead.Timeout, dead.Version.Timestamp = time.Hour, time.Now().Add(time.Hour).UnixMilli()
		_, err := s.RegisterBroker(t.Context(), dead)
		require.NoError(t, err)

		broker := masterAt(addr, 2)
		registration := register(t, s.Addr, broker)
		require.Equal(t, []int32{2}, queuesOf(t, s))
		require.NoError(t, registration.Update(t.Context(), broker))
		require.NoError(t, registration.Err())
	}
}

func TestARivalThatHasDiedIsNotKeptAlive(t *testing.T) {
	s, silent := namesrvtest.Start(t), masterAt(newerAddr, 2)
	registration := register(t, s.Addr, masterAt(olderAddr, 1))
	silent.Timeout, silent.Version.Timestamp = 3*time.Second, time.Now().Add(time.Hour).UnixMilli()
	_, err := connect(t, s.Addr, time.Minute).RegisterBroker(t.Context(), silent)
	require.NoError(t, err)
	awaitConflict(t, registration, "the broker at "+newerAddr)
	awaitQueues(t, s, 1)
}

func TestALeftoverAtTheSameAddressIsNoRival(t *testing.T) {
	port := serveAt(t, "127.0.0.1:0", willing(namesrvtest.Start(t)))
	registration := register(t, port.Addr().String(), masterAt(olderAddr, 1))
	restarted, leftover := namesrvtest.Start(t), masterAt(olderAddr, 2)
	leftover.Timeout, leftover.Version.Timestamp = time.Hour, time.Now().Add(time.Hour).UnixMilli()
	_, err := restarted.RegisterBroker(t.Context(), leftover)
	require.NoError(t, err)
	port.Close()
	serveAt(t, port.Addr().String(), willing(restarted))
	awaitQueues(t, restarted, 1)
	await(t, "a registration", func() bool { return registration.Err() == nil })
}

func TestASwitchOfMastersLeavesNoAlarm(t *testing.T) {
	s, slave, master := namesrvtest.Start(t), masterAt(olderAddr, 1), masterAt(newerAddr, 2)
	slave.ID = 1
	promoted := register(t, s.Addr, slave)
	demoted := register(t, s.Addr, master)

	slave.ID, master.ID = master.ID, slave.ID
	require.NoError(t, promoted.Update(t.Context(), slave))
	awaitConflict(t, demoted, "the broker at "+olderAddr)
	require.NoError(t, demoted.Update(t.Context(), master))
	require.NoError(t, errors.Join(promoted.Err(), demoted.Err()))
	members, err := s.GetMembers(t.Context(), "c", "a")
	require.NoError(t, err)
	require.Equal(t, []messages.Member{{ID: 0, Addr: olderAddr}, {ID: 1, Addr: newerAddr}}, members.Members)
}

func TestAnOlderBrokerThatDoesNotGiveWayIsReportedForAWhile(t *testing.T) {
	s, broker := namesrvtest.Start(t), masterAt(newerAddr, 2)
	registration := register(t, s.Addr, broker)
	_, err := s.RegisterBroker(t.Context(), masterAt(olderAddr, 1)) // RocketMQ's brokers register regardless.
	require.NoError(t, err)
	awaitConflict(t, registration, "the broker at "+olderAddr)
	awaitQueues(t, s, 2)
	require.NoError(t, registration.Update(t.Context(), broker))
	require.ErrorIs(t, registration.Err(), client.ErrConflict)
	await(t, "the end of the conflict", func() bool { return registration.Err() == nil })
}

func TestTheGreaterStateVersionGetsItsIDBack(t *testing.T) {
	s, broker := namesrvtest.Start(t), masterAt(olderAddr, 1)
	broker.Version.StateVersion = 2
	port := serveAt(t, "127.0.0.1:0", willing(s))
	registration := register(t, port.Addr().String(), broker)
	port.Close()
	awaitQueues(t, s, 0)
	stale := register(t, s.Addr, masterAt(newerAddr, 2))

	serveAt(t, port.Addr().String(), willing(s))
	awaitConflict(t, stale, "the broker at "+olderAddr)
	await(t, "a registration", func() bool { return registration.Err() == nil })
	require.Equal(t, []int32{1}, queuesOf(t, s))
}

func TestAMappedAddressIsNoOtherBroker(t *testing.T) {
	file := filepath.Join(t.TempDir(), "addresses")
	require.NoError(t, os.WriteFile(file, []byte("apps.clients=127.0.0.0/8\napps.map=a>127.0.0.1:9\n"), 0o600))
	s := namesrvtest.Start(t, func(s *messages.Settings) { s.AddressFile = file })
	broker := masterAt(olderAddr, 1)
	port := serveAt(t, "127.0.0.1:0", willing(s))
	registration := register(t, port.Addr().String(), broker)
	require.NoError(t, registration.Update(t.Context(), broker))

	// A new connection gets mapped addresses until it has registered. Here a broker holds the id meanwhile.
	port.Close()
	awaitQueues(t, s, 0)
	_, err := s.RegisterBroker(t.Context(), masterAt(newerAddr, 2))
	require.NoError(t, err)
	serveAt(t, port.Addr().String(), willing(s))
	awaitQueues(t, s, 1)
	require.NoError(t, registration.Update(t.Context(), broker))
	require.NoError(t, registration.Err())
	members, err := connect(t, s.Addr, time.Minute).GetMembers(t.Context(), "c", "a")
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:9", members.Members[0].Addr, "the file is not in force")
}
