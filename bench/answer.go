package main

import (
	"fmt"
	"strings"
)

// answer opens performance.md, and the README's part on speed. Its figures are from one
// process, where nothing but the design differs, unless it says otherwise.
func (r results) answer() string {
	at := func(m metric, server string) string { return m.format(r.of(m, server)) }
	times := func(m metric, server, other string) string { return digits(r.of(m, server)/r.of(m, other)) + "×" }
	tail, write, onlyReads := usualMix.read(99), aloneMix.write(50), mixes[0].workload().cost()
	return fmt.Sprintf("- **Snapshots keep reads quick among writers.** With 10%% writes, a read's p99 is %s from a View and %s under a read-write lock. "+
		"The writer pays for the copy: %s for a write, against %s in place.\n",
		at(tail, oursName), at(tail, twinName), at(write, viewsName), at(write, twinName)) +
		fmt.Sprintf("- **The actor buys order and supervision, but no speed.** A plain mutex that publishes the same Views has a read p99 of %s. "+
			"The actor takes %s its processor time with many callers and %s with one.\n",
			at(tail, viewsName), times(usualMix.cost(), oursName, viewsName), times(aloneMix.cost(), oursName, viewsName)) +
		fmt.Sprintf("- **Reading by message is the dearest way.** It takes %s the processor time of reading a View, and %s in batches.\n",
			times(onlyReads, mailboxName, oursName), times(onlyReads, batchesName, oursName)) +
		fmt.Sprintf("- **The lock wins at writing.** With the same rules it has %s namesrv's throughput for one caller, and removes a lost rack in %s against %s.\n",
			times(aloneMix.rate(), twinName, oursName), at(rackGone, twinName), at(rackGone, oursName)) +
		fmt.Sprintf("- **Over TCP, the data structures count for more than either.** A lookup sent alone costs namesrv %s and the lock %s. "+
			"With Java's five maps under that lock, the lost rack takes %s.\n",
			at(single.cost(), oursName), at(single.cost(), twinName), at(rackGone, classicName))
}

func (r results) againstJava() string {
	lines := []string{tableHead("", oursName, "Java")}
	for _, row := range []panel{
		{"Processor time of a pipelined lookup", pipelined.cost()},
		{"Of a lookup sent alone", single.cost()},
		{"Of a registration that changes nothing", unchanged.cost()},
		{"Lookup p99 during registrations", paced.read(99)},
		{"300 groups join a new server at once", rushes[0].time()},
		{"Start to first answer", startTime},
		{"Memory with the fleet", fleetMemory},
	} {
		lines = append(lines, tableRow(row.caption, row.format(r.of(row.metric, oursName)), row.format(r.java(row.metric))))
	}
	return strings.Join(lines, "")
}
