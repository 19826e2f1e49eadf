package main

import (
	"context"
	"encoding/xml"
	"net"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func startVariant(t *testing.T, name string) endpoint {
	t.Helper()
	listener, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- serveVariant(t.Context(), name, listener) }()
	t.Cleanup(func() { require.NoError(t, <-served) })
	return endpoint{addr: listener.Addr().String(), pid: os.Getpid(), isFloor: name == floorName}
}

func smallRun(t *testing.T, server endpoint, workloads string) *run {
	t.Helper()
	r := newRun(usualOptions(t, "-rounds=1", "-topics=100", "-length=10ms", "-connections=2", "-callers=4", "-procs=2", "-growth=false", "-workloads="+workloads))
	r.contenders = []contender{{name: targetName, endpoint: server}}
	return r
}

func TestEveryDesignGivesRightRepliesUnderEveryWorkload(t *testing.T) {
	for _, name := range variantNames {
		t.Run(name, func(t *testing.T) {
			r := smallRun(t, startVariant(t, name), "pipelined,single,unchanged,changed,paced")
			require.NoError(t, r.measure(t.Context()))
			for _, m := range []metric{pipelined.rate(), single.read(99.9), unchanged.write(50), changed.rate(), paced.read(99), paced.write(99)} {
				require.Positive(t, r.results.of(m, targetName), m)
			}
			if name != floorName {
				testLargeFleets(t, r)
			}
		})
	}
}

func testLargeFleets(t *testing.T, r *run) {
	ctx := t.Context()
	wide := r.beginWith(ctx, r.contenders[0], newFleet(3, 1, 100, 3))
	require.NoError(t, wide.err)
	require.NoError(t, wide.age(ctx))
	_, err := wide.joinAndLeave(ctx, r.shape, newLatencies(), newLatencies())
	require.NoError(t, err)
	rush, err := wide.registerAtOnce(ctx, r.shape, 5, 100)
	require.NoError(t, err)
	require.Zero(t, rush.refused)
	require.NoError(t, wide.learnReplies(ctx))
	require.ErrorContains(t, wide.check(reply{opaque: 1, body: []byte(`{"queueDatas":[]}`)}), "the route of")
	wide.end()

	racks := r.beginWith(ctx, r.contenders[0], newFleet(9, 1, 90, 1))
	defer racks.end()
	require.NoError(t, racks.err)
	_, err = racks.loseRack(ctx, r.shape)
	require.NoError(t, err)
	require.True(t, isRefusal(racks.learnReplies(ctx), codeNoTopic))
	require.NoError(t, racks.regainRack(ctx))
	require.NoError(t, racks.learnReplies(ctx))
}

func TestEveryDesignRunsInOneProcess(t *testing.T) {
	r := smallRun(t, endpoint{}, "inprocess")
	require.NoError(t, r.measure(t.Context()))
	require.Equal(t, designNames, r.results.serversWith(pacedPair.write(50)))
}

func TestALostWriteIsNoticedInOneProcess(t *testing.T) {
	_, err := withShared(t.Context(), twinName, 100, func(s *shared) (_ *outcome, err error) {
		s.register = func(*messages.RegisterBroker) error { return nil }
		c := s.newCaller(0, 1, newOutcome())
		err = c.write()
		for i := 0; i < 5000 && err == nil; i++ {
			err = c.read(false)
		}
		return c.outcome, err
	})
	require.ErrorContains(t, err, "is wrong")
}

func TestAServerThatIsInUseGetsNoLoad(t *testing.T) {
	server := startVariant(t, twinName)
	c, err := client.New(server.addr, client.Config{})
	require.NoError(t, err)
	defer c.Close()
	_, err = c.RegisterBroker(t.Context(), &messages.RegisterBroker{Cluster: "shop", Group: "a", Addr: "127.0.0.1:1"})
	require.NoError(t, err)
	require.ErrorContains(t, smallRun(t, server, "single").measure(t.Context()), "nobody else uses")
	clusters, err := c.GetClusters(t.Context())
	require.NoError(t, err)
	require.Len(t, clusters.Groups, 1)
}

func TestFlagsCountOverTheQuickForm(t *testing.T) {
	o := usualOptions(t, "-topics", "300", "-quick", "-procs", "4,1")
	require.Equal(t, []int{300, 1, 1, 4}, slices.Concat([]int{o.topics, o.rounds}, o.procs))
	require.False(t, o.includes(javaLargeName))
	require.False(t, usualOptions(t, "-growth=false").wants("watches"))
	require.True(t, usualOptions(t, "-growth=false", "-workloads=watches").wants("watches"))
}

func TestAReportFollowsFromRawResults(t *testing.T) {
	const raw = `rounds: 3
skipped: Rust
BenchmarkPipelined/server=namesrv-1 1 2000 cpu-ns/op
BenchmarkPipelined/server=namesrv-2 1 1000 cpu-ns/op 1200000 ops/s
BenchmarkPipelined/server=namesrv-2 1 900 cpu-ns/op 900000 ops/s
BenchmarkPipelined/server=namesrv-2 1 1100 cpu-ns/op 1000000 ops/s
BenchmarkPipelined/server=Java_4_GB-2 1 20000 cpu-ns/op
BenchmarkPipelined/server=Java_512_MB-2 1 10000 cpu-ns/op
BenchmarkPipelined/server=floor-2 1 500 cpu-ns/op
`
	r, err := parseResults(raw)
	require.NoError(t, err)
	require.Equal(t, raw, r.raw())
	markdown, chart := r.markdown(), r.chart(serverPanels, serverNames)
	for _, want := range []string{"| namesrv | 1.00M/s (0.900–1.20) | 1.00 µs (0.900–1.10) |", "| 10.0 | ≥ 15 | **missed** |", "| 2.00 | ≤ 3 | met |", "- Skipped: Rust"} {
		require.Contains(t, markdown, want)
	}
	require.NotContains(t, markdown+chart, "NaN")
	require.NoError(t, xml.Unmarshal([]byte(chart), &struct{}{}))
	_, err = parseResults(raw + "BenchmarkOther 5 1 ns/op\n")
	require.ErrorContains(t, err, "line 10")
}

func TestAPageGetsAllItsFiguresOrNone(t *testing.T) {
	r, err := parseResults("BenchmarkPipelined/server=namesrv-1 1 2000 cpu-ns/op\r")
	require.NoError(t, err)
	_, err = r.fillIn("<!-- bench: java -->\nkept\n<!-- end -->")
	require.ErrorContains(t, err, "not measured")
}

func TestARunThatMeasuresNothingFails(t *testing.T) {
	r := newRun(usualOptions(t, "-only=baseline", "-workloads=single"))
	require.ErrorContains(t, r.measure(t.Context()), "nothing was measured")
}

func TestTheFloorIsKnownByItsReplies(t *testing.T) {
	for _, name := range []string{floorName, twinName} {
		isFloor, err := isFloorAt(t.Context(), startVariant(t, name).addr)
		require.NoError(t, err)
		require.Equal(t, name == floorName, isFloor)
	}
}

func TestAnInterruptionEndsTheWaitForASilentServer(t *testing.T) {
	listener, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, listener.Close()) }()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c, err := dial(ctx, listener.Addr().String(), largeBuffer)
	require.NoError(t, err)
	interrupt()
	_, err = c.exchange(clusterInfoFrame())
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestTheDocsHaveWhatTheirRawResultsGive(t *testing.T) {
	d := &destination{out: "../docs", pages: "../README.md,../docs/performance.md"}
	raw, err := os.ReadFile(d.rawPath("benchmarks"))
	require.NoError(t, err)
	r, err := parseResults(string(raw))
	require.NoError(t, err)
	files, err := d.files(r)
	require.NoError(t, err)
	for path, want := range files {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got), "run: go run ./bench report -out docs -pages README.md,docs/performance.md docs/benchmarks.txt")
	}
}
