package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
)

// These run the command's workloads under `go test`, for its profiles.

func usualOptions(tb testing.TB, args ...string) *options {
	tb.Helper()
	o, err := parseOptions(args)
	require.NoError(tb, err)
	return o
}

func reportLoad(b *testing.B, load func() (*outcome, error)) {
	b.Helper()
	var rates samples
	for b.Loop() {
		o, err := load()
		require.NoError(b, err)
		rates = append(rates, o.rate())
	}
	b.ReportMetric(float64(time.Second)/rates.median(), "ns/op")
}

func BenchmarkSharing(b *testing.B) {
	o := usualOptions(b)
	for _, m := range mixes {
		for _, design := range designNames {
			b.Run(m.workload().name+"/server="+design, func(b *testing.B) {
				_, err := withShared(b.Context(), design, o.topics, func(s *shared) (*outcome, error) {
					reportLoad(b, func() (*outcome, error) { return m.run(b.Context(), s, o.shape) })
					return newOutcome(), nil
				})
				require.NoError(b, err)
			})
		}
	}
}

// BenchmarkOverTCP has the server and the load in one process.
func BenchmarkOverTCP(b *testing.B) {
	for _, topics := range []string{"10000", "100000"} {
		for _, w := range speedWorkloads {
			b.Run(fmt.Sprintf("%s/topics=%s", w.flag(), topics), func(b *testing.B) {
				r := newRun(usualOptions(b, "-topics", topics))
				require.NoError(b, r.withEmbedded(b.Context(), func(_ *actor.ActorSystem, _ *actors.NameServer, l *loaded) error {
					reportLoad(b, func() (*outcome, error) { return w.run(l, b.Context(), r.shape) })
					return nil
				}))
			})
		}
	}
}

func BenchmarkWatches(b *testing.B) {
	r := newRun(usualOptions(b, "-rounds", "1"))
	for b.Loop() {
		require.NoError(b, r.measureWatches(b.Context()))
	}
	b.ReportMetric(r.results.of(watchP99, oursName), watchP99.unit)
}
