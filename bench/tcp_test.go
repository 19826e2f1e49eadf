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
		run("lookups", func(b *testing.B, l *loaded) {
			var rates samples
			for b.Loop() {
				rate, err := l.lookupRate(b.Context(), 8, 64, 500*time.Millisecond)
				require.NoError(b, err)
				rates = append(rates, rate)
			}
			b.ReportMetric(1e9/rates.median(), "ns/op")
		})
	}
}
