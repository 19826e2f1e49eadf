package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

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
	r, err := parseRaw(raw)
	require.NoError(t, err)
	require.Equal(t, raw, r.Raw())
	markdown, chart := r.Markdown(), r.serverChart()+r.designChart()
	for _, want := range []string{
		"| namesrv | 1.00M/s (0.900–1.20) | 1.00 µs (0.900–1.10) |",
		"| Java 4 GB | – | 20.0 µs |", "- Skipped: Rust",
	} {
		require.Contains(t, markdown, want)
	}
	require.NotContains(t, markdown+chart, "NaN")
	require.NoError(t, xml.Unmarshal([]byte(r.serverChart()), &struct{}{}))
	require.NoError(t, xml.Unmarshal([]byte(r.designChart()), &struct{}{}))
	_, err = parseRaw(raw + "BenchmarkOther 5 1 ns/op\n")
	require.ErrorContains(t, err, "line 10")
}

func TestAnOrdinaryDayLeadsTheReport(t *testing.T) {
	r := NewResults(2)
	r.addAll(single.Cost(), servers.Ours, steady)
	for _, m := range []Metric{MixTime, MixMemory, IdleClient} {
		r.addAll(m, servers.Ours, steady)
		r.addAll(m, servers.JavaSmall, doubled)
		r.addAll(m, servers.Floor, steady)
	}
	r.addAll(MixTime, servers.Ours+PeersSuffix, doubled)
	r.addAll(MixTime, servers.Ours+AloneSuffix, steady)

	sections := strings.Split(r.Markdown(), "\n## ")
	require.Regexp(t, "^An ordinary day", sections[1])
	require.Contains(t, sections[1], "| namesrv | 100 ns (98.0–102) | 100 MB (98.0–102) |")
	for _, want := range []string{
		"the floor's | 1.00 (no difference was found) | ≤ 1.2 | met |",
		"resident memory, MB | 100 | ≤ 100 | met |",
		"with peers ÷ without | 2.00 | ≤ 1.1 | **missed** |",
		"idle client ÷ Java's | 0.500 | < 1 | met |",
	} {
		require.Contains(t, sections[2], want)
	}
	require.Contains(t, r.againstJava(), "| Memory on that day | 100 MB | 200 MB | 2.00× lower |")
}

func TestAPageIsNotFilledInWithoutItsFigures(t *testing.T) {
	r, err := parseRaw("BenchmarkPipelined/server=namesrv-1 1 2000 cpu-ns/op\r")
	require.NoError(t, err)
	for _, part := range []string{"java", "answer", "designs"} {
		_, err = r.fillIn("<!-- bench: " + part + " -->\nkept\n<!-- end -->")
		require.ErrorContains(t, err, "not measured", part)
	}
}

func TestTheDocsHaveWhatTheirRawResultsGive(t *testing.T) {
	const advice = "run: go run ./bench report -out docs -pages README.md,docs/performance.md docs/benchmarks.txt"
	t.Chdir("../../..")
	d := &Destination{folder: "docs", pages: "README.md,docs/performance.md"}
	raw, err := os.ReadFile(filepath.Join(d.folder, rawFile))
	require.NoError(t, err)
	r, err := parseRaw(string(raw))
	require.NoError(t, err)
	files, err := d.files(r)
	require.NoError(t, err)
	for path, want := range files {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got), advice)
	}
}
