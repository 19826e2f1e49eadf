package main

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

const (
	replicaName  = oursName + " with two peers"
	replicaCount = 3
)

var (
	replicaRate   = metric{"ReplicaRate", "Pipelined lookups, in short turns", "ops/s"}
	replicaShare  = metric{"ReplicaShare", "The same, against the server without peers in that round", "%"}
	spreadMedian  = metric{"Spread", "From a registration with one server until both peers serve it", "ms"}
	spreadLongest = metric{"SpreadLongest", "The longest of 50 such", "ms"}
	fillTime      = metric{"Fill", "From an empty start to the wide fleet's first right route", "ms"}
)

// replicaSet is our servers with peers and replicateKv.
type replicaSet struct {
	contender
	servers []*process
}

// startSet gives the first server the extra flags.
func startSet(ctx context.Context, binary string, count int, shared []string, first ...string) (*replicaSet, error) {
	addresses, err := freeAddresses(ctx, count)
	if err != nil {
		return nil, err
	}
	if count > 1 {
		shared = append(shared, "--replicateKv", "--peers", strings.Join(addresses, ";"))
	}
	s := &replicaSet{contender: ourContender(replicaName, binary, shared...)}
	for _, addr := range addresses {
		p, err := ourContender(replicaName, binary, slices.Concat(shared, first)...).startAt(ctx, addr)
		if err != nil {
			s.stop()
			return nil, err
		}
		s.servers, first = append(s.servers, p), nil
	}
	return s, nil
}

func (s *replicaSet) addressList() string {
	var addresses []string
	for _, p := range s.servers {
		addresses = append(addresses, p.addr)
	}
	return strings.Join(addresses, ";")
}

func (s *replicaSet) stop() {
	for _, p := range s.servers {
		p.stop()
	}
}

func (r *run) measureReplicas(ctx context.Context) error {
	for round := range r.rounds {
		progress("lookups with peers, round %d of %d", round+1, r.rounds)
		if err := r.withSet(ctx, standardFleet(r.topics), replicaCount, r.measureReplicaRate); err != nil {
			return err
		}
	}
	if err := r.withSet(ctx, standardFleet(r.topics), 1, r.measureSpread); err != nil {
		return err
	}
	return r.withSet(ctx, newFleet(wideGroups, 1, r.topics, wideGroups), replicaCount-1, r.measureFill)
}

// withSet measures the first server of a new set. The fleet registers with the first
// reached of them.
func (r *run) withSet(ctx context.Context, f *fleet, reached int, measure func(context.Context, *replicaSet, *trial) error) error {
	set, err := startSet(ctx, r.binary, replicaCount, nil)
	if err != nil {
		return err
	}
	var trials []*trial
	for _, p := range set.servers[:reached] {
		t := &trial{contender: set.contender, process: p, results: r.results}
		t.loaded, t.err = load(ctx, endpoint{addr: p.addr}, f)
		trials, err = append(trials, t), errors.Join(err, t.err)
	}
	if err == nil {
		err = measure(ctx, set, trials[0])
	}
	set.stop()
	for _, t := range trials {
		t.close()
	}
	return err
}

// measureReplicaRate looks for a difference that is smaller than the machine's drift,
// so it compares the means of many short turns.
func (r *run) measureReplicaRate(ctx context.Context, _ *replicaSet, member *trial) error {
	const turns = 20
	alone := r.begin(ctx, ourContender(oursName, r.binary))
	defer alone.end()
	trials, means := []*trial{alone, member}, map[*trial]float64{}
	for turn := range turns {
		for _, t := range rotated(trials, turn) {
			t.do(func() error {
				o, err := t.lookUpFlatOut(ctx, r.connections, r.inFlight, r.length/8)
				if err == nil {
					means[t] += o.rate() / turns
				}
				return err
			})
		}
	}
	for _, t := range trials {
		t.take(replicaRate, func() (float64, error) { return means[t], nil })
	}
	member.take(replicaShare, func() (float64, error) { return 100 * means[member] / means[alone], nil })
	return errors.Join(alone.err, member.err)
}

func (r *run) measureSpread(ctx context.Context, set *replicaSet, t *trial) error {
	const changes = 50
	var conns []*conn
	for _, p := range set.servers {
		c, err := dial(ctx, p.addr, largeBuffer)
		if err != nil {
			return err
		}
		defer c.close()
		conns = append(conns, c)
	}
	_, err := t.spreadMillis(conns) // The peers may still be taking the fleet.
	for round := 0; round < r.rounds && err == nil; round++ {
		times := make(samples, changes)
		for i := 0; i < changes && err == nil; i++ {
			sleep(ctx, r.length/changes)
			times[i], err = t.spreadMillis(conns)
		}
		r.results.add(spreadMedian, t.name, times.median())
		r.results.add(spreadLongest, t.name, times.highest())
	}
	return err
}

// spreadMillis changes a topic on the first server, and asks the others until they
// give that one's reply.
func (l *loaded) spreadMillis(servers []*conn) (float64, error) {
	g := l.changingGroup()
	l.version++
	registration := registrationFrame(g, 0, l.version, l.topicsOf[g])
	began := time.Now()
	if _, err := l.brokers[g*l.brokersPerGroup].exchange(registration); err != nil {
		return 0, err
	}
	want, err := servers[0].exchange(l.lookups[changingTopic])
	if err != nil {
		return 0, err
	}
	sum := crc32.ChecksumIEEE(want.body)
	for _, c := range servers[1:] {
		err = errors.Join(err, lookUpUntil(c, l.lookups[changingTopic], func(got reply, err error) (bool, error) {
			if isRefusal(err, codeNoTopic) {
				return false, nil
			}
			return crc32.ChecksumIEEE(got.body) == sum, err
		}))
	}
	return millis(time.Since(began)), errors.Join(err, l.checkRoute(changingTopic, want.body))
}

// measureFill replaces the last server, and checks the first lookup that it answers.
func (r *run) measureFill(ctx context.Context, set *replicaSet, t *trial) error {
	last := &set.servers[len(set.servers)-1]
	for range r.rounds {
		(*last).stop()
		sleep(ctx, r.length)
		t.take(fillTime, func() (float64, error) {
			began := time.Now()
			p, err := set.startAt(ctx, (*last).addr)
			if err != nil {
				return 0, err
			}
			*last = p
			c, err := dial(ctx, p.addr, largeBuffer)
			if err != nil {
				return 0, err
			}
			defer c.close()
			got, err := c.exchange(t.lookups[len(t.lookups)-1])
			if err == nil {
				err = t.check(got)
			}
			return millis(time.Since(began)), err
		})
	}
	return t.err
}
