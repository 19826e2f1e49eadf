package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// The median of noisy is half that of steady, but their ranges overlap.
var (
	steady  = Samples{102, 100, 98, 101, 99}
	doubled = Samples{204, 200, 196, 202, 198}
	noisy   = Samples{40, 45, 50, 150, 160}
)

func (r Results) addAll(m Metric, server string, samples Samples) {
	for _, value := range samples {
		r.Add(m, server, value)
	}
}

func TestADifferenceIsStatedOnlyIfTheRoundsShowIt(t *testing.T) {
	for _, c := range []struct {
		first, second Samples
		want          string
	}{
		{steady, doubled, "2.00× lower"},
		{doubled, steady, "2.00× higher"},
		{noisy, steady, "no difference was found"},
		{steady, noisy, "no difference was found"},
		{Samples{1, 1, 1, 1, 1}, Samples{1, 1, 1, 1, 1}, "no difference was found"},
		{steady[:leastRounds], doubled[:leastRounds], "2.00× lower"},
		{steady[:leastRounds-1], doubled, "too few rounds to tell"},
		{steady, nil, noFigure},
	} {
		require.Equal(t, c.want, compare(c.first, c.second).String(), "%v against %v", c.first, c.second)
	}
	require.Equal(t, Samples{102, 100, 98, 101, 99}, steady, "the rounds must keep their order")
}

func TestTheAnswerIsTrueWhoeverWins(t *testing.T) {
	const opening = "With the actor in place of the mutex, "
	for _, c := range []struct {
		actor, mutex  Samples // These are the times of a lone write. All else is equal.
		answer, chart string
	}{
		{steady, doubled, "single writes are 2.00× faster.", "2.00× lower"},
		{doubled, steady, "single writes are 2.00× slower.", "2.00× higher"},
		{noisy, steady, "we found no difference in the chart's figures.", "no difference was found"},
		{steady[:3], doubled[:3], "this run has too few rounds to tell.", "too few rounds to tell"},
	} {
		r := NewResults(2)
		for _, figure := range designFigures {
			m := figure.Metric
			actor, mutex := steady[:len(c.actor)], steady[:len(c.mutex)]
			if m.name == loneCaller.Name {
				actor, mutex = c.actor, c.mutex
			}
			r.addAll(m, servers.Ours, actor)
			r.addAll(m, servers.MutexAndViews, mutex)
			r.addAll(m, servers.Twin, mutex)
		}
		text, _, _ := strings.Cut(r.answer("designs.svg"), "\n")
		sentences := strings.SplitAfter(text, ". ")
		require.Len(t, sentences, 3)
		require.NotContains(t, sentences[1], "×", "the lock and the mutex have the same samples")
		require.Equal(t, opening+c.answer, sentences[2])
		require.Contains(t, r.designChart(), "The actor against the mutex: "+c.chart)
		require.Contains(t, r.designTable(), c.chart)
	}
}

func TestTheTableAgainstJavaTakesItsBetterFigure(t *testing.T) {
	r := NewResults(2)
	r.addAll(StartTime, servers.Ours, doubled)
	r.addAll(StartTime, servers.JavaLarge, steady)
	r.addAll(StartTime, servers.JavaSmall, doubled)
	require.Contains(t, r.againstJava(), "| Time to start | 200 ms | 100 ms | 2.00× higher |")
}

func TestATargetSaysHowSureItsResultIs(t *testing.T) {
	for _, c := range []struct {
		target
		wantValue, wantResult string
	}{
		{target{"", ratio(steady, doubled), atMost, 1.2}, "0.500", "met"},
		{target{"", ratio(doubled, steady), atMost, 1.2}, "2.00", "**missed**"},
		{target{"", ratio(doubled, steady), atLeast, 2.01}, "2.00", "**missed**, within the noise"},
		{target{"", ratio(noisy, steady), below, 1}, "0.500 (no difference was found)", "met, within the noise"},
		{target{"", ratio(steady[:1], doubled[:1]), below, 1}, "0.500 (too few rounds to tell)", "met"},
		{target{"", number(1), atMost, 1}, "1.00", "met"},
		{target{"", number(1), below, 1}, "1.00", "**missed**"},
	} {
		require.Equal(t, c.wantValue, c.value.String())
		require.Equal(t, c.wantResult, c.result(), c.wantValue)
	}
}
