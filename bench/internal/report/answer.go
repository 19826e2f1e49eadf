package report

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// answer opens performance.md, and the README's part on speed. Only its figures follow the
// results, so check after a new run that its claims still hold.
func (r Results) answer() string {
	const ours, twin, views, classic = servers.Ours, servers.Twin, servers.MutexAndViews, servers.Classic
	of := r.formatMedian
	ratio := func(m Metric, server, other string) string {
		return threeDigits(r.median(m, server)/r.median(m, other)) + "×"
	}
	read, write := usualMix.Read(99), loneCaller.Write(50)

	snapshots := fmt.Sprintf("- **Snapshots keep reads quick among writers.** "+
		"In one process, with many callers flat out and 10%% writes, "+
		"a read's p99 is %s from a View and %s under a read-write lock. "+
		"They cost a copy: a lone caller's write takes %s, against %s in place.\n",
		of(read, ours), of(read, twin), of(write, views), of(write, twin))
	actor := fmt.Sprintf("- **The actor buys a say in what goes next, and no speed.** "+
		"A plain mutex that publishes the same Views has a read p99 of %s. "+
		"Their processor times for an operation overlap from round to round: the mutex's is %s, and the actor's %s. "+
		"With a lone caller the actor takes %s as much. "+
		"But while a lost rack is removed, the longest heartbeat takes %s behind the mutex, "+
		"and %s with the actor, which lets it pass.\n",
		of(read, views), r.formatRange(usualMix.Cost(), views), r.formatRange(usualMix.Cost(), ours),
		ratio(loneCaller.Cost(), ours, views), of(RackHeartbeat, views), of(RackHeartbeat, ours))
	mailbox := fmt.Sprintf("- **Reading by message pays only among many writes.** "+
		"With none, it takes %s the processor time of Views, or %s in batches. With 50%% writes it takes %s.\n",
		ratio(onlyReads.Cost(), servers.Mailbox, ours), ratio(onlyReads.Cost(), servers.Batches, ours),
		ratio(halfWrites.Cost(), servers.Mailbox, ours))
	lock := fmt.Sprintf("- **The lock wins at writing.** A lone caller's write takes %s in namesrv, "+
		"%s with the same rules under a lock, and %s with Java's plain maps under one. "+
		"The lost rack is gone in %s, %s and %s: there, the tables count for more than what guards them.\n",
		of(write, ours), of(write, twin), of(write, classic),
		of(RackGone, ours), of(RackGone, twin), of(RackGone, classic))
	overTCP := fmt.Sprintf("- **Over TCP, with a small fleet, namesrv and the lock are level.** "+
		"A lookup costs them %s and %s, and its p99 among registrations is %s and %s.\n",
		of(single.Cost(), ours), of(single.Cost(), twin), of(paced.Read(99), ours), of(paced.Read(99), twin))
	return snapshots + actor + mailbox + lock + overTCP
}

// againstJava is the README's table.
func (r Results) againstJava() string {
	var rows [][]string
	for _, m := range []Metric{
		pipelined.Cost().titled("Processor time of a pipelined lookup"),
		single.Cost().titled("Of a lookup sent alone"),
		unchanged.Cost().titled("Of a registration that changes nothing"),
		paced.Read(99).titled("Lookup p99 during registrations"),
		manyBrokers.Time.titled("300 groups join a new server at once"),
		StartTime,
		FleetMemory.titled("Memory with the fleet"),
	} {
		rows = append(rows, []string{m.Title, r.formatMedian(m, servers.Ours), m.Format(r.javaMedian(m))})
	}
	return markdownTable([]string{"", servers.Ours, "Java"}, rows)
}
