package client_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func warm(s *messages.Settings) { s.WaitSecondsForService = 0 }
func cold(s *messages.Settings) { s.WaitSecondsForService = 3600 }

// cacheRig is a cache, and the server that it reads at present.
type cacheRig struct {
	*namesrvtest.Server
	t     *testing.T
	kind  string
	cache *client.RouteCache
	port  *remoting.Server
	next  string // The address of the next server.
	marks int32
}

// forEachKind runs a test with each kind of server that a cache can meet. Only the first can say that it is cold.
func forEachKind(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"ours", "role lookup", "Java 5", "Java 4.9"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// startCache returns a cache that has the topic t, on the groups a and b. Each has a master and a slave. The
// server's successor has the same address, unless the cache is to move over.
func startCache(t *testing.T, kind string, movesOver bool, config client.CacheConfig) *cacheRig {
	r := &cacheRig{t: t, kind: kind, next: "127.0.0.1:0"}
	r.replaceServer(warm)
	r.next = r.port.Addr().String()
	list := r.next
	if movesOver {
		r.next = deadAddress(t)
		list += ";" + r.next
	}
	for _, group := range []string{"a", "b"} {
		r.add(group, 0, group+"0")
		r.add(group, 1, group+"1")
	}
	config.Timeout, config.PollInterval = time.Minute, 5*time.Millisecond
	var err error
	r.cache, err = client.NewRouteCache(list, config)
	require.NoError(t, err)
	t.Cleanup(r.cache.Close)
	r.requireRoute("a0 a1 b0 b1")
	return r
}

func (r *cacheRig) replaceServer(warmth func(*messages.Settings)) {
	if r.port != nil {
		r.port.Close()
	}
	r.Server = namesrvtest.Start(r.t, warmth, func(s *messages.Settings) {
		if r.kind == "role lookup" {
			s.AccessFile = filepath.Join(r.t.TempDir(), "access")
			require.NoError(r.t, os.WriteFile(s.AccessFile, []byte("anonymous=lookup\n"), 0o600))
		}
	})
	r.mark()
	listener, backend := listen(r.t, r.next), willing(r.Server)
	switch r.kind {
	case "Java 5":
		backend = withoutWatches(r.NameServer)
	case "Java 4.9":
		listener = deafToWatches{listener}
	}
	var err error
	r.port, err = backend.serve(listener)
	require.NoError(r.t, err)
	r.t.Cleanup(r.port.Close)
}

func (r *cacheRig) add(group string, id int64, addr string) {
	broker := brokerWith("t", "u")
	broker.Group, broker.ID, broker.Addr, broker.ActingMaster = group, id, addr, messages.ActingMasterOn
	_, err := r.RegisterBroker(r.t.Context(), broker)
	require.NoError(r.t, err)
}

// mark changes a topic that serves only to show how far the cache has come.
func (r *cacheRig) mark() {
	r.marks++
	broker := brokerWith("mark", "u")
	broker.Group, broker.Version.Counter, broker.Topics[0].ReadQueues = "marks", int64(r.marks), r.marks
	_, err := r.RegisterBroker(r.t.Context(), broker)
	require.NoError(r.t, err)
}

// requireRoute checks the route once the cache has taken in what the server has now. The round that brings one mark
// may have begun earlier, and may end later, so it takes three.
func (r *cacheRig) requireRoute(want string) {
	r.t.Helper()
	for range 3 {
		r.mark()
		await(r.t, "the mark", func() bool {
			route, err := r.cache.GetRoute(r.t.Context(), "mark")
			return err == nil && route.Queues[0].ReadQueues == r.marks
		})
	}
	require.Equal(r.t, want, r.route())
}

// route returns the addresses in the cached route of t.
func (r *cacheRig) route() string {
	route, err := r.cache.GetRoute(r.t.Context(), "t")
	if errors.Is(err, messages.ErrNoTopic) {
		return "none"
	}
	if err != nil {
		return err.Error()
	}
	var addrs []string
	for i, g := range route.Groups {
		if len(route.Queues) != len(route.Groups) || route.Queues[i].Group != g.Name || route.Queues[i].Perm != 6 {
			return fmt.Sprint("wrong queues: ", route)
		}
		for _, m := range g.Members {
			addrs = append(addrs, m.Addr)
		}
	}
	return strings.Join(addrs, " ")
}

func TestARouteCacheKeepsWhatAColdServerHasYetToHear(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		for _, movesOver := range []bool{false, true} {
			r := startCache(t, kind, movesOver, client.CacheConfig{WarmUp: time.Hour})
			r.replaceServer(cold)
			r.requireRoute("a0 a1 b0 b1")
			r.add("b", 1, "b1") // A slave alone has no write permission.
			r.requireRoute("a0 a1 b0 b1")
			r.add("b", 0, "new")
			r.requireRoute("a0 a1 new b1")
			r.add("c", 0, "c0")
			r.add("a", 0, "a0")
			r.requireRoute("a0 a1 new b1 c0")

			// What the server has shown once, it can also take away.
			require.NoError(t, r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: "b1"}))
			r.requireRoute("a0 a1 new c0")
			require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
			r.requireRoute("none")
		}
	})
}

func TestARouteCacheDropsADeletedTopicAtOnce(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		r := startCache(t, kind, false, client.CacheConfig{WarmUp: time.Hour})
		require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
		r.requireRoute("none")
	})
}

func TestARouteCacheBelievesAServerThatSaysItIsWarm(t *testing.T) {
	r := startCache(t, "ours", true, client.CacheConfig{WarmUp: time.Hour})
	r.replaceServer(warm)
	await(t, "the end of the route", func() bool { return r.route() == "none" })

	r = startCache(t, "ours", true, client.CacheConfig{WarmUp: time.Hour})
	r.replaceServer(cold)
	r.requireRoute("a0 a1 b0 b1")
	_, err := r.Ask(t.Context(), &messages.UpdateSettings{Changes: map[string]string{"waitSecondsForService": "0"}})
	require.NoError(t, err)
	await(t, "the end of the route", func() bool { return r.route() == "none" })
}

func TestARouteCacheDoubtsRoutesThatAColdServerHasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kvConfig.json")
	r := startCache(t, "ours", false, client.CacheConfig{WarmUp: time.Hour})
	onDisk := func(s *messages.Settings) { s.WaitSecondsForService, s.KVConfigPath = 3600, path }
	r.replaceServer(onDisk)
	r.add("a", 0, "a0")
	require.NoError(t, r.Stop(t.Context()))
	r.replaceServer(onDisk)
	require.True(t, r.View().HasGroup("a"), "the routes were not restored")
	r.requireRoute("a0 a1 b0 b1")
}

func TestARouteCacheDropsALostTopicInTheEnd(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		warmUp := 2 * time.Second // The wait below is too short for ten of these.
		if kind == "ours" {       // It says for an hour that it is cold, so only the limit of ten applies.
			warmUp = 20 * time.Millisecond
		}
		r := startCache(t, kind, false, client.CacheConfig{WarmUp: warmUp})
		r.replaceServer(cold)
		require.Eventually(t, func() bool { return r.route() == "none" }, 19*time.Second, time.Millisecond)
	})
}

func TestARouteCacheForgetsOnlyIdleTopics(t *testing.T) {
	s := namesrvtest.Start(t)
	addGroup(t, s.API, "a", 2)
	port := serveAt(t, "127.0.0.1:0", withoutWatches(s.NameServer)) // A watch would refresh the routes as it starts.
	const idleTimeout = 500 * time.Millisecond
	cache, err := client.NewRouteCache(port.Addr().String(), client.CacheConfig{IdleTimeout: idleTimeout})
	require.NoError(t, err)
	defer cache.Close()
	isKnown := func(topic string) bool {
		_, err := cache.GetRoute(t.Context(), topic)
		return err == nil
	}
	require.True(t, isKnown("t0"))
	first, err := cache.GetRoute(t.Context(), "t1")
	require.NoError(t, err)
	require.Never(t, func() bool {
		route, _ := cache.GetRoute(t.Context(), "t1")
		return route != first
	}, 4*idleTimeout, time.Millisecond, "a topic in use was looked up again")
	require.Zero(t, testing.AllocsPerRun(100, func() { isKnown("t1") }))

	// Without a server, only a cached topic has a route. Now even an idle one must stay.
	port.Close()
	require.False(t, isKnown("t0"))
	require.Never(t, func() bool { return !isKnown("t1") }, 3*idleTimeout, 5*idleTimeout/2)
}

// startOnColdServer returns a cache that keeps the whole route of t, of which its server knows nothing.
func startOnColdServer(t *testing.T) *cacheRig {
	r := startCache(t, "ours", false, client.CacheConfig{WarmUp: time.Hour})
	r.replaceServer(cold)
	r.requireRoute("a0 a1 b0 b1")
	return r
}

func (r *cacheRig) awaitRoute(want string) {
	r.t.Helper()
	await(r.t, "the route "+want, func() bool { return r.route() == want })
}

func TestARouteCacheFollowsRemovalsOnAColdServer(t *testing.T) {
	t.Parallel()
	r := startOnColdServer(t)
	require.NoError(t, r.DeleteTopic(t.Context(), "t", "another cluster"))
	require.NoError(t, r.DeleteTopic(t.Context(), "another topic", ""))
	require.NoError(t, r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: "a0"}))
	r.awaitRoute("a1 b0 b1")
	require.NoError(t, r.DeleteTopic(t.Context(), "t", "c"))
	r.awaitRoute("none")

	// The topic is made again, and then the removals of one server say nothing of the next.
	r.add("a", 0, "a0")
	r.requireRoute("a0")
	r.replaceServer(cold)
	r.requireRoute("a0")
	require.NoError(t, r.DeleteTopic(t.Context(), "t", ""))
	r.awaitRoute("none")
}

func TestARouteCacheFollowsDrainsOnAColdServer(t *testing.T) {
	t.Parallel()
	r := startOnColdServer(t)
	awaitMasters := func(want string) {
		await(t, want, func() bool {
			route, err := r.cache.GetRoute(t.Context(), "t")
			require.NoError(t, err)
			a, b := route.Groups[0].Members[0], route.Groups[1].Members[0]
			return fmt.Sprintf("%s=%d %s=%d", a.Addr, route.Queues[0].Perm, b.Addr, route.Queues[1].Perm) == want
		})
	}
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "a", "why"))
	awaitMasters("a0=4 b0=6")
	require.NoError(t, r.DeleteKV(t.Context(), messages.DrainedNamespace, "a"))
	awaitMasters("a0=6 b0=6")

	// A new master counts at once, although the drain keeps it from taking writes.
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "b", "why"))
	r.add("b", 0, "new")
	awaitMasters("a0=6 new=4")
}
