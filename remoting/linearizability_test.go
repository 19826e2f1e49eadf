package remoting_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// world is the model: one key, and the topic t on two groups.
type world struct {
	value  string // Empty if absent.
	groups [2]struct {
		queues, perm int32 // No queues if it lacks the topic.
	}
}

func (w world) step(request messages.Request) (next world, outcome string) {
	switch r := request.(type) {
	case *messages.PutKV:
		w.value = r.Value
	case *messages.DeleteKV:
		w.value = ""
	case *messages.GetKV:
		outcome = w.value
	case *messages.RegisterBroker:
		g := &w.groups[r.Group[0]-'0']
		g.queues, g.perm = r.Topics[0].ReadQueues, 6
	case *messages.UnregisterBroker:
		w.groups[r.Group[0]-'0'] = world{}.groups[0]
	case *messages.WipeWritePerm:
		w.groups[r.Group[0]-'0'].perm &^= messages.PermWrite
	case *messages.DeleteTopic:
		w.groups[0].queues, w.groups[1].queues = 0, 0
	case *messages.GetRoute:
		for name, g := range w.groups {
			if g.queues > 0 {
				outcome += fmt.Sprintln(name, g.queues, g.perm)
			}
		}
	}
	return w, outcome
}

func observed(reply messages.Reply) (outcome string) {
	switch r := reply.(type) {
	case *messages.Value:
		return r.Value
	case *messages.Route:
		for _, q := range r.Queues {
			outcome += fmt.Sprintln(q.Group, q.ReadQueues, q.Perm)
		}
	}
	return outcome
}

func randomRequest(random *rand.Rand, unique int64) messages.Request {
	broker := master(fmt.Sprint(random.IntN(2)))
	broker.Version.Counter, broker.Topics[0].ReadQueues = unique, int32(unique)
	get, lookUp := &messages.GetKV{Namespace: "n", Key: "k"}, &messages.GetRoute{Topic: "t"}
	choices := []messages.Request{
		get, get, lookUp, lookUp, lookUp, broker, broker,
		&messages.PutKV{Namespace: "n", Key: "k", Value: fmt.Sprint(unique)},
		&messages.DeleteKV{Namespace: "n", Key: "k"},
		&messages.UnregisterBroker{Cluster: "c", Group: broker.Group, Addr: broker.Addr},
		&messages.WipeWritePerm{Group: broker.Group}, &messages.DeleteTopic{Topic: "t"},
	}
	return choices[random.IntN(len(choices))]
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	const clients, steps = 5, 300
	r := start(t, setup{settings: []string{"kvConfigPath=" + filepath.Join(t.TempDir(), "kv.json")}})
	var clock atomic.Int64
	var running errgroup.Group
	histories := make([][]porcupine.Operation, clients)
	for id := range clients {
		c, err := client.New(r.Addr().String(), client.Config{Timeout: patience})
		require.NoError(t, err)
		defer c.Close()
		running.Go(func() error {
			random := rand.New(rand.NewPCG(uint64(id), 1))
			for range steps {
				called := clock.Add(1)
				request := randomRequest(random, called)
				reply, err := c.Ask(t.Context(), request)
				if err != nil && !errors.Is(err, messages.ErrNoTopic) && !errors.Is(err, messages.ErrNotFound) {
					return err
				}
				histories[id] = append(histories[id], porcupine.Operation{
					ClientId: id, Input: request, Call: called, Output: observed(reply), Return: clock.Add(1),
				})
			}
			return nil
		})
	}
	require.NoError(t, running.Wait())

	model := porcupine.Model{
		Init: func() any { return world{} },
		Step: func(state, input, output any) (bool, any) {
			next, outcome := state.(world).step(input.(messages.Request))
			return outcome == output, next
		},
	}
	require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(model, slices.Concat(histories...), patience))
}
