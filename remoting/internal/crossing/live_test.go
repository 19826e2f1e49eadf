package crossing

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/embed"
)

const patience = 30 * time.Second

var (
	// These differ between two answers of one server.
	ofTheMoment = []string{
		"Status.KnowsFor", "Status.Recovering", "Heard.IsUnsure", "HeardBroker.IsNew", "RaftStatus.LastIndex",
		"Event.Watch",
	}
	// These differ between two servers with the same history.
	ofTheServer = []string{
		"AuditEntry.Time", "AuditEntry.LastHeard", "AuditEntry.Caller", "Leaving.Time", "Election.Time",
		"MissingTopic.LastAsked", "Client.Addr", "Client.Since", "Client.LastRequest", "Clients.Counts",
		"Status.Instance", "ControllerStatus.Instance", "RaftStatus.Member", "RaftStatus.Group", "Masters.Version",
		"ControllerNode.Addr", "Status.Controller", "Table.Values", "ServerHealth.Problems",
	}
)

func TestEveryWayGetsWhatMethodsGet(t *testing.T) { checkWays(t, ways) }

// checkWays plays the script through each way, on a server of its own. A reply must be like the one that methods
// have got at that step, which shows that the requests so far have arrived whole. The reply to a read must also
// equal what that same server's methods give, times included.
func checkWays(t *testing.T, ways []way) {
	at := brokerAddrs{holdPort(t), holdPort(t), holdPort(t), holdPort(t)}
	reference := startServer(t)
	var want []messages.Reply
	for _, request := range script(at) {
		want = append(want, reference.ask(t, reference.NameServer.API, request))
	}
	requireFilled(t, script(at), want)
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			s := startServer(t)
			api := w.open(t, s)
			for i, request := range script(at) {
				got := s.ask(t, api, request)
				w.assertAlike(t, request, want[i], got, slices.Concat(ofTheMoment, ofTheServer))
				if d, _ := messages.DeclarationOf(request); !d.Writes {
					w.assertAlike(t, request, s.ask(t, s.NameServer.API, request), got, ofTheMoment)
				}
			}
			for _, watch := range watches {
				w.assertAlike(t, watch, firstEvent(t, s.NameServer.API, watch), firstEvent(t, api, watch), ofTheMoment)
			}
			if strings.Contains(w.name, "actor") {
				checkNotice(t, s, api, at)
			}
		})
	}
}

// checkNotice brings back the master of the slave that the script has left to an actor.
func checkNotice(t *testing.T, s *server, asActor messages.API, at brokerAddrs) {
	s.ask(t, s.NameServer.API, &messages.UpdateSettings{Changes: map[string]string{"notifyMinBrokerIdChanged": "true"}})
	s.ask(t, s.NameServer.API, &messages.RegisterBroker{
		Cluster: cluster, Group: "a", Addr: at.master, HAAddr: at.spare, ActingMaster: messages.ActingMasterOn,
	})
	want := &messages.LowestIDChanged{To: at.slave, LowestAddr: at.master, HAAddr: at.spare}
	require.Equal(t, want, s.ask(t, asActor, nil))
}

func (w way) assertAlike(t *testing.T, request messages.Request, want, got messages.Reply, varying []string) {
	allowed := allowedLosses(w.form, reflect.TypeOf(request).Elem(), want)
	faults, _ := judge(want, got, append(allowed, varying...))
	assert.Empty(t, faults, "%T%+[1]v", request)
}

// requireFilled checks that each request succeeds at some step, and that the replies with times in them have some.
func requireFilled(t *testing.T, script []messages.Request, replies []messages.Reply) {
	// A watch's requests follow the script. A rebuild is refused for the first 10 s, so only its refusal is compared.
	succeeded := []string{"Watch", "Ack", "Unwatch", "RebuildGroup"}
	counts := map[string]int{}
	for i, reply := range replies {
		switch r := reply.(type) {
		case *messages.Error:
			continue
		case *messages.Audit:
			counts["audit entries"] += len(r.Entries)
		case *messages.Fleet:
			counts["lost groups"] += len(r.Lost)
		case *messages.ControllerStatus:
			counts["elections"] += len(r.Elections)
		case *messages.Clients:
			counts["clients"] += len(r.Clients)
		case *messages.MissingTopics:
			counts["missing topics"] += len(r.Topics)
		}
		succeeded = append(succeeded, reflect.TypeOf(script[i]).Elem().Name())
	}
	for what, count := range counts {
		require.Positive(t, count, what)
	}
	for _, d := range messages.Declarations() {
		require.Contains(t, succeeded, d.Request.Name(), "add it to the script")
	}
}

func TestAControllersHeartbeatIsNotTakenForANameServers(t *testing.T) {
	s := startServer(t)
	heartbeat := &messages.ControllerHeartbeat{Cluster: "c", Group: "g", ID: 1, Addr: holdPort(t)}
	_, err := connect(t, s.Addr, "").Ask(t.Context(), heartbeat)
	require.ErrorIs(t, err, messages.ErrUnsupported)
	require.ErrorContains(t, err, "the controller's port")
}

// ask also waits for the audit trail, which hears of a change a moment after the caller does.
func (s *server) ask(t *testing.T, api messages.API, request messages.Request) messages.Reply {
	ctx, cancel := context.WithTimeout(t.Context(), patience) // Methods copy a write only if its context can end.
	defer cancel()
	reply, err := api.Ask(ctx, request)
	for _, owner := range []messages.Owner{
		messages.OwnerRoutes, messages.OwnerKV, messages.OwnerSettings, messages.OwnerController,
		messages.OwnerAudit, messages.OwnerWatches,
	} {
		require.NoError(t, s.NameServer.Backend().Family.Owner(owner).CatchUp(ctx))
	}
	return replyOf(t, reply, err)
}

func firstEvent(t *testing.T, api messages.API, watch *messages.Watch) (first *messages.Event) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := api.Ask(ctx, &messages.Follow{Watch: watch, Yield: func(e *messages.Event) bool {
		first = e
		return false
	}})
	require.NoError(t, err)
	require.Equal(t, messages.EventState, first.Kind)
	return first
}

type server struct {
	*embed.Server
	system *actor.ActorSystem
}

// startServer returns once the controller leads, and a client is listed that has asked for a missing topic.
func startServer(t *testing.T) *server {
	settings := messages.DefaultSettings()
	settings.BindAddress, settings.ListenPort = "127.0.0.1", 0
	settings.SupportActingMaster, settings.NotifyBrokerRoleChanged = true, false
	settings.EnableControllerInNamesrv, settings.ControllerStorePath = true, filepath.Join(t.TempDir(), "controller")
	listener := listen(t)
	addr := listener.Addr().String()
	require.NoError(t, listener.Close())
	// The ids of this kind of controller have colons, which also separate an id from its address on the wire.
	settings.ControllerType, settings.JRaftControllerRPCAddr = "jRaft", addr
	settings.JRaftInitConf = settings.JRaftServerID

	system := newSystem(t)
	s, err := embed.Start(embed.Config{Settings: settings, Parent: system.Root})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	_, err = connect(t, s.Addr, messages.KindCommand).GetRoute(t.Context(), "missing")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	require.Eventually(t, func() bool {
		return s.NameServer.Query(&messages.GetControllerMeta{}).(*messages.ControllerMeta).IsLeader &&
			s.NameServer.Query(&messages.ListClients{}).(*messages.Clients).Total > 0 &&
			s.NameServer.Query(&messages.ListMissingTopics{}).(*messages.MissingTopics).Total > 0
	}, patience, time.Millisecond)
	return &server{s, system}
}

func newSystem(t *testing.T) *actor.ActorSystem {
	silent := func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }
	system := actor.NewActorSystem(actor.WithLoggerFactory(silent))
	t.Cleanup(system.Shutdown)
	return system
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func holdPort(t *testing.T) string {
	listener := listen(t)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
