package main

import "fmt"

// answer opens the README's part on speed, and performance.md.
func (r results) answer() string {
	at := func(m metric, server string) string { return m.format(r.of(m, server)) }
	return fmt.Sprintf("%s\n", at(usualMix.cost(), oursName))
}

func (r results) againstJava() string {
	text := tableHead("", oursName, "Java")
	for _, row := range []panel{
		{"Processor time of a pipelined lookup", pipelined.cost()},
		{"Of a lookup sent alone", single.cost()},
		{"Of a registration that changes nothing", unchanged.cost()},
		{"Lookup p99 during registrations", paced.read(99)},
		{"300 groups join at once", rushes[0].time()},
		{"Start to first answer", startTime},
		{"Memory with the fleet", fleetMemory},
	} {
		java := r.of(row.metric, javaLargeName)
		if smaller := r.of(row.metric, javaSmallName); smaller < java {
			java = smaller
		}
		text += tableRow(row.caption, row.format(r.of(row.metric, oursName)), row.format(java))
	}
	return text
}
