package kit_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// idle is the least that a family's head must be.
type idle struct{}

func (idle) Divert(*messages.Ack) {}
func (idle) Release()             {}

func (idle) Receive(ctx actor.Context) {
	if _, isDrained := ctx.Message().(*kit.Drained); isDrained {
		ctx.Stop(ctx.Self())
	}
}

func TestLongListsTakeTurnsByOwnerUntilAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := actor.NewActorSystem()
		family, turns := kit.NewFamily(system, zap.NewNop()), max(1, runtime.GOMAXPROCS(0)/2)
		busy, other := family.Add("busy", idle{}, nil), family.Add("other", idle{}, nil)
		system.Root.Spawn(kit.HeadProps(func(_ *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			return family.Spawn(id, props, parent)
		}))
		const long, short = true, false
		quick := func() messages.Reply { return &messages.Done{} }
		var built, refused atomic.Int64
		for range 10 * turns {
			go func() {
				_, err := busy.InTurn(t.Context(), long, func() messages.Reply {
					built.Add(1)
					time.Sleep(time.Second)
					return nil
				})
				if err != nil {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		began := time.Now()
		_, err := other.InTurn(t.Context(), long, quick)
		require.NoError(t, err)
		_, err = busy.InTurn(t.Context(), short, quick)
		require.NoError(t, err)
		require.Zero(t, time.Since(began))

		family.BeginStop()
		time.Sleep(time.Minute)
		require.EqualValues(t, turns, built.Load())
		require.EqualValues(t, 9*turns, refused.Load())
	})
}
