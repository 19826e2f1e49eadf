package actors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

func (r *rig) audit(kinds ...messages.AuditKind) []messages.AuditEntry {
	audit, err := r.ListAudit(r.t.Context(), messages.Page{Limit: messages.MaxPageSize}, kinds...)
	require.NoError(r.t, err)
	return audit.Entries
}

func TestTheAuditTrail(t *testing.T) {
	onFakeClock(t, "has every change and its author, through a restart", func(t *testing.T) {
		dir := t.TempDir()
		r, began := start(t, setup{dir: dir}), time.Now().UTC()
		r.register(master("a", time.Minute))
		ops := r.Connect(actors.Peer{Addr: "192.0.2.1:1", AccessKey: func() string { return "ops" }})
		for _, request := range []messages.Request{
			&messages.PutKV{Namespace: "n", Key: "k", Value: "a-secret"}, &messages.DeleteKV{Namespace: "n", Key: "k"},
			&messages.PutKV{Namespace: messages.DrainedNamespace, Key: "a", Value: "a-secret"},
			&messages.DeleteKV{Namespace: messages.DrainedNamespace, Key: "a"},
			&messages.WipeWritePerm{Group: "a"}, &messages.AddWritePerm{Group: "a"}, &messages.DeleteTopic{Topic: "u"},
			&messages.UpdateSettings{Changes: map[string]string{"logLevel": "warn"}},
			&messages.UpdateSettings{Changes: map[string]string{"logLevel": "refused"}},
		} {
			submit(ops, request)
			advance(time.Second)
		}
		ops.Close()
		require.Equal(t, "ops", r.onlyLine("delete topic")["accessKey"])
		advance(time.Minute)
		r.stop()

		entries, lines := start(t, setup{dir: dir}).audit(), ""
		for _, e := range entries {
			line := fmt.Sprintln(e.Time.Sub(began), e.Kind, e.Subject, e.Detail, e.Caller, e.AccessKey)
			lines += strings.Join(strings.Fields(line), " ") + "\n"
		}
		require.Equal(t, `1m0s left a master at a: timeout
7s settings logLevel logLevel=warn 192.0.2.1:1 ops
6s delete-topic u 192.0.2.1:1 ops
5s add-write-perm a topics: 2 192.0.2.1:1 ops
4s wipe-write-perm a topics: 2 192.0.2.1:1 ops
3s undrain a 192.0.2.1:1 ops
2s drain a 192.0.2.1:1 ops
1s delete-kv n k 192.0.2.1:1 ops
0s put-kv n k 192.0.2.1:1 ops
0s joined a master at a
`, lines)
		require.Equal(t, began, entries[0].LastHeard)
		stored, err := os.ReadFile(filepath.Join(dir, "audit.snapshot"))
		require.NoError(t, err)
		require.NotContains(t, string(stored), "a-secret")
	})

	onFakeClock(t, "keeps a deletion and a lost group while a broker flaps", func(t *testing.T) {
		r := start(t, setup{})
		r.register(master("lost", time.Second))
		require.NoError(t, r.DeleteTopic(t.Context(), "u", ""))
		advance(time.Second)
		for range 4500 {
			r.register(master("a", time.Hour))
			require.NoError(t,
				r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Group: "a", Addr: "a"}))
		}
		advance(time.Second)
		entries := r.audit()
		require.Less(t, len(entries), 2*3000)
		require.Equal(t, "u", r.audit(messages.AuditDeleteTopic)[0].Subject)
		require.Equal(t, "in-process", entries[0].Caller, "who unregistered it")
		fleet, err := r.GetFleet(t.Context())
		require.NoError(t, err)
		require.Equal(t, "lost", fleet.Lost[1].Name)
	})

	onFakeClock(t, "has no write that changed nothing, and neither has the log", func(t *testing.T) {
		r := start(t, setup{settings: func(s *messages.Settings) { s.Peers = "127.0.0.1:1" }})
		r.register(master("a", time.Hour))
		first, second := r.Connect(actors.Peer{Addr: "first"}), r.Connect(actors.Peer{Addr: "second"})
		requests := []messages.Request{
			&messages.PutKV{Namespace: "n", Key: "k"}, &messages.DeleteKV{Namespace: "n", Key: "k"},
			&messages.WipeWritePerm{Group: "a"}, &messages.AddWritePerm{Group: "a"}, &messages.DeleteTopic{Topic: "u"},
			&messages.RegisterTopic{Topic: "v", Queues: []messages.Queue{{Group: "a", Perm: 6}}},
			&messages.UpdateSettings{Changes: map[string]string{"orderMessageEnable": "true"}},
		}
		for _, request := range requests {
			require.IsNotType(t, &messages.Error{}, submit(first, request))
			require.IsNotType(t, &messages.Error{}, submit(second, request))
		}
		advance(0)
		var callers []string
		for _, entry := range r.audit()[:len(r.audit())-1] { // The oldest is the broker's joining.
			callers = append(callers, entry.Caller)
		}
		require.Equal(t, slices.Repeat([]string{"first"}, len(requests)), callers)
		require.Zero(t, r.logs.FilterField(zap.String("caller", "second")).Len())
	})
	onFakeClock(t, "flags a lost group for an hour", func(t *testing.T) {
		r := start(t, setup{})
		r.register(master("a", time.Minute))
		for _, want := range []int{1, 0} {
			advance(59 * time.Minute)
			fleet, err := r.GetFleet(t.Context())
			require.NoError(t, err)
			require.Len(t, fleet.Lost, want)
		}
	})

	onFakeClock(t, "holds no owner up", func(t *testing.T) {
		resume := make(chan struct{})
		r := start(t, setup{intercept: func(_ string, message any) {
			if fmt.Sprintf("%T", message) == "*audit.record" {
				<-resume
			}
		}})
		r.register(master("a", time.Hour))
		require.NoError(t, r.PutKV(t.Context(), "n", "k", "v"))
		require.Empty(t, r.audit())
		close(resume)
		advance(time.Second)
		require.Len(t, r.audit(), 2)
	})
}

// Every later release must open testdata/audit-1 as it is. Never rewrite it.
func TestAnAuditTrailOfFormat1Opens(t *testing.T) {
	at := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	r := start(t, setup{dir: copyOf(t, "testdata/audit-1")})
	require.Len(t, r.audit(), 10)
	require.Equal(t, []messages.AuditEntry{
		{
			Time: at.Add(time.Minute), Kind: messages.AuditLeft, Subject: "a", Detail: "master at a: timeout",
			Reason: messages.ReasonTimeout, LastHeard: at,
			Broker: &messages.Broker{Cluster: "c", Group: "a", Addr: "a", Timeout: time.Minute},
		},
		{
			Time: at.Add(6 * time.Second), Kind: messages.AuditDeleteTopic, Subject: "u", Caller: "192.0.2.1:1",
			AccessKey: "ops",
		},
	}, r.audit(messages.AuditLeft, messages.AuditDeleteTopic))
}

func TestADamagedAuditTrailIsSetAside(t *testing.T) {
	dir := copyOf(t, "testdata/audit-1")
	require.NoError(t, os.Truncate(filepath.Join(dir, "audit.snapshot"), 100))
	r := start(t, setup{dir: dir})
	require.Empty(t, r.audit())
	require.Contains(t, r.onlyLine("empty audit trail")["error"], "audit.snapshot.unused")
}
