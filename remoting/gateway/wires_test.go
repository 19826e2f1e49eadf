//go:build host && !race

// This test needs a second program: these same tests, built with the other version of protoactor.

package gateway

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

var (
	otherProgram = flag.String("other", "", "these tests, built with the other version of protoactor")
	isServing    = flag.Bool("serve", false, "be that other program, and serve until standard input ends")
)

func TestACallerOnTheOtherWire(t *testing.T) {
	if *isServing {
		r := start(t)
		r.addLongNamespace(t)
		fmt.Println(ownWire(), r.Addr(), r.onHostsRemote(t).target.GetAddress())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	ownPort, hostsRemote := startOtherProgram(t)

	r := new(rig).callFrom(callerSystem, strings.Replace(ownPort, "127.0.0.1", "localhost", 1))
	long, err := r.api.ListKV(t.Context(), "long")
	require.NoError(t, err)
	require.Len(t, long, 10)
	_, events := r.spawn(t, &messages.Watch{Subject: messages.SubjectBrokers})
	require.Equal(t, messages.EventState, (<-events).(*messages.Event).Kind)
	owner, replies := r.spawn(t, broker("a"))
	require.IsType(t, &messages.Registered{}, <-replies)
	_, replies = r.spawn(t, &messages.ListKV{Namespace: "long"})
	require.ErrorContains(t, (<-replies).(error), "takes it in parts")
	require.Len(t, (<-events).(*messages.Event).Brokers, 1)
	r.system.Root.Stop(owner)
	require.Equal(t, messages.ReasonDisconnected, (<-events).(*messages.Event).Departed[0].Reason)

	request, err := Encode(&messages.GetClusters{})
	require.NoError(t, err)
	sent := make(recorder, 1)
	sender, _ := r.system.ProcessRegistry.Add(sent, "future$1")
	r.system.Root.RequestWithCustomSender(r.target, request, sender)
	require.True(t, r.target.Equal(actor.UnwrapEnvelopeSender(<-sent)), "a reply comes from the PID that was dialled")

	_, err = Dial(r.system, hostsRemote).GetClusters(withoutHurry(t))
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, "another wire")
}

func startOtherProgram(t *testing.T) (ownPort, hostsRemote string) {
	other := exec.Command(*otherProgram, "-test.run", t.Name(), "-serve")
	in, err := other.StdinPipe()
	require.NoError(t, err)
	out, err := other.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, other.Start())
	t.Cleanup(func() {
		require.NoError(t, in.Close())
		require.NoError(t, other.Wait())
	})
	var otherWire wire
	_, err = fmt.Fscanln(bufio.NewReader(out), &otherWire, &ownPort, &hostsRemote)
	require.NoError(t, err)
	require.NotEqual(t, ownWire(), otherWire)
	return ownPort, hostsRemote
}
