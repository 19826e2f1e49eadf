package gateway

import (
	"context"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// withoutHurry keeps Dial from adding its own deadline, so a call that waits for its context fails the test.
func withoutHurry(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func TestAClosedPortIsAnErrorUntilItOpens(t *testing.T) {
	r := start(t)
	r.Close()
	_, err := r.api.GetClusters(withoutHurry(t))
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	for _, err = range r.api.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectBrokers}) {
		require.ErrorIs(t, err, syscall.ECONNREFUSED)
	}

	reopened, err := Listen(r.Addr(), r.ns.NameServer, nil)
	require.NoError(t, err)
	defer reopened.Close()
	_, err = r.api.GetClusters(t.Context())
	require.NoError(t, err)
}

func TestACallFailsWhenItsConnectionIsLost(t *testing.T) {
	r := start(t)
	stalled, resume := context.WithCancel(t.Context())
	defer resume()
	session := r.ns.Connect(actors.Peer{AwaitsWrites: true})
	session.Submit(&messages.DeleteKV{}, func(messages.Reply) { <-stalled.Done() })
	result := make(chan error)
	go func() { result <- r.api.PutKV(withoutHurry(t), "n", "k", "v") }()
	isQueued := func() bool { return r.ns.Stats().MailboxDepth[string(messages.OwnerKV)] > 0 }
	require.Eventually(t, isQueued, patience, time.Millisecond)
	r.Close()
	require.ErrorIs(t, <-result, ErrUnavailable)
	require.ErrorIs(t, r.Err(), net.ErrClosed)
}

func TestASlipOfTheCallerIsNamed(t *testing.T) {
	r := start(t)
	_, err := Dial(quietSystem(), r.Addr()).GetClusters(t.Context())
	require.ErrorContains(t, err, "has not started protoactor's remote")
	_, err = DialPID(r.system, actor.NewPID(r.Addr(), "gateway")).GetClusters(t.Context())
	require.ErrorContains(t, err, "gateway.PID")
	_, err = Dial(r.system, r.system.Address()).GetClusters(t.Context())
	require.ErrorContains(t, err, `no actor "namesrv" runs at`)

	_, err = Dial(r.system, r.ns.Addr).GetClusters(withoutHurry(t))
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, r.ns.Addr+" is not the port of a gateway")
}

func TestTheProbePassesItsOwnWire(t *testing.T) {
	require.NoError(t, probe(callerSystem.Address()))
	require.NoError(t, probe(start(t).Addr()))
}

func TestAMissingPartIsAnErrorAndNoWrongReply(t *testing.T) {
	var j joiner
	add := func(p part) (messages.Reply, error) {
		envelope := &actor.MessageEnvelope{Header: p.headerWith(map[string]string{})}
		return j.add(wrapperspb.Bytes(p.data), envelope.Header)
	}
	value, err := Encode(&messages.Value{Value: "v"})
	require.NoError(t, err)
	first, rest := value.GetValue()[:5], value.GetValue()[5:]

	_, err = add(part{0, first, ""})
	require.NoError(t, err)
	_, err = add(part{2, rest, formMessage})
	require.ErrorIs(t, err, ErrUnavailable)

	_, err = add(part{0, first, ""})
	require.NoError(t, err)
	reply, err := add(part{1, rest, formMessage})
	require.NoError(t, err)
	require.Equal(t, &messages.Value{Value: "v"}, reply)
}
