//go:build interop

package interop

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// It is in the first file, so that the other tests run while it waits for the sweep.
func TestAnUpdateAfterARestartDropsNoTopic(t *testing.T) {
	r, console := release(t, "5"), fmt.Sprint("127.0.0.1:", freePorts(t, 1))
	ns := startNameServer(t, nil, func(configFile string) *exec.Cmd {
		return exec.Command(binary, "-c", configFile, "--httpAddress", console)
	})
	master := r.startBroker(ns.addr, 0, "forceRegister=false", "registerNameServerPeriod=60000")
	eventually(t, "the broker's first 322, which leaves a minute to the next", func() bool {
		response, err := http.Get("http://" + console + "/metrics")
		must(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		must(t, err)
		return strings.Contains(string(metrics), `namesrv_request_duration_seconds_count{code="322"} 1`)
	})
	ns.awaitMembers(group, 1) // A broker that missed the server at its start registers only after that 322.
	topics := func() []string {
		list, err := ns.ListTopics(t.Context(), messages.AllTopics, "")
		must(t, err)
		return slices.Sorted(slices.Values(list.Topics))
	}
	want := append(topics(), "first", "second")
	must(t, ns.RegisterTopic(t.Context(), "not-on-the-broker", messages.Queue{Group: group}))
	ns.stop(syscall.SIGTERM)
	ns.boot(t)
	file := writeLines(t, filepath.Join(t.TempDir(), "topics.json"), `[{"topicName":"first"},{"topicName":"second"}]`)
	contains(t, r.admin(ns.addr, "updateTopicList -b "+master.addr+" -f "+file), "success")
	ns.awaitMembers("second", 1)

	t.Parallel()
	ns.await("dropped restored topics")
	require.ElementsMatch(t, want, topics())
}
