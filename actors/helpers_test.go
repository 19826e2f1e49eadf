package actors_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestMain(m *testing.M) {
	generate.FixSeed()
	goleak.VerifyTestMain(m,
		goleak.IgnoreTopFunction("github.com/asynkron/protoactor-go/actor.NewDeadLetter.NewThrottle.func4.1"),
		goleak.IgnoreAnyFunction("runtime.runCleanups")) // The runtime starts this one after a GC.
}

func newSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
}

// rig is a name server under test, and its log.
type rig struct {
	*actors.NameServer
	t    testingT
	root *actor.RootContext
	logs *observer.ObservedLogs
}

// testingT is a *testing.T or a *rapid.T.
type testingT interface {
	require.TestingT
	Cleanup(func())
	Context() context.Context
}

type setup struct {
	dir           string
	settings      func(*messages.Settings)
	intercept     func(actorID string, message any) // It runs in each actor, before each message.
	logHook       zap.Option
	allowReadOnly bool
}

func start(t testingT, s setup) *rig {
	settings := messages.DefaultSettings()
	if s.dir != "" {
		settings.KVConfigPath = filepath.Join(s.dir, "kvConfig.json")
	}
	if s.settings != nil {
		s.settings(settings)
	}
	core, logs := observer.New(zap.InfoLevel)
	log, root := zap.New(core), newSystem().Root
	if s.logHook != nil {
		log = log.WithOptions(s.logHook)
	}
	parent := root
	if s.intercept != nil {
		parent = root.Copy().WithSpawnMiddleware(intercepting(s.intercept))
	}
	ns, err := actors.Spawn(parent, actors.Config{Settings: settings, Logger: log, AllowReadOnly: s.allowReadOnly})
	require.NoError(t, err)
	r := &rig{NameServer: ns, t: t, root: root, logs: logs}
	t.Cleanup(r.stop)
	return r
}

// intercepting reaches into an actor and all its descendants.
func intercepting(intercept func(actorID string, message any)) actor.SpawnMiddleware {
	receive := func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			intercept(ctx.Self().GetId(), envelope.Message)
			next(ctx, envelope)
		}
	}
	return func(next actor.SpawnFunc) actor.SpawnFunc {
		return func(
			system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext,
		) (*actor.PID, error) {
			props.Configure(actor.WithReceiverMiddleware(receive), actor.WithSpawnMiddleware(intercepting(intercept)))
			return next(system, id, props, parent)
		}
	}
}

func (r *rig) stop() { require.NoError(r.t, r.Stop(context.Background())) }

func (r *rig) register(request *messages.RegisterBroker) {
	_, err := r.RegisterBroker(r.t.Context(), request)
	require.NoError(r.t, err)
}

func (r *rig) addrs() (addrs []string) {
	for _, b := range r.View().Brokers() {
		addrs = append(addrs, b.Addr)
	}
	return addrs
}

func (r *rig) logged(snippet string) int { return r.logs.FilterMessageSnippet(snippet).Len() }

// onlyLine returns the fields of the one log line that has snippet.
func (r *rig) onlyLine(snippet string) map[string]any {
	lines := r.logs.FilterMessageSnippet(snippet).All()
	require.Len(r.t, lines, 1)
	return lines[0].ContextMap()
}

func submit(s actors.Session, request messages.Request) messages.Reply {
	replies := make(chan messages.Reply, 1)
	s.Submit(request, func(reply messages.Reply) { replies <- reply })
	return <-replies
}

// master is in a group of its own name, with the topics t and u.
func master(name string, timeout time.Duration) *messages.RegisterBroker {
	return &messages.RegisterBroker{
		Cluster: "c", Group: name, Addr: name, Timeout: timeout,
		Topics: []messages.TopicConfig{
			{Name: "t", ReadQueues: 4, WriteQueues: 4, Perm: 6}, {Name: "u", ReadQueues: 4, WriteQueues: 4, Perm: 6},
		},
	}
}

// advance moves the fake clock, and lets the actors finish.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// onFakeClock runs a test in a synctest bubble.
func onFakeClock(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(outlastDeadLetters)
			test(t)
		})
	})
}

// outlastDeadLetters ends the goroutine that protoactor keeps for a second
// after a message to a stopped actor.
func outlastDeadLetters() { advance(2 * time.Second) }

// stall keeps a write's owner busy until resume is called, as a slow disk or a
// large event would.
func (r *rig) stall(write messages.Request) (resume func()) {
	stalled, resumed := make(chan struct{}), make(chan struct{})
	r.Connect(actors.Peer{AwaitsWrites: true}).Submit(write, func(messages.Reply) {
		close(stalled)
		<-resumed
	})
	<-stalled
	resume = sync.OnceFunc(func() { close(resumed) })
	r.t.Cleanup(resume)
	return resume
}

// waysIn are the ways to send a request without waiting for its reply. Each
// returns a new caller, whose replies go to respond.
var waysIn = map[string]func(r *rig, respond func(messages.Reply)) (send func(messages.Request)){
	"session": func(r *rig, respond func(messages.Reply)) func(messages.Request) {
		session := r.Connect(actors.Peer{})
		return func(request messages.Request) { session.Submit(request, respond) }
	},
	"PID": func(r *rig, respond func(messages.Reply)) func(messages.Request) {
		sender := r.root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if reply, ok := ctx.Message().(messages.Reply); ok {
				respond(reply)
			}
		}))
		return func(request messages.Request) { r.root.RequestWithCustomSender(r.PID(), request, sender) }
	},
}
