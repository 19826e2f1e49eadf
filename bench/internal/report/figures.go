package report

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// This file lists every figure. A name or unit stands in the raw results, so changing one
// makes earlier results lose that figure.

// Metric is one kind of figure.
type Metric struct{ name, Title, unit string }

// titled returns the same metric under another title.
func (m Metric) titled(title string) Metric { return Metric{m.name, title, m.unit} }

// Workload is a load that gives a rate, a processor time, and percentiles of reads and writes.
type Workload struct{ Name, Title, about string }

// Percentiles are those that a Workload has.
var Percentiles = []float64{50, 99, 99.9}

// Rate is the operations in a second.
func (w Workload) Rate() Metric { return Metric{w.Name, "Operations", "ops/s"} }

// Cost is the server's processor time for one operation, in nanoseconds.
func (w Workload) Cost() Metric { return Metric{w.Name, "Processor time of each", "cpu-ns/op"} }

// Read is a percentile of the reads' latency, in nanoseconds.
func (w Workload) Read(percentile float64) Metric {
	return Metric{w.Name, fmt.Sprint("Read p", percentile), fmt.Sprintf("read-p%v-ns", percentile)}
}

// Write is a percentile of the writes' latency, in nanoseconds.
func (w Workload) Write(percentile float64) Metric {
	return Metric{w.Name, fmt.Sprint("Write p", percentile), fmt.Sprintf("write-p%v-ns", percentile)}
}

// These are the names of rows that are no server of servers.All.
const (
	Target        = "target" // The server of `bench load`.
	TenfoldSuffix = ", 10× topics"
	AgedSuffix    = ", aged"
	WithPeers     = servers.Ours + " with two peers"
	FewAcks       = servers.Ours + ", with an ack for every 16th event"
	Bare          = "bare protoactor"
	BareWithAcks  = Bare + ", with acks"
)

// FlatOut is a workload in one process, whose callers each read and write as fast as they can.
type FlatOut struct {
	Workload
	WritePercent int
	IsAlone      bool // There is only one caller.
}

func newFlatOut(writePercent int, isAlone bool) FlatOut {
	name, title := "many", "many callers"
	if isAlone {
		name, title = "one", "one caller"
	}
	return FlatOut{Workload{
		Name:  fmt.Sprintf("FlatOut/writes=%d/callers=%s", writePercent, name),
		Title: fmt.Sprintf("In one process: %d%% writes, %s", writePercent, title),
	}, writePercent, isAlone}
}

// These are measured in one process.
var (
	onlyReads   = newFlatOut(0, false)
	fewWrites   = newFlatOut(1, false)
	tenthWrites = newFlatOut(10, false)
	halfWrites  = newFlatOut(50, false)
	loneCaller  = newFlatOut(10, true)

	FlatOuts = []FlatOut{onlyReads, fewWrites, tenthWrites, halfWrites, loneCaller}

	PacedInProcess = Workload{"Apart", "In one process: readers and a writer paced apart",
		"There is a reader for each connection of the other workloads. " +
			"They keep 20 times the usual pace, and the writer 100 times."}

	WatchP50    = Metric{"Watch", "p50", "p50-ns"}
	WatchP99    = Metric{"Watch", "p99", "p99-ns"}
	Allocations = Metric{"Allocations", "Allocations for a lookup", "allocs/op"}
)

// These are measured over TCP, with the standard fleet.
var (
	pipelined = Workload{"Pipelined", "Pipelined lookups",
		"An operation is a lookup. Each connection sends a batch, and reads all its replies."}
	single = Workload{"Single", "Lookups sent alone",
		"An operation is a lookup, sent as real clients send them."}
	unchanged = Workload{"Unchanged", "Registrations that change nothing",
		"An operation is one broker's registration of a quarter of the topics. Only its time stamp is new."}
	changed = Workload{"Changed", "Registrations with one topic changed",
		"The same, with another version and one topic's queues changed each time."}
	paced = Workload{"Paced", "Lookups during registrations",
		"Readers and the writer keep their own pace, and both count as operations."}

	// SpeedWorkloads are those of load.Target.Run, which knows each by its Name in lower case.
	SpeedWorkloads = []Workload{pipelined, single, unchanged, changed, paced}

	StartTime   = Metric{"Start", "Start to first answer", "ms"}
	FleetMemory = Metric{"FleetMemory", "Resident memory with the fleet", "MB"}
)

// These are measured with large fleets.
var (
	WideLookups = Workload{"WideLookups", "A wide fleet: lookups",
		"300 groups hold every topic. An operation is a lookup, with 4 in flight on each connection."}
	WideChurn = Workload{"WideChurn", "A wide fleet: a group joins and leaves",
		"An operation is a join, or a leave until a lookup shows it, five times a second each. " +
			"Its processor time includes that of the lookups, which go on at a fifth of the usual pace."}
	WideMemory   = Metric{"WideMemory", "Resident memory", "MB"}
	WideSnapshot = Metric{"WideSnapshot", "The route snapshot", "kB"}
	WideJoin     = Metric{"WideJoin", "A broker joins", "ns"}
	WideLeave    = Metric{"WideLeave", "A broker leaves", "ns"}

	Rack = Workload{"Rack", "A lost rack",
		"133 of 400 groups, each with a twentieth of the topics as its own, close at once. " +
			"An operation is the removal of one. The writes are another broker's heartbeats."}
	RackGone      = Metric{"RackGone", "Until all are gone", "ms"}
	RackHeartbeat = Metric{"RackHeartbeat", "The longest heartbeat", "ns"}

	manyBrokers, manyTopics = newRush(300, 1), newRush(30, 6)

	Rushes = []Rush{manyBrokers, manyTopics}
)

// Rush is a workload in which brokers all register at once, as after an outage.
type Rush struct {
	Workload
	Brokers                          int
	TopicFactor                      int // Each broker has this many times -topics.
	Time, Refused, Heartbeat, Memory Metric
}

func newRush(brokers, topicFactor int) Rush {
	const about = "Each has %d× the topics, and the server is new. An operation, and a write, is one's registration."
	size, title := fmt.Sprint("/brokers=", brokers), fmt.Sprintf("%d groups join at once", brokers)
	return Rush{
		Workload:    Workload{"Rush" + size, title, fmt.Sprintf(about, topicFactor)},
		Brokers:     brokers,
		TopicFactor: topicFactor,
		Time:        Metric{"RushTime" + size, "Until all are answered", "ms"},
		Refused:     Metric{"RushRefused" + size, "Refused", "brokers"},
		Heartbeat:   Metric{"RushHeartbeat" + size, "The longest heartbeat meanwhile", "ns"},
		Memory:      Metric{"RushMemory" + size, "Resident memory right after", "MB"},
	}
}

// These are measured on three servers that are peers.
var (
	ReplicaRate   = Metric{"ReplicaRate", "Pipelined lookups, in short turns", "ops/s"}
	ReplicaShare  = Metric{"ReplicaShare", "The same, against the server without peers in that round", "%"}
	SpreadMedian  = Metric{"Spread", "From a registration with one server until both peers serve it", "ms"}
	SpreadLongest = Metric{"SpreadLongest", "The longest of 50 such", "ms"}
	FillTime      = Metric{"Fill", "From an empty start to the wide fleet's first right route", "ms"}
)

// These are measured on the controller.
var (
	SilentMaster   = Metric{"SilentMaster", "A silent master is replaced, after its timeout", "ms"}
	KilledMaster   = Metric{"KilledMaster", "A master whose connection closes is replaced", "ms"}
	KilledLeader   = Metric{"KilledLeader", "A killed leader of three is replaced, until a write succeeds", "ms"}
	StormElections = Metric{"StormElections",
		"Changes of leader or master while 300 brokers register with all three", "changes"}
	ControllerMemory = Metric{"ControllerMemory", "Resident memory of one node with 100 groups", "MB"}
)
