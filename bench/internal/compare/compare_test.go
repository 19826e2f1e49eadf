package compare

import (
	"context"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// TestMain lets the test's program stand in for bench as a load generator.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != GeneratorName {
		os.Exit(m.Run())
	}
	if err := GeneratorCommand(context.Background(), nil); err != nil {
		log.Fatal(err)
	}
}

func serve(t *testing.T, name string) load.Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- servers.Serve(t.Context(), name, listener) }()
	t.Cleanup(func() { require.NoError(t, <-served) })
	return load.Server{Addr: listener.Addr().String(), PID: os.Getpid(), IsFloor: name == servers.Floor}
}

func mustParse(t *testing.T, args ...string) *options {
	t.Helper()
	o, err := parseOptions(args)
	require.NoError(t, err)
	return o
}

func smallRun(t *testing.T, server load.Server, workloads string) *run {
	t.Helper()
	r := newRun(mustParse(t, "-rounds=1", "-topics=100", "-length=10ms", "-connections=2", "-callers=4", "-procs=2",
		"-growth=false", "-workloads="+workloads))
	r.contenders = []contender{{name: report.Target, server: server}}
	return r
}

func TestEveryDesignGivesRightRepliesUnderEveryWorkload(t *testing.T) {
	all := report.SpeedWorkloads
	pipelined, single, unchanged, changed, paced := all[0], all[1], all[2], all[3], all[4]
	for _, name := range servers.BuiltIn {
		t.Run(name, func(t *testing.T) {
			r := smallRun(t, serve(t, name), "pipelined,single,unchanged,changed,paced")
			require.NoError(t, r.measure(t.Context()))
			for _, m := range []report.Metric{
				pipelined.Rate(), single.Read(99.9), unchanged.Write(50), changed.Rate(),
				paced.Read(99), paced.Write(99),
			} {
				require.Positive(t, r.results.Samples(m, report.Target).Median(), m)
			}
		})
	}
}

func TestEveryDesignRunsInOneProcess(t *testing.T) {
	r := smallRun(t, load.Server{}, "inprocess")
	require.NoError(t, r.measure(t.Context()))
	for _, design := range servers.Designs {
		require.Len(t, r.results.Samples(report.PacedInProcess.Write(50), design), 1, design)
	}
}

func TestAServerThatIsInUseGetsNoLoad(t *testing.T) {
	server := serve(t, servers.Twin)
	c, err := client.New(server.Addr, client.Config{})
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
	o := mustParse(t, "-topics", "300", "-quick", "-procs", "4,1")
	require.Equal(t, []int{300, 1, 1, 4}, slices.Concat([]int{o.topics, o.rounds}, o.procs))
	require.False(t, o.includes(servers.JavaLarge))
	require.False(t, mustParse(t, "-growth=false").wants("watches"))
	require.True(t, mustParse(t, "-growth=false", "-workloads=watches").wants("watches"))
}

func TestARunThatMeasuresNothingFails(t *testing.T) {
	r := newRun(mustParse(t, "-only=baseline", "-workloads=single"))
	require.ErrorContains(t, r.measure(t.Context()), "nothing was measured")
}

func TestEveryFormOfMixGetsRightRoutes(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "namesrv")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../../cmd/namesrv")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	r := newRun(mustParse(t, "-workloads=mix", "-rounds=2", "-topics=100", "-clients=10"))
	r.period = 10 * time.Millisecond
	r.contenders = []contender{{name: servers.Ours, program: servers.OurProgram(binary)}}
	require.NoError(t, r.measure(t.Context()))
	for _, suffix := range []string{
		"", report.ScatteredSuffix, report.TLSSuffix, report.PeersSuffix, report.AloneSuffix, report.TenfoldSuffix,
	} {
		require.Len(t, r.results.Samples(report.MixLookupP99, servers.Ours+suffix), 2, suffix)
	}
}
