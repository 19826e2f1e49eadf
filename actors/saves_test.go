package actors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// startWithManyTopics returns a server that has saved a broker with 2,000 topics, and is no longer cold.
func startWithManyTopics(t *testing.T, dir string) (*rig, *messages.RegisterBroker) {
	t.Helper()
	r, broker := start(t, setup{dir: dir}), master("a", time.Hour)
	for i := len(broker.Topics); i < 2000; i++ {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: fmt.Sprint("topic-", i), Perm: 6})
	}
	r.register(broker)
	advance(50 * time.Second)
	return r, broker
}

func contentOf(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return content
}

func TestASaveCostsWhatHasChanged(t *testing.T) {
	onFakeClock(t, "in a steady fleet", func(t *testing.T) {
		dir := t.TempDir()
		r, broker := startWithManyTopics(t, dir)
		whole, saves := contentOf(t, dir, "routes.snapshot"), r.Stats().RouteSnapshots.Attempts
		for range 30 {
			r.register(broker)
			advance(30 * time.Second)
		}
		require.Equal(t, whole, contentOf(t, dir, "routes.snapshot"))
		require.EqualValues(t, 15, r.Stats().RouteSnapshots.Attempts-saves, "one for each minute")
		require.Less(t, len(contentOf(t, dir, "routes.changes")), 500)

		crashed, crashedLongAgo := copyOf(t, dir), copyOf(t, dir)
		advance(9 * time.Minute)
		require.Equal(t, 2000, start(t, setup{dir: crashed}).View().TopicCount())
		advance(time.Minute + time.Second)
		require.Zero(t, start(t, setup{dir: crashedLongAgo}).View().TopicCount())
	})

	onFakeClock(t, "with one topic deleted", func(t *testing.T) {
		dir := t.TempDir()
		r, _ := startWithManyTopics(t, dir)
		whole := contentOf(t, dir, "routes.snapshot")
		require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
		advance(5 * time.Second)
		require.Equal(t, whole, contentOf(t, dir, "routes.snapshot"))
		require.Less(t, len(contentOf(t, dir, "routes.changes")), 500)
		require.Equal(t, 1999, start(t, setup{dir: copyOf(t, dir)}).View().TopicCount())
	})
}

func TestSavedChanges(t *testing.T) {
	onFakeClock(t, "are in the snapshot after a stop, for an earlier release", func(t *testing.T) {
		dir := t.TempDir()
		r, _ := startWithManyTopics(t, dir)
		require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
		advance(5 * time.Second)
		r.stop()
		require.NoFileExists(t, filepath.Join(dir, "routes.changes"))
		require.Equal(t, 1999, start(t, setup{dir: dir}).View().TopicCount())
	})

	onFakeClock(t, "do not apply to another snapshot", func(t *testing.T) {
		dir := t.TempDir()
		r, broker := startWithManyTopics(t, dir)
		require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
		advance(5 * time.Second)
		changes := contentOf(t, dir, "routes.changes")
		r.register(broker)
		r.stop()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "routes.changes"), changes, 0o600))
		require.Equal(t, 2000, start(t, setup{dir: dir}).View().TopicCount())
	})

	onFakeClock(t, "that are damaged make the start cold", func(t *testing.T) {
		dir := t.TempDir()
		startWithManyTopics(t, dir)
		crashed := copyOf(t, dir)
		require.NoError(t, os.Truncate(filepath.Join(crashed, "routes.changes"), 60))
		r := start(t, setup{dir: crashed})
		require.Empty(t, r.addrs())
		require.Contains(t, r.onlyLine("starting without saved routes")["error"], "routes.changes")
	})

	for name, spoil := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 40) },
	} {
		onFakeClock(t, "give way to a new snapshot if the last was "+name, func(t *testing.T) {
			dir := t.TempDir()
			startWithManyTopics(t, dir)
			require.NoError(t, spoil(filepath.Join(dir, "routes.snapshot")))
			advance(time.Minute)
			require.Equal(t, 2000, start(t, setup{dir: copyOf(t, dir)}).View().TopicCount())
		})
	}
}

// Every later release must open testdata/changes-1 as it is. Never rewrite it.
func TestChangesOfFormat1KeepOpening(t *testing.T) {
	anyAge := func(s *messages.Settings) { s.RouteSnapshotMaxAgeSeconds = 1<<31 - 1 }
	r := start(t, setup{dir: copyOf(t, "testdata/changes-1"), settings: anyAge})
	require.ErrorIs(t, r.Lookup(messages.GetRoute{Topic: "t"}, &messages.Route{}, nil), messages.ErrNoTopic)
	for _, topic := range []string{"u", "added"} {
		require.NoError(t, r.Lookup(messages.GetRoute{Topic: topic}, &messages.Route{}, nil))
	}
}
