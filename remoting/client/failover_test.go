package client_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/embed"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func TestFailoverPastAServerThatIsNotReady(t *testing.T) {
	ready := namesrvtest.Start(t)
	addGroup(t, ready.API, "a", 2)
	waiting := namesrvtest.Start(t, func(s *messages.Settings) {
		s.NeedWaitForService, s.WaitSecondsForService = true, 3600
	})
	_, err := connect(t, waiting.Addr, time.Minute).GetRoute(t.Context(), "t1")
	require.EqualError(t, err, "name server not ready")
	_, err = connect(t, waiting.Addr+";"+ready.Addr, time.Minute).GetRoute(t.Context(), "t1")
	require.NoError(t, err)
}

// startNodes starts the first few of a controller's three nodes, and returns the addresses of all.
func startNodes(t *testing.T, count int) (nodes []*embed.Server, addrs []string) {
	t.Helper()
	var entries []string
	for len(addrs) < 3 {
		if addr := deadAddress(t); !slices.Contains(addrs, addr) {
			entries = append(entries, fmt.Sprint("n", len(addrs), "-", addr))
			addrs = append(addrs, addr)
		}
	}
	for i := range count {
		settings := messages.DefaultSettings()
		for key, value := range map[string]string{
			"bindAddress": "127.0.0.1", "httpAddress": "127.0.0.1:0", "controllerOnly": "true",
			"controllerDLegerPeers": strings.Join(entries, ";"), "controllerDLegerSelfId": fmt.Sprint("n", i),
			"controllerStorePath": t.TempDir(),
		} {
			require.NoError(t, settings.Set(key, value))
		}
		node, err := embed.Start(embed.Config{Settings: settings})
		require.NoError(t, err)
		t.Cleanup(func() { node.Close() })
		nodes = append(nodes, node)
	}
	return nodes, addrs
}

// askTogether sends requests that only a leader answers, many at once, and returns each one's error.
func askTogether(ctx context.Context, c *client.Client) []error {
	errs := make([]error, 20)
	var callers errgroup.Group
	for i := range errs {
		callers.Go(func() error {
			_, errs[i] = c.GetNextID(ctx, "c", "g")
			return nil
		})
	}
	_ = callers.Wait()
	return errs
}

func TestAClientFollowsTheControllersLeader(t *testing.T) {
	nodes, addrs := startNodes(t, 3)
	c := connect(t, strings.Join(addrs, ";"), time.Minute)
	requireAnswers := func(c *client.Client) {
		t.Helper()
		for _, err := range askTogether(t.Context(), c) {
			require.NoError(t, err)
		}
	}
	requireAnswers(c) // There is no leader yet.
	for first := range addrs {
		requireAnswers(connect(t, strings.Join(slices.Concat(addrs[first:], addrs[:first]), ";"), time.Minute))
	}

	meta, err := c.GetControllerMeta(t.Context())
	require.NoError(t, err)
	leader := slices.Index(addrs, meta.Leader.Addr)
	// A list that lacks the leader must not lead to it, although its nodes know where it is.
	followers := slices.Delete(slices.Clone(addrs), leader, leader+1)
	_, err = connect(t, strings.Join(followers, ";"), 500*time.Millisecond).GetNextID(t.Context(), "c", "g")
	require.ErrorIs(t, err, messages.ErrNotLeader)

	nodes[leader].Close()
	requireAnswers(c)
}

func TestSettingsCanBeReadAndChangedOnAControllersPort(t *testing.T) {
	_, addrs := startNodes(t, 1)
	c := connect(t, addrs[0], time.Minute)
	_, err := c.UpdateSettings(t.Context(), map[string]string{"logLevel": "warn"})
	require.NoError(t, err)
	values, err := c.GetSettings(t.Context())
	require.NoError(t, err)
	require.Equal(t, "warn", values["logLevel"])
}

func TestAControllerWithoutALeaderIsAnError(t *testing.T) {
	_, addrs := startNodes(t, 2) // The group forms only once all three answer.
	list := strings.Join(addrs, ";")
	for _, err := range askTogether(t.Context(), connect(t, list, 500*time.Millisecond)) {
		require.ErrorIs(t, err, messages.ErrNotLeader)
		require.ErrorContains(t, err, "no listed node of the controller leads")
	}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := connect(t, list, time.Hour).GetNextID(ctx, "c", "g")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	// Peers and commands ask one node each, and need its own answer at once.
	_, err = connect(t, addrs[0], time.Hour).GetNextID(t.Context(), "c", "g")
	require.EqualError(t, err, "this node is not the controller's leader")
}
