package kit_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// idle does nothing with its messages.
type idle struct{}

func (idle) Receive(actor.Context) {}

// stopper is the least that a family's Supervisor must be.
type stopper struct{}

func (stopper) Receive(ctx actor.Context) {
	if _, ok := ctx.Message().(*kit.CallsFinished); ok {
		ctx.Stop(ctx.Self())
	}
}

// onJob is a member that runs itself for each job.
type onJob func(*job)

type job struct{ kit.Task }

func (run onJob) Receive(ctx actor.Context) {
	if message, ok := ctx.Message().(*job); ok {
		run(message)
	}
}

// startFamily names the members "0", "1" and so on.
func startFamily(members ...actor.Actor) *kit.Family {
	system := actor.NewActorSystem()
	family := kit.NewFamily(system, zap.NewNop())
	family.Add("supervisor", stopper{}, nil)
	for i, member := range members {
		family.Add(strconv.Itoa(i), member, nil)
	}
	spawn := func(_ *actor.ActorSystem, id string, p *actor.Props, in actor.SpawnerContext) (*actor.PID, error) {
		return family.Spawn(id, p, in)
	}
	system.Root.Spawn(kit.SupervisorProps(spawn))
	return family
}

func requireStop(t *testing.T, family *kit.Family) {
	t.Helper()
	family.BeginStop()
	time.Sleep(time.Minute)
	select {
	case <-family.Done():
	default:
		require.Fail(t, "the stop has not ended")
	}
}

func TestAMemberThatWaitsForAnotherDoesNotBlockAStop(t *testing.T) {
	for name, delay := range map[string]time.Duration{"since before the stop": 0, "since after it": time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var family *kit.Family
				result := make(chan error, 1)
				family = startFamily(idle{}, onJob(func(*job) {
					time.Sleep(delay)
					result <- family.Member("0").Do(t.Context(), &job{})
				}))
				family.Member("1").Send(&job{})
				synctest.Wait()
				requireStop(t, family)
				require.ErrorIs(t, <-result, messages.ErrStopped)
			})
		})
	}
}

func TestATaskThatAlwaysPanicsDoesNotBlockAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		family := startFamily(onJob(func(*job) { panic("injected") }))
		family.Member("0").SendBeforeStop(&job{})
		requireStop(t, family)
	})
}
