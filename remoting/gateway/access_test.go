package gateway

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func accessFile(t *testing.T, rules string) string {
	t.Helper()
	if rules == "" {
		return ""
	}
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	return path
}

func TestEveryRequestAgainstEveryKindOfCaller(t *testing.T) {
	const office = "network.office.role=admin\nnetwork.office.cidr=198.51.100.0/24"
	for _, c := range []struct {
		rules, peer string
		role        messages.Role
	}{
		{"", "10.0.0.1:1", messages.RoleAdmin},
		{"", "203.0.113.7:1", messages.RoleLookup},
		{"anonymous=none", "127.0.0.1:1", messages.RoleNone},
		{"anonymous=lookup", "127.0.0.1:1", messages.RoleLookup},
		{office, "198.51.100.1:1", messages.RoleRead},
		{office, "10.0.0.1:1", messages.RoleNone},
	} {
		withLocalGateway(t, accessFile(t, c.rules), func(r *localGateway) {
			r.peer = c.peer
			for _, d := range messages.Declarations() {
				replies := r.send(reflect.New(d.Request).Interface().(messages.Request))
				var code messages.Code
				if len(replies) > 0 {
					if refusal, ok := (<-replies).(*messages.Error); ok {
						code = refusal.Code
					}
				}
				require.Equal(r.t, c.role < d.Role, code == messages.ErrDenied, "%v for %v", d.Request, c)
				require.NotEqual(r.t, messages.ErrUnsupported, code, d.Request)
			}
		})
	}
}

func TestAHostedWatchEndsWhenItsRoleIsGone(t *testing.T) {
	path := accessFile(t, "anonymous=read")
	withLocalGateway(t, path, func(r *localGateway) {
		t := r.t
		defer time.Sleep(2 * time.Second) // Until protoactor has forgotten its dead letters.
		r.pid, r.isHosted = r.system.Root.Spawn(Props(r.ns, nil)), true
		defer r.system.Root.Stop(r.pid)
		replies := r.send(&messages.Watch{Subject: messages.SubjectKV, Namespace: "n"})
		require.IsType(t, &messages.Event{}, <-replies)

		require.NoError(t, os.WriteFile(path, []byte("anonymous=lookup"), 0o600))
		time.Sleep(2 * time.Second)
		require.NoError(t, r.ns.PutKV(t.Context(), "n", "k", "secret"))
		require.ErrorIs(t, (<-replies).(error), messages.ErrDenied)
		synctest.Wait()
		require.Zero(t, r.ns.Stats().Watches)
	})
}

func TestAStrangerCannotSpeakForAnotherAddress(t *testing.T) {
	withLocalGateway(t, "", func(r *localGateway) {
		// This system has a recorder in place of the gateway's actor.
		system, received := quietSystem(), make(recorder, 2)
		s := &shared{settings: r.actor.settings, log: r.actor.log, policy: r.actor.policy, requests: r.actor.requests}
		s.closing, s.root = r.t.Context(), system.Root
		s.self, _ = system.ProcessRegistry.Add(received, actorName)
		for _, c := range []struct {
			peer, named string
			admitted    int
		}{
			{"203.0.113.7:1", "203.0.113.7:8090", 2},
			{"203.0.113.7:1", "10.0.0.1:8090", 0},
			{"203.0.113.7:1", "[::]:8090", 0},
			{"203.0.113.7:1", "a.example:8090", 0},
			{"10.0.0.2:1", "a.example:8090", 2},
		} {
			named := actor.NewPID(c.named, "a")
			stopped, err := proto.Marshal(&actor.Terminated{Who: named})
			require.NoError(r.t, err)
			batch := &remote.MessageBatch{
				TypeNames: []string{valueTypeName, "actor.Terminated"},
				Senders:   []*actor.PID{named},
				Envelopes: []*remote.MessageEnvelope{{Sender: 1}, {TypeId: 1, MessageData: stopped}},
			}
			from := &inbound{connection: &connection{port: &port{shared: s}, peer: c.peer}}
			from.receiveBatch(toGateway(batch))
			require.Len(r.t, received, c.admitted, c)
			if c.admitted > 0 {
				require.Equal(r.t, c.peer, (<-received).(*call).peer)
				require.IsType(r.t, &actor.Terminated{}, <-received)
			}
		}
	})
}

// recorder is an actor.Process that shows system messages too.
type recorder chan any

func (r recorder) SendUserMessage(_ *actor.PID, message any)   { r <- message }
func (r recorder) SendSystemMessage(_ *actor.PID, message any) { r <- message }
func (recorder) Stop(*actor.PID)                               {}

func TestAGatewayThatCannotApplyTheSettingsDoesNotStart(t *testing.T) {
	enforcing := namesrvtest.Start(t, func(s *messages.Settings) { s.TLSServerMode = "enforcing" })
	_, err := Listen("127.0.0.1:0", enforcing.NameServer, nil)
	require.ErrorContains(t, err, "tls.server.mode=enforcing")

	path := accessFile(t, "anonymous=read")
	ns := namesrvtest.Start(t, func(s *messages.Settings) { s.AccessFile = path }).NameServer
	require.NoError(t, os.Remove(path))
	_, err = Listen("127.0.0.1:0", ns, nil)
	require.ErrorContains(t, err, "accessFile")
	_, err = quietSystem().Root.SpawnNamed(Props(ns, nil), actorName)
	require.ErrorContains(t, err, "accessFile")
}

func TestARefusedWriteIsAudited(t *testing.T) {
	for _, rules := range []string{"", "anonymous=admin"} {
		withLocalGateway(t, accessFile(t, rules), func(r *localGateway) {
			r.peer = "203.0.113.7:1"
			r.send(&messages.GetSettings{})
			r.send(&messages.UpdateSettings{Changes: map[string]string{"a-secret": "a-secret"}})
			r.send(&messages.PutKV{Namespace: "n", Key: "k", Value: "a-secret"})
			synctest.Wait()
			audit, err := r.ns.ListAudit(r.t.Context(), messages.Page{}, messages.AuditRefused)
			require.NoError(r.t, err)
			require.Len(r.t, audit.Entries, 2)
			require.Equal(r.t, messages.AuditEntry{
				Time: time.Now().UTC(), Kind: messages.AuditRefused, Subject: "n", Caller: r.peer,
				Detail: "put-kv (k) needs the role admin; it came through the gateway",
			}, audit.Entries[0])
			require.NotContains(r.t, fmt.Sprint(audit.Entries), "a-secret")
		})
	}
}
