package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// This file has the parts that the README and performance.md take from a run.

// choice is one of the two ways in which namesrv differs from a server with a read-write lock.
// It names a design with that choice, and the closest one without it.
type choice struct{ title, with, without string }

// designFigure is a figure of the chart, with the words for it in a sentence.
type designFigure struct {
	Metric
	noun string
}

var (
	snapshotChoice = choice{"snapshots in place of the read-write lock", servers.MutexAndViews, servers.Twin}
	actorChoice    = choice{"the actor in place of the mutex", servers.Ours, servers.MutexAndViews}

	// designFigures are the same for both choices, so that neither is judged only where it does well.
	designFigures = []designFigure{
		{tenthWrites.Read(99).titled("Read latency among busy writers (p99)"), "the slowest reads among busy writers"},
		{loneCaller.Write(50).titled("The time of a lone write"), "single writes"},
		{single.Cost().titled("The processor time of a lookup over TCP"), "lookups over TCP"},
		{RackHeartbeat.titled("The longest heartbeat during a rack failure"), "heartbeats during a rack failure"},
	}
)

// answer says in three sentences and a chart how actors compare with locks.
func (r Results) answer(chartPath string) string {
	const introduction = "We ran the same routing code in three ways: under a read-write lock, " +
		"under a mutex that gives readers immutable snapshots, and in an actor that gives them the same snapshots."
	sentences := []string{introduction, r.effectOf(snapshotChoice), r.effectOf(actorChoice)}
	return paragraphs(strings.Join(sentences, " "), "![The three designs, by four figures]("+chartPath+")")
}

// effectOf returns one sentence, which names every difference that was found, good or bad.
func (r Results) effectOf(c choice) string {
	var clauses []string
	otherwise := "we found no difference in the chart's figures"
	for _, f := range designFigures {
		switch d := r.difference(f.Metric, c.with, c.without); d.finding {
		case lower:
			clauses = append(clauses, fmt.Sprintf("%s are %s× faster", f.noun, threeDigits(1/d.ratio)))
		case higher:
			clauses = append(clauses, fmt.Sprintf("%s are %s× slower", f.noun, threeDigits(d.ratio)))
		case notMeasured:
			clauses = append(clauses, f.noun+" are "+noFigure)
		case tooFewRounds:
			otherwise = "this run has too few rounds to tell"
		}
	}
	if last := len(clauses) - 1; last > 0 {
		clauses[last] = "and " + clauses[last]
	}
	return fmt.Sprintf("With %s, %s.", c.title, cmp.Or(strings.Join(clauses, ", "), otherwise))
}

// designTable is the longer answer. It has more figures, and a third choice that namesrv did not make.
func (r Results) designTable() string {
	choices := []choice{
		snapshotChoice,
		actorChoice,
		{"reads by message in place of snapshots", servers.Mailbox, servers.Ours},
	}
	figures := []Metric{
		onlyReads.Cost().titled("The processor time of an operation, with no writes"),
		tenthWrites.Cost().titled("The same, with 10% writes"),
		halfWrites.Cost().titled("The same, with 50% writes"),
		tenthWrites.Write(99).titled("Write latency among busy writers (p99)"),
	}
	for _, f := range designFigures {
		figures = append(figures, f.Metric)
	}
	figures = append(figures,
		RackGone.titled("The time to remove that rack's brokers"),
		paced.Read(99).titled("Lookup latency over TCP during registrations (p99)"))

	headings := []string{""}
	for _, c := range choices {
		headings = append(headings, "With "+c.title)
	}
	var rows [][]string
	for _, m := range figures {
		row := []string{m.Title}
		for _, c := range choices {
			d := r.difference(m, c.with, c.without)
			cell := d.String()
			if d.isFound() {
				cell += fmt.Sprintf(": %s against %s", r.formatMedian(m, c.with), r.formatMedian(m, c.without))
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return markdownTable(headings, rows)
}

// javaFigures are those that users feel.
var javaFigures = []Metric{
	MixTime.titled("Processor time for 30 s of an ordinary day"),
	MixMemory.titled("Memory on that day"),
	MixLookupP99.titled("Lookup latency on that day (p99)"),
	StartTime.titled("Time to start"),
	manyBrokers.Time.titled("Time for 300 broker groups to join at once"),
	KilledLeader.titled("Time to replace a killed controller leader"),
}

// againstJava is the README's table. It leaves out what was not measured for both servers.
func (r Results) againstJava() string {
	var rows [][]string
	for _, m := range javaFigures {
		java := r.betterJava(m)
		d := r.difference(m, servers.Ours, java)
		if d.finding != notMeasured {
			rows = append(rows, []string{m.Title, r.formatMedian(m, servers.Ours), r.formatMedian(m, java), d.String()})
		}
	}
	return markdownTable([]string{"", servers.Ours, "Java", "Difference"}, rows)
}
