package actors

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// core is what one name server's actors share. It is fixed at the start, apart
// from the atomics, and outlives any actor's failure.
type core struct {
	system       *actor.ActorSystem
	log          *zap.Logger
	store        *persistence.Store // Nil without a data folder.
	settingsFile string
	started      time.Time

	supervisor, routeActor, kvActor, settingsActor, watchActor *actor.PID

	// The committed state. Each is immutable, and its owner replaces it before
	// acknowledging a change.
	routes   atomic.Pointer[routing.View]
	kv       atomic.Pointer[kvView]
	settings atomic.Pointer[messages.Settings]

	pause       pauseDetector
	feed        feed
	meters      meters
	lastSession atomic.Uint64
	onNotice    atomic.Pointer[func(*messages.LowestIDChanged)]
	stopping    atomic.Bool
	done        chan struct{}
}

func newCore(system *actor.ActorSystem, config Config) (*core, error) {
	settings := messages.DefaultSettings()
	if config.Settings != nil {
		*settings = *config.Settings
	}
	if err := settings.Validate(); err != nil {
		return nil, fmt.Errorf("invalid settings (start from messages.DefaultSettings): %w", err)
	}
	c := &core{
		system: system, log: config.Logger, settingsFile: config.SettingsFile,
		started: time.Now(), done: make(chan struct{}),
	}
	if c.log == nil {
		c.log = zap.NewNop()
	}
	c.settings.Store(settings)
	c.routes.Store(&routing.View{})
	c.kv.Store(&kvView{})
	if settings.KVConfigPath != "" {
		if err := c.openDataFolder(settings); err != nil {
			return nil, err
		}
	}
	c.pause.tick(c.uptime())
	return c, nil
}

// uptime is a monotonic clock that fits in an atomic.
func (c *core) uptime() time.Duration { return time.Since(c.started) }

func (c *core) send(pid *actor.PID, message any) { c.system.Root.Send(pid, message) }

// sendAfter stands in for protoactor's scheduler, which has data races.
func (c *core) sendAfter(delay time.Duration, pid *actor.PID, message any) *time.Timer {
	return time.AfterFunc(delay, func() {
		if !c.stopping.Load() {
			c.send(pid, message)
		}
	})
}

func (c *core) readEnv() routing.Env {
	return routing.Env{Settings: c.settings.Load(), OrderConfs: c.kv.Load().orderConfs}
}

func (c *core) refuseLookups(settings *messages.Settings) *messages.Error {
	if c.stopping.Load() {
		return stoppedReply()
	}
	if settings.NeedWaitForService && c.uptime() < time.Duration(settings.WaitSecondsForService)*time.Second {
		return messages.ErrFailed.With("name server not ready")
	}
	return nil
}

// query answers reads, for the owners' mailboxes and for [NameServer.Query].
func (c *core) query(request messages.Request) messages.Reply {
	env := c.readEnv()
	if _, isLookup := request.(*messages.GetRoute); isLookup {
		if err := c.refuseLookups(env.Settings); err != nil {
			return err
		}
	}
	if kindOf(request) == kvRead {
		return c.kv.Load().answer(request)
	}
	return c.routes.Load().Answer(request, env)
}

func stoppedReply() *messages.Error { return messages.ErrFailed.With(ErrStopped.Error()) }

// internal marks the messages that the actors send to each other.
type internal struct{}

func (internal) IgnoreDeadLetterLogging() {}
