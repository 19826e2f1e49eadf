package gateway

import (
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestAHostedGateway(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		t := r.t
		defer time.Sleep(2 * time.Second) // Until protoactor has forgotten its dead letters.
		spawn := func() *actor.PID {
			pid, err := r.system.Root.SpawnNamed(Props(r.ns, nil), "hosted")
			require.NoError(t, err)
			return pid
		}
		pid := spawn()
		tell := func(message actor.SystemMessage) {
			process, _ := r.system.ProcessRegistry.Get(pid)
			process.SendSystemMessage(pid, message)
			synctest.Wait()
		}
		api := DialPID(r.system, pid)
		next, stop := iter.Pull2(api.Watch(t.Context(), &messages.Watch{Subject: messages.SubjectKV, Namespace: "n"}))
		defer stop()
		requireNext := func(kinds ...messages.EventKind) {
			t.Helper()
			for _, kind := range kinds {
				event, err, _ := next()
				require.NoError(t, err)
				require.Equal(t, kind, event.Kind)
			}
		}
		requireNext(messages.EventState)

		// Neither a restart nor a long silence costs the watch.
		tell(&actor.Restart{})
		time.AfterFunc(time.Minute, func() { _ = api.PutKV(t.Context(), "n", "k", "v") })
		requireNext(messages.EventChange)

		// The gateway takes the subscriber for lost, which only a keep-alive reveals.
		for _, bucket := range r.system.ProcessRegistry.LocalPIDs.LocalPIDs {
			for _, id := range bucket.Keys() {
				tell(&actor.Terminated{Who: r.system.NewLocalPID(id)})
			}
		}
		requireNext(messages.EventLagged, messages.EventState)

		tell(&actor.Stop{})
		pid = spawn()
		requireNext(messages.EventLagged, messages.EventState)
		require.Equal(t, 1, r.ns.Stats().Watches)

		replies := make(recorder, 1)
		sender, _ := r.system.ProcessRegistry.Add(replies, "future$1")
		r.system.Root.Send(pid, &actor.MessageEnvelope{
			Header:  map[string]string{"k": strings.Repeat("v", maxHeaderBytes)},
			Message: &wrapperspb.BytesValue{}, Sender: sender,
		})
		_, err := decodeReply(actor.UnwrapEnvelopeMessage(<-replies).(*wrapperspb.BytesValue))
		require.ErrorContains(t, err, "the headers take")
		_, err = api.RegisterBroker(t.Context(), nil)
		require.ErrorContains(t, err, "is nil")

		require.NoError(t, r.ns.Stop(t.Context()))
		require.ErrorIs(t, api.PutKV(t.Context(), "n", "k", "v"), messages.ErrStopped)
	})
}
