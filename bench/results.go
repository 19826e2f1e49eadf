package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

type metric struct{ title, unit string }

const perSecondUnit = "/s"

var (
	warmUp           = metric{}
	pipelinedRate    = metric{"Lookups, 8 connections × 64 in flight", perSecondUnit}
	singleRate       = metric{"Lookups, 64 connections × 1", perSecondUnit}
	registrationTime = metric{"A registration with one topic changed", "ms"}
	lookupP99        = metric{"Lookup p99 during 50 registrations a second", "ms"}
	startTime        = metric{"Start to first answer", "ms"}
	fleetMemory      = metric{"Resident memory with the fleet", "MB"}
	idleMemory       = metric{"Resident memory with idle clients too", "MB"}

	watchP99    = metric{"From a change to each of 1,000 subscribers, p99", "ms"}
	allocations = metric{"Allocations for a lookup", "allocs"}

	comparedMetrics = []metric{pipelinedRate, singleRate, registrationTime, lookupP99, startTime, fleetMemory, idleMemory}
	growthMetrics   = []metric{watchP99, allocations}
)

type samples []float64

// median is NaN without samples, and so is all that is computed from it.
func (s samples) median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) highest() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Max(s)
}

func (s samples) String() string {
	if len(s) == 0 {
		return "–"
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// figure keeps three significant digits.
func figure(value float64) string {
	suffix := ""
	if value >= 1e6 {
		value, suffix = value/1e6, "M"
	} else if value >= 1e4 {
		value, suffix = value/1e3, "k"
	}
	decimals := 0
	if value > 0 {
		decimals = min(4, max(0, 2-int(math.Floor(math.Log10(value)))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffix
}

type cell struct {
	metric metric
	server string
}

type results map[cell]samples

func (r results) add(m metric, server string, value float64) {
	r[cell{m, server}] = append(r[cell{m, server}], value)
	progress("  %-20s %s: %s %s", server, m.title, figure(value), m.unit)
}

func (r results) of(m metric, server string) float64 { return r[cell{m, server}].median() }

// java returns the better of Java's two figures.
func (r results) java(m metric) float64 {
	if m.unit == perSecondUnit {
		return max(r.of(m, javaLargeName), r.of(m, javaSmallName))
	}
	return min(r.of(m, javaLargeName), r.of(m, javaSmallName))
}

type target struct {
	title   string
	value   float64
	bound   float64
	atLeast bool
}

func (t target) met() bool {
	return t.atLeast && t.value >= t.bound || !t.atLeast && t.value <= t.bound
}

// targets leaves out those that were not measured.
func (r results) targets() []target {
	ours := func(m metric) float64 { return r.of(m, oursName) }
	aged := func(m metric) float64 { return r.of(m, oursName+agedSuffix) }
	return slices.DeleteFunc([]target{
		{"Lookups 8 × 64, ÷ Java's", ours(pipelinedRate) / r.java(pipelinedRate), 12, true},
		{"Lookups 8 × 64, ÷ the twin's", ours(pipelinedRate) / r.of(pipelinedRate, twinName), 0.9, true},
		{"Allocations for a lookup", ours(allocations), 0.01, false},
		{"Lookups 64 × 1, ÷ the floor's", ours(singleRate) / r.of(singleRate, floorName), 0.85, true},
		{"Registration, times faster than Java", r.java(registrationTime) / ours(registrationTime), 4, true},
		{"Lookup p99, ÷ Java's", ours(lookupP99) / r.java(lookupP99), 1.0 / 3, false},
		{"Lookup p99, ÷ the twin's", ours(lookupP99) / r.of(lookupP99, twinName), 1, false},
		{"Start, times faster than Java", r.java(startTime) / ours(startTime), 30, true},
		{"Memory with the fleet, ÷ Java's", ours(fleetMemory) / r.java(fleetMemory), 0.25, false},
		{"Memory with idle clients, ÷ Java's", ours(idleMemory) / r.java(idleMemory), 0.5, false},
		{"Ten times the topics: growth in a lookup's cost", ours(pipelinedRate) / r.of(pipelinedRate, tenfoldName), 1.5, false},
		{"Ten times the topics: growth in a registration's time", r.of(registrationTime, tenfoldName) / ours(registrationTime), 10, false},
		{"Ten times the topics: growth in memory", r.of(fleetMemory, tenfoldName) / ours(fleetMemory), 10, false},
		{"Wide fleet: a join or leave, ms", max(ours(wideJoin), ours(wideLeave)), 50, false},
		{"Wide fleet: memory, fresh or aged, MB", max(ours(wideMemory), aged(wideMemory)), 150, false},
		{"Aged ÷ fresh: a join's time", aged(wideJoin) / ours(wideJoin), 1.2, false},
		{"Aged ÷ fresh: a lookup's cost", ours(wideRate) / aged(wideRate), 1.2, false},
		{"Aged ÷ fresh: the snapshot's size", aged(wideSnapshot) / ours(wideSnapshot), 1.2, false},
		{"Lost rack, times faster than Java", r.of(rackGone, javaLargeName) / ours(rackGone), 10, true},
		{"Lost rack: the longest heartbeat of all rounds, ms", r[cell{rackHeartbeat, oursName}].highest(), 50, false},
		{"Registering at once: the most refusals in any round", max(
			r[cell{rushes[0].refused(), oursName}].highest(), r[cell{rushes[1].refused(), oursName}].highest()), 0, false},
		{"Lookups with peers, ÷ without: the median round", r.of(replicaShare, replicaName) / 100, 0.95, true},
		{"A change spreads to both peers: the longest of all rounds, ms", r[cell{spreadLongest, replicaName}].highest(), 100, false},
		{"Filling from peers, ms", r.of(fillTime, replicaName), 1000, false},
		{"A silent master is replaced: the latest of all rounds, ms", r[cell{silentMaster, oursName}].highest(), 100, false},
		{"A killed master is replaced, ÷ Java's time", ours(killedMaster) / r.of(killedMaster, javaSmallName), 1, false},
		{"A killed leader is replaced, times faster than Java", r.of(killedLeader, javaSmallName) / ours(killedLeader), 4, true},
		{"Changes of leader or master in a storm: the most in any round", r[cell{stormElections, oursName}].highest(), 0, false},
		{"The controller's memory, ÷ Java's", ours(controllerMemory) / r.of(controllerMemory, javaSmallName), 0.2, false},
		{"Watch p99, ms", ours(watchP99), 5, false},
	}, func(t target) bool { return math.IsNaN(t.value) })
}
