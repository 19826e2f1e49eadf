package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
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
