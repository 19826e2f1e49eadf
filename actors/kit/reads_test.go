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

// idle is the least that a family's Supervisor must be.
type idle struct{}

func (idle) Receive(ctx actor.Context) {
	if _, ok := ctx.Message().(*kit.CallsFinished); ok {
		ctx.Stop(ctx.Self())
	}
}

func TestLongListsTakeTurnsByOwnerUntilAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := actor.NewActorSystem()
		family, turns := kit.NewFamily(system, zap.NewNop()), max(1, runtime.GOMAXPROCS(0)/2)
		busy, other := family.Add("busy", idle{}, nil), family.Add("other", idle{}, nil)
		spawn := func(_ *actor.ActorSystem, id string, p *actor.Props, in actor.SpawnerContext) (*actor.PID, error) {
			return family.Spawn(id, p, in)
		}
		system.Root.Spawn(kit.SupervisorProps(spawn))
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
