package actors_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// TestAPanicAtAnyMessageCostsOneRequest runs one scenario again and again, and
// each time has a later message of it panic. Messages are counted by kind of
// actor, since their order across actors is up to the scheduler.
func TestAPanicAtAnyMessageCostsOneRequest(t *testing.T) {
	for name := range start(t, setup{}).Stats().Restarts {
		kind := strings.Replace(name, "supervisor", "namesrv", 1) // That is what Spawn calls it.
		var panics int64
		for !t.Failed() && panicAt(t, kind, panics+1) {
			panics++
		}
		require.Positive(t, panics, kind)
	}
}

// panicAt runs the scenario with a panic at the nth message to a kind of actor,
// and reports whether it had that many.
func panicAt(t *testing.T, kind string, nth int64) (reached bool) {
	t.Helper()
	onFakeClock(t, fmt.Sprint(kind, " message ", nth), func(t *testing.T) {
		var seen atomic.Int64
		r := start(t, setup{dir: t.TempDir(), intercept: func(id string, _ any) {
			receiver, _, _ := strings.Cut(path.Base(id), "$")
			if receiver == kind && seen.Add(1) == nth {
				panic("injected")
			}
		}})
		runScenario(t, r)
		r.stop()
		if reached = seen.Load() >= nth; reached {
			require.Equal(t, 1, r.logs.FilterMessage("actor panicked").FilterFieldKey("stack").Len())
		}
	})
	return reached
}

func runScenario(t *testing.T, r *rig) {
	t.Helper()
	closing, silent := r.Connect(actors.Peer{}), r.Connect(actors.Peer{})
	for _, step := range []struct {
		session actors.Session
		request messages.Request
	}{
		{closing, master("closing", time.Hour)},
		{silent, master("silent", 500*time.Millisecond)},
		{silent, &messages.PutKV{Namespace: "n", Key: "k", Value: "v"}},
		{silent, &messages.UpdateSettings{Changes: map[string]string{"orderMessageEnable": "true"}}},
		{silent, &messages.GetRoute{Topic: "t"}},
	} {
		revision := r.View().Revision()
		if err, failed := submit(step.session, step.request).(*messages.Error); failed {
			require.ErrorIs(t, err, messages.ErrFailed)
			require.Equal(t, revision, r.View().Revision())
			require.IsNotType(t, err, submit(step.session, step.request))
		}
	}
	closing.Close()
	advance(100 * time.Millisecond)
	require.Equal(t, []string{"silent"}, r.addrs())
	advance(500 * time.Millisecond)
	require.Empty(t, r.addrs())
	require.Equal(t, &messages.Value{Value: "v"}, r.Query(&messages.GetKV{Namespace: "n", Key: "k"}))
	require.True(t, r.Settings().OrderMessageEnable)
}

// A host may exit as soon as Stop returns, and a later line would be lost.
func TestPanicsWhileStoppingAreLoggedBeforeTheStopEnds(t *testing.T) {
	onFakeClock(t, "with a slow log", func(t *testing.T) {
		var panicked, written atomic.Int64
		r := start(t, setup{
			intercept: func(_ string, message any) {
				if _, last := message.(*actor.Stopped); last {
					panicked.Add(1)
					panic("injected")
				}
			},
			logHook: zap.Hooks(func(entry zapcore.Entry) error {
				if entry.Message == "actor panicked" {
					time.Sleep(time.Millisecond)
					written.Add(1)
				}
				return nil
			}),
		})
		r.stop()
		require.Positive(t, panicked.Load())
		require.Equal(t, panicked.Load(), written.Load())
	})
}

// panickingAt makes the logger panic, which is after the tables have changed
// and before they are published.
func panickingAt(message string, armed *atomic.Bool) zap.Option {
	return zap.Hooks(func(entry zapcore.Entry) error {
		if entry.Message == message && armed.Load() {
			panic("injected")
		}
		return nil
	})
}

func TestAHalfAppliedChangeIsNeverPublished(t *testing.T) {
	onFakeClock(t, "however often it fails", func(t *testing.T) {
		var armed atomic.Bool
		r := start(t, setup{logHook: panickingAt("broker joined", &armed)})
		r.register(master("a", time.Minute))
		armed.Store(true)
		for range 100 {
			_, err := r.RegisterBroker(t.Context(), master("b", 0))
			require.ErrorIs(t, err, messages.ErrFailed)
		}
		require.NoError(t, r.DeleteTopic(t.Context(), "u", "")) // It publishes whatever the actor holds.
		require.Equal(t, []string{"a"}, r.addrs())
		require.EqualValues(t, 100, r.Stats().Restarts["route"])
		advance(time.Minute)
		require.Empty(t, r.addrs())
	})
}

func TestACallerThatPanicsLeavesNoOtherWriteUnanswered(t *testing.T) {
	onFakeClock(t, "in its batch", func(t *testing.T) {
		r, replies := start(t, setup{}), make(chan messages.Reply, 1)
		resume := r.stall(&messages.PutKV{Key: "first"})
		r.Connect(actors.Peer{}).Submit(&messages.PutKV{Key: "a"}, func(messages.Reply) { panic("injected") })
		r.Connect(actors.Peer{}).Submit(&messages.PutKV{Key: "b"}, func(reply messages.Reply) { replies <- reply })
		resume()
		require.Equal(t, &messages.Done{}, <-replies)
		require.Equal(t, 1, r.logged("actor panicked"))
	})
}

func TestNilAndUnknownRequestsAreRefused(t *testing.T) {
	r := start(t, setup{})
	for _, request := range []messages.Request{
		nil, (*messages.PutKV)(nil), (*messages.RegisterBroker)(nil), (*messages.GetRoute)(nil), (*messages.Ack)(nil),
	} {
		_, err := r.Ask(t.Context(), request)
		_, isRefusal := errors.AsType[*messages.Error](err)
		require.True(t, isRefusal, "%T: %v", request, err)
	}
	reply, err := r.root.RequestFuture(r.PID(), "hello", time.Minute).Result()
	require.NoError(t, err)
	require.ErrorIs(t, reply.(error), messages.ErrUnsupported)
	require.NoError(t, r.Ping(t.Context()))
}
