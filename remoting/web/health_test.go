package web_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

var secondBroker = &messages.RegisterBroker{Cluster: "c", Group: "b", Addr: "127.0.0.1:2"}

// awaitProblem also checks that the overview and the metrics have what the verdict has.
func (r *rig) awaitProblem(kind messages.ProblemKind) (found messages.Case) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		return strings.Contains(r.get("/api/v1/health", 200), fmt.Sprintf(`"kind":%q`, kind))
	}, time.Minute, 5*time.Millisecond)
	var health messages.Health
	require.NoError(r.t, json.Unmarshal([]byte(r.get("/api/v1/health", 200)), &health))
	cases := health.Problems.Cases(kind)
	require.Contains(r.t, r.get("/api/v1/overview", 200), fmt.Sprintf(`"kind":%q`, kind))
	require.Contains(r.t, r.get("/api/v1/health/"+string(kind), 200), fmt.Sprintf(`"count":%d`, len(cases)))
	sample := fmt.Sprintf(`namesrv_problems{kind=%q,severity="\w+"} %d\n`, kind, len(cases))
	require.Regexp(r.t, sample, r.get("/metrics", 200))
	return cases[0]
}

func TestHealthNamesARefusedBroker(t *testing.T) {
	r := start(t, func(s *messages.Settings) { s.MaxBrokers = 1 })
	r.register("a", 0)
	require.NotContains(t, r.get("/api/v1/health", 200), `"verdict":"failure"`)
	_, err := r.dial().RegisterBroker(t.Context(), secondBroker)
	require.Error(t, err)
	want := messages.Case{Subject: "127.0.0.1:2", Detail: "there would be 2 brokers, more than maxBrokers (1)"}
	require.Equal(t, want, r.awaitProblem(messages.ProblemRefused))
	require.Contains(t, r.get("/api/v1/health", 200), `"verdict":"failure"`)
	r.get("/readyz", 200)
}

func TestABrokerWithoutTheRoleIsOnlyAWarning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte("anonymous=read"), 0o600))
	r := start(t, func(s *messages.Settings) { s.AccessFile = path })
	_, err := r.dial().RegisterBroker(t.Context(), secondBroker)
	require.ErrorIs(t, err, messages.ErrDenied)
	require.Equal(t, "127.0.0.1", r.awaitProblem(messages.ProblemDenied).Subject)
	require.Contains(t, r.get("/api/v1/health", 200), `"verdict":"warning"`)
}

func TestHealthNamesADiskThatFails(t *testing.T) {
	dir := t.TempDir()
	r := start(t, func(s *messages.Settings) { s.KVConfigPath = filepath.Join(dir, "kvConfig.json") })
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "audit.snapshot", "in the way"), 0o700))
	r.register("a", 0)
	require.Contains(t, r.awaitProblem(messages.ProblemDiskFails).Detail, "audit.snapshot")
}

func TestHealthAndTheTrailSayWhichPeerIsDown(t *testing.T) {
	r := start(t, withAPeerThatIsDown(t))
	down := r.awaitProblem(messages.ProblemServerDown).Subject
	require.Regexp(t, fmt.Sprintf(`{"server":%q,"total":0,"error":"\w`, down), r.get("/api/v1/audit?servers=all", 200))
}
