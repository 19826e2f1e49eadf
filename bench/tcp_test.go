package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
)

// BenchmarkOverTCP has the server and the load in one process, for profiles.
func BenchmarkOverTCP(b *testing.B) {
	for _, topics := range []int{10000, 100000} {
		run := func(name string, measure func(*testing.B, *loaded)) {
			b.Run(fmt.Sprintf("%s/topics=%d", name, topics), func(b *testing.B) {
				r := &report{options: &options{topics: topics}}
				require.NoError(b, r.withEmbedded(b.Context(), func(_ *actor.ActorSystem, _ *actors.NameServer, l *loaded) error {
					measure(b, l)
					return nil
				}))
			})
		}
		run("registration", func(b *testing.B, l *loaded) {
			for change := l.changer(); b.Loop(); {
				_, err := change()
				require.NoError(b, err)
			}
		})
		run("lookups=8x64", lookups(8, 64))
		run("lookups=64x1", lookups(64, 1))
	}
}

func lookups(connections, inFlight int) func(*testing.B, *loaded) {
	return func(b *testing.B, l *loaded) {
		b.Helper()
		var rates samples
		for b.Loop() {
			rate, err := l.lookupRate(b.Context(), connections, inFlight, 500*time.Millisecond)
			require.NoError(b, err)
			rates = append(rates, rate)
		}
		b.ReportMetric(1e9/rates.median(), "ns/op")
	}
}

func BenchmarkWatches(b *testing.B) {
	r := &report{options: &options{topics: 10000, length: time.Second}, results: results{}}
	for b.Loop() {
		require.NoError(b, r.measureWatches(b.Context()))
	}
	b.ReportMetric(r.results.of(watchP99, oursName), "p99-ms")
}
