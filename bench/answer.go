package main

import (
	"fmt"
	"strings"
)

// answer opens performance.md, and the README's part on speed. Only its figures follow
// the results, so read its claims again after a new run.
func (r results) answer() string {
	at := func(m metric, server string) string { return m.format(r.of(m, server)) }
	spread := func(m metric, server string) string { return m.formatSpread(r.all(m, server)) }
	times := func(m metric, server, other string) string { return digits(r.of(m, server)/r.of(m, other)) + "×" }
	tail, write := usualMix.read(99), aloneMix.write(50)
	onlyReads, halfWrites := mixes[0].workload().cost(), mixes[3].workload().cost()
	return strings.Join([]string{
		fmt.Sprintf("- **Snapshots keep reads quick among writers.** In one process, with many callers flat out and 10%% writes, "+
			"a read's p99 is %s from a View and %s under a read-write lock. They cost a copy: a lone caller's write takes %s, against %s in place.",
			at(tail, oursName), at(tail, twinName), at(write, viewsName), at(write, twinName)),
		fmt.Sprintf("- **The actor buys a say in what goes next, and no speed.** A plain mutex that publishes the same Views has a read p99 of %s. "+
			"Their processor times for an operation overlap from round to round: the mutex's is %s, and the actor's %s. With a lone caller the actor takes %s as much. "+
			"But while a lost rack is removed, the longest heartbeat takes %s behind the mutex, and %s with the actor, which lets it pass.",
			at(tail, viewsName), spread(usualMix.cost(), viewsName), spread(usualMix.cost(), oursName), times(aloneMix.cost(), oursName, viewsName),
			at(rackHeartbeat, viewsName), at(rackHeartbeat, oursName)),
		fmt.Sprintf("- **Reading by message pays only among many writes.** With none, it takes %s the processor time of Views, or %s in batches. With 50%% writes it takes %s.",
			times(onlyReads, mailboxName, oursName), times(onlyReads, batchesName, oursName), times(halfWrites, mailboxName, oursName)),
		fmt.Sprintf("- **The lock wins at writing.** A lone caller's write takes %s in namesrv, %s with the same rules under a lock, and %s with Java's plain maps under one. "+
			"The lost rack is gone in %s, %s and %s: there, the tables count for more than what guards them.",
			at(write, oursName), at(write, twinName), at(write, classicName), at(rackGone, oursName), at(rackGone, twinName), at(rackGone, classicName)),
		fmt.Sprintf("- **Over TCP, with a small fleet, namesrv and the lock are level.** A lookup costs them %s and %s, and its p99 among registrations is %s and %s.\n",
			at(single.cost(), oursName), at(single.cost(), twinName), at(paced.read(99), oursName), at(paced.read(99), twinName)),
	}, "\n")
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
