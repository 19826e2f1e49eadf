//go:build console

package web_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestPromtoolAcceptsTheMetricsAndAlerts(t *testing.T) {
	const alerts = "../../docs/alerts.yml"
	addresses := filepath.Join(t.TempDir(), "addresses")
	const audience = "outside.clients=192.0.2.0/24\noutside.map=127.0.0.5>192.0.2.5"
	require.NoError(t, os.WriteFile(addresses, []byte(audience), 0o600))
	r := start(t, withAPeerThatIsDown(t), withAController(t), func(s *messages.Settings) { s.AddressFile = addresses })
	metrics := r.get("/metrics", 200)
	for _, args := range [][]string{{"check", "metrics"}, {"check", "rules", alerts}} {
		promtool := exec.Command("promtool", args...)
		promtool.Stdin = strings.NewReader(metrics)
		output, err := promtool.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	rules, err := os.ReadFile(alerts)
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`namesrv_\w+`).FindAllString(string(rules), -1) {
		if name != "namesrv_log_lines_dropped_total" { // The command adds it, and tests it.
			require.Contains(t, metrics, "\n"+name)
		}
	}
}
