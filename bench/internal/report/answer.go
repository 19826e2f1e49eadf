package report

import (
	"fmt"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// This file has the parts that the README and performance.md take from a run.

// choice is one of the two ways in which namesrv differs from a server with a read-write lock.
// It names a design with that choice, and the closest one without it.
type choice struct{ title, with, without string }

var (
	snapshotChoice = choice{"snapshots in place of the read-write lock", servers.MutexAndViews, servers.Twin}
	actorChoice    = choice{"the actor in place of the mutex", servers.Ours, servers.MutexAndViews}

	// designFigures are the same for both choices, so that neither is judged only where it does well.
	designFigures = []Metric{
		tenthWrites.Read(99).titled("Read latency among busy writers (p99)"),
		loneCaller.Write(50).titled("The time of a lone write"),
		single.Cost().titled("The processor time of a lookup over TCP"),
		RackHeartbeat.titled("The longest heartbeat during a rack failure"),
	}
)

// answer says in three sentences and a chart how actors compare with locks.
func (r Results) answer(chartPath string) string {
	const introduction = "We ran the same routing rules under a read-write lock, " +
		"under a mutex that publishes immutable snapshots for readers, " +
		"and in namesrv's actor, which publishes the same snapshots."
	sentences := []string{introduction, r.effectOf(snapshotChoice), r.effectOf(actorChoice)}
	return paragraphs(strings.Join(sentences, " "), "![The three designs, by four figures]("+chartPath+")")
}

// effectOf returns one sentence, which names every difference that was found, good or bad.
func (r Results) effectOf(c choice) string {
	var clauses []string
	count := map[finding]int{}
	for _, m := range designFigures {
		d := r.difference(m, c.with, c.without)
		count[d.finding]++
		if d.isFound() || d.finding == notMeasured {
			clauses = append(clauses, fmt.Sprintf("%s%s is %s", strings.ToLower(m.Title[:1]), m.Title[1:], d))
		}
	}
	rest := "the chart's figures"
	if len(clauses) > 0 {
		rest = "the rest of the chart"
	}
	switch {
	case count[tooFewRounds] > 0:
		clauses = append(clauses, "there were too few rounds to judge "+rest)
	case count[noDifference] > 0:
		clauses = append(clauses, "no difference was found in "+rest)
	}
	if last := len(clauses) - 1; last > 0 {
		clauses[last] = "and " + clauses[last]
	}
	return fmt.Sprintf("With %s, %s.", c.title, strings.Join(clauses, ", "))
}

// designTable is the longer answer. It has more figures, and a third choice that namesrv did not make.
func (r Results) designTable() string {
	choices := []choice{
		snapshotChoice,
		actorChoice,
		{"reads by message in place of snapshots", servers.Mailbox, servers.Ours},
	}
	figures := append([]Metric{
		onlyReads.Cost().titled("The processor time of an operation, with no writes"),
		tenthWrites.Cost().titled("The same, with 10% writes"),
		halfWrites.Cost().titled("The same, with 50% writes"),
		tenthWrites.Write(99).titled("Write latency among busy writers (p99)"),
	}, designFigures...)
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
