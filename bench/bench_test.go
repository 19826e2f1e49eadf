package main

import (
	"encoding/xml"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func loadVariant(t *testing.T, name string, f *fleet) *loaded {
	t.Helper()
	listener, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- serveVariant(t.Context(), name, listener) }()
	l, err := load(t.Context(), listener.Addr().String(), f, name == floorName)
	t.Cleanup(func() {
		require.NoError(t, <-served)
		l.close()
	})
	require.NoError(t, err)
	return l
}

func TestEveryVariantGivesRightRepliesUnderEveryWorkload(t *testing.T) {
	for _, name := range []string{twinName, mailboxName, floorName} {
		t.Run(name, func(t *testing.T) {
			ctx, l := t.Context(), loadVariant(t, name, standardFleet(200))
			_, err := l.lookupRate(ctx, 2, 8, 20*time.Millisecond)
			require.NoError(t, err)
			_, err = l.registrationMillis(3)
			require.NoError(t, err)
			_, err = l.p99DuringRegistrations(ctx, 50*time.Millisecond)
			require.NoError(t, err)
			if name != floorName {
				require.ErrorContains(t, l.check(reply{opaque: 1, body: []byte(`{"queueDatas":[]}`)}), "the route of")
			}
		})
	}
}

func TestTheLargeFleetsWorkloadsLeaveTheRoutesAsTheyFoundThem(t *testing.T) {
	ctx, wide := t.Context(), loadVariant(t, twinName, newFleet(3, 1, 100, 3))
	require.NoError(t, wide.age(ctx))
	_, _, err := wide.joinAndLeave(ctx, time.Millisecond)
	require.NoError(t, err)
	rush, err := wide.registerAtOnce(ctx, 5, 100)
	require.NoError(t, err)
	require.Zero(t, rush.refused)
	require.NoError(t, wide.learnReplies(ctx))

	racks := loadVariant(t, twinName, newFleet(9, 1, 90, 1))
	_, _, err = racks.loseRack(ctx)
	require.NoError(t, err)
	require.True(t, isRefusal(racks.learnReplies(ctx), codeNoTopic))
	require.NoError(t, racks.regainRack(ctx))
	require.NoError(t, racks.learnReplies(ctx))
}

func TestReport(t *testing.T) {
	r := &report{
		options: &options{rounds: 3, standard: true, large: true}, contenders: []contender{{name: oursName}, {name: rustName}}, skipped: []string{"Rust: no reason"},
		results: results{
			{pipelinedRate, oursName}: {1.2e6, 9e5, 1e6}, {pipelinedRate, javaLargeName}: {5e4}, {pipelinedRate, javaSmallName}: {1e5},
			{startTime, oursName}: {10}, {startTime, javaLargeName}: {2000}, {startTime, javaSmallName}: {1000},
		},
	}
	markdown := r.markdown()
	for _, want := range []string{"| 1.00M (900k–1.20M) | – |", "| 10.0 | ≥ 12 | **missed** |", "| 100 | ≥ 30 | met |", "Skipped Rust"} {
		require.Contains(t, markdown, want)
	}
	require.NotContains(t, markdown+r.chart(), "NaN")
	require.NoError(t, xml.Unmarshal([]byte(r.chart()), &struct{}{}))
}
