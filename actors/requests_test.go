package actors_test

import (
	"context"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

func zeroRequest(d messages.Declaration) messages.Request {
	return reflect.New(d.Request).Interface().(messages.Request)
}

func TestEveryDeclaredRequestHasARuleOnEveryWayIn(t *testing.T) {
	r := start(t, setup{})
	for _, d := range messages.Declarations() {
		check := func(reply messages.Reply, err error) {
			require.NotErrorIs(t, err, messages.ErrUnsupported, d.Request)
			if err == nil {
				require.Equal(t, d.Reply, reflect.TypeOf(reply).Elem())
			}
		}
		check(r.Ask(t.Context(), zeroRequest(d)))
		if _, unanswered := zeroRequest(d).(*messages.Ack); unanswered {
			continue
		}
		for _, way := range waysIn {
			replies := make(chan messages.Reply, 1)
			way(r, func(reply messages.Reply) { replies <- reply })(zeroRequest(d))
			reply := <-replies
			err, _ := reply.(error)
			check(reply, err)
		}
		if d.Writes {
			require.ErrorIs(t, r.Query(zeroRequest(d)).(error), messages.ErrUnsupported)
		}
	}
	for name, restarts := range r.Stats().Restarts {
		require.Zero(t, restarts, name)
	}
}

func TestOneCallersRequestsTakeEffectAndAreAnsweredInOrder(t *testing.T) {
	const rounds = 200
	for name, way := range waysIn {
		t.Run(name, func(t *testing.T) {
			r, replies := start(t, setup{}), make(chan messages.Reply, 3*rounds)
			send := way(r, func(reply messages.Reply) { replies <- reply })
			for i := range rounds {
				send(&messages.PutKV{Namespace: "n", Key: "k", Value: strconv.Itoa(i)})
				send(&messages.ListKV{Namespace: "n"})
				send(&messages.GetKV{Namespace: "n", Key: "k"})
			}
			for i := range rounds {
				require.Equal(t, &messages.Done{}, <-replies)
				require.Equal(t, &messages.Table{Values: map[string]string{"k": strconv.Itoa(i)}}, <-replies)
				require.Equal(t, &messages.Value{Value: strconv.Itoa(i)}, <-replies)
			}
			for i := range rounds {
				send(master(strconv.Itoa(i), 0))
				send(&messages.GetRoute{Topic: "t"})
			}
			for i := range rounds {
				require.IsType(t, &messages.Registered{}, <-replies)
				require.Len(t, (<-replies).(*messages.Route).Groups, i+1)
			}
		})
	}
}

func TestAFutureSeesAWriteThatWasSentWithoutASender(t *testing.T) {
	onFakeClock(t, "although the owner is busy", func(t *testing.T) {
		r := start(t, setup{})
		resume := r.stall(&messages.DeleteKV{})
		r.root.Send(r.PID(), &messages.PutKV{Namespace: "n", Key: "k", Value: "v"})
		future := r.root.RequestFuture(r.PID(), &messages.GetKV{Namespace: "n", Key: "k"}, time.Minute)
		advance(time.Second)
		resume()
		reply, err := future.Result()
		require.NoError(t, err)
		require.Equal(t, &messages.Value{Value: "v"}, reply)
	})
}

func TestACallerThatGivesUpMayReuseItsRequest(t *testing.T) {
	onFakeClock(t, "while it is still queued", func(t *testing.T) {
		r, broker := start(t, setup{}), master("a", 0)
		broker.Mappings = []messages.Mapping{{Topic: "t", Queues: []messages.QueueID{{Logical: 1}}}}
		resume := r.stall(&messages.Heartbeat{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.RegisterBroker(ctx, broker)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		broker.Addr, broker.Topics[0].Perm, broker.Mappings[0].Queues[0].Logical = "reused", 0, 9
		resume()
		advance(0)
		route, err := r.GetRoute(t.Context(), "t")
		require.NoError(t, err)
		require.Equal(t, "a", route.Groups[0].Members[0].Addr)
		require.EqualValues(t, 6, route.Queues[0].Perm)
		require.EqualValues(t, 1, route.Mappings[0].Queues[0].Logical)
	})
}

func TestWritesThatQueueUpShareOneSnapshot(t *testing.T) {
	onFakeClock(t, "from many callers", func(t *testing.T) {
		const writes = 50
		r, replies := start(t, setup{dir: t.TempDir()}), make(chan messages.Reply, writes)
		resume := r.stall(&messages.DeleteKV{})
		for i := range writes {
			r.Connect(actors.Peer{}).Submit(&messages.PutKV{Namespace: "n", Key: strconv.Itoa(i)},
				func(reply messages.Reply) { replies <- reply })
		}
		resume()
		for range writes {
			require.Equal(t, &messages.Done{}, <-replies)
		}
		require.EqualValues(t, 1, r.Stats().KVSnapshots.Attempts)
	})
}
