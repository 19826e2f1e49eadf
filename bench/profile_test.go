package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// These benchmarks run the command's workloads under `go test`, which can profile them.

// reportTurns repeats a turn, and reports the time of one operation in the median turn.
func reportTurns(b *testing.B, turn func() (*load.Outcome, error)) error {
	var rates report.Samples
	for b.Loop() {
		o, err := turn()
		if err != nil {
			return err
		}
		rates = append(rates, o.Rate())
	}
	b.ReportMetric(float64(time.Second)/rates.Median(), "ns/op")
	return nil
}

func BenchmarkSharing(b *testing.B) {
	for _, m := range report.FlatOuts {
		for _, design := range servers.Designs {
			b.Run(m.Name+"/server="+design, func(b *testing.B) {
				require.NoError(b, servers.WithTables(design, load.DefaultTopics, func(tables *load.Tables) error {
					return reportTurns(b, func() (*load.Outcome, error) {
						return tables.RunFlatOut(b.Context(), load.DefaultShape, m.WritePercent, m.IsAlone)
					})
				}))
			})
		}
	}
}

// BenchmarkOverTCP has the server and the load generator in one process.
func BenchmarkOverTCP(b *testing.B) {
	for _, topics := range []int{load.DefaultTopics, 10 * load.DefaultTopics} {
		for _, w := range report.SpeedWorkloads {
			name := strings.ToLower(w.Name)
			b.Run(fmt.Sprintf("%s/topics=%d", name, topics), func(b *testing.B) {
				require.NoError(b, servers.WithEmbedded(b.Context(), nil, topics, func(e servers.Embedded) error {
					return reportTurns(b, func() (*load.Outcome, error) {
						return e.Run(b.Context(), name, load.DefaultShape)
					})
				}))
			})
		}
	}
}

func BenchmarkWatches(b *testing.B) {
	require.NoError(b, servers.WithEmbedded(b.Context(), nil, load.DefaultTopics, func(e servers.Embedded) error {
		var p99 report.Samples
		for b.Loop() {
			outcomes, err := e.TimeWatches(b.Context(), e.System.Root, e.NameServer, 1, load.DefaultShape.Length)
			if err != nil {
				return err
			}
			p99 = append(p99, outcomes[0].Watch.Percentile(99))
		}
		b.ReportMetric(p99.Median(), "p99-ns")
		return nil
	}))
}
