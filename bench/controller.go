package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/messages"
)

const controlledGroups = 100

var (
	silentMaster     = metric{"SilentMaster", "A silent master is replaced, after its timeout", "ms"}
	killedMaster     = metric{"KilledMaster", "A master whose connection closes is replaced", "ms"}
	killedLeader     = metric{"KilledLeader", "A killed leader of three is replaced, until a write succeeds", "ms"}
	stormElections   = metric{"StormElections", "Changes of leader or master while 300 brokers register with all three", "changes"}
	controllerMemory = metric{"ControllerMemory", "Resident memory of one node with 100 groups", "MB"}

	controllerMetrics = []metric{silentMaster, killedMaster, killedLeader, stormElections, controllerMemory}
)

func (r *run) measureControllers(ctx context.Context) error {
	for _, c := range r.contendersThat(func(c contender) bool { return c.name == oursName || c.name == javaSmallName }) {
		progress("the controller of %s", c.name)
		err := r.measureOneNode(ctx, c)
		for round := 0; round < r.rushRounds() && err == nil; round++ {
			err = r.measureThreeNodes(ctx, c)
		}
		if err != nil {
			return fmt.Errorf("the controller of %s: %w", c.name, err)
		}
	}
	return nil
}

func (r *run) measureOneNode(ctx context.Context, c contender) error {
	const timeout, javasScan = time.Second, 5 * time.Second
	nodes, err := startNodes(ctx, c, 1)
	defer nodes.stop()
	for range controlledGroups { // They also warm Java's compiler up.
		if err == nil {
			_, err = nodes.addPair(ctx)
		}
	}
	t := &trial{contender: c, results: r.results, err: err}
	t.take(controllerMemory, func() (float64, error) { return nodes.servers[0].residentMB(ctx) })
	lose := func(end func(*pair) (time.Duration, error)) func() (float64, error) {
		return func() (float64, error) {
			p, err := nodes.addPair(ctx)
			if err != nil {
				return 0, err
			}
			began := time.Now()
			allowed, err := end(p)
			err = errors.Join(err, p.awaitFailover(ctx))
			return millis(time.Since(began) - allowed), err
		}
	}
	closeMaster := lose(func(p *pair) (time.Duration, error) {
		p.brokers[0].Close()
		return 0, nil
	})
	t.do(func() error { // Once, to warm up.
		_, err := closeMaster()
		return err
	})
	random := rand.New(rand.NewPCG(14, 1))
	for range r.rounds {
		t.take(killedMaster, closeMaster)
		if c.isJava {
			sleep(ctx, time.Duration(random.Int64N(int64(javasScan)))) // So as not to fall into step with it.
		}
		t.take(silentMaster, lose(func(p *pair) (time.Duration, error) { return timeout, p.heartbeat(ctx, 1, timeout) }))
	}
	return t.err
}

func (r *run) measureThreeNodes(ctx context.Context, c contender) error {
	nodes, err := startNodes(ctx, c, 3)
	defer nodes.stop()
	t := &trial{contender: c, results: r.results, err: err}
	if !c.isJava { // Three of Java's servers do not fit such a fleet into this machine's time.
		t.take(stormElections, func() (float64, error) { return nodes.changesInAStorm(ctx, r.topics) })
	}
	t.take(killedLeader, func() (float64, error) {
		sleep(ctx, r.length)
		nodes.servers[nodes.leader].stop()
		began := time.Now()
		err := nodes.findLeader(ctx)
		return millis(time.Since(began)), err
	})
	return t.err
}

// changesInAStorm keeps a pair of brokers alive as real ones do, and counts the times
// that its leader, or its master, is found to be none.
func (n *nodes) changesInAStorm(ctx context.Context, topics int) (changes float64, err error) {
	p, err := n.addPair(ctx)
	if err != nil {
		return 0, err
	}
	var storm errgroup.Group
	for _, server := range n.servers {
		storm.Go(func() error {
			l, err := load(ctx, endpoint{addr: server.addr}, newFleet(1, 1, 2, 1))
			defer l.close()
			if err == nil {
				_, err = l.registerAtOnce(ctx, shape{connections: 1, readsPerSecond: 500}, rushes[0].brokers, topics)
			}
			return err
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- storm.Wait() }()
	for wasSteady := true; len(ended) == 0; sleep(ctx, 20*time.Millisecond) {
		err := errors.Join(p.heartbeat(ctx, 1, 0), p.heartbeat(ctx, 2, 0))
		state, readErr := p.observer.GetSyncState(ctx, p.name)
		isSteady := err == nil && readErr == nil && state.MasterEpoch == 1
		if wasSteady && !isSteady {
			changes++
		}
		wasSteady = isSteady
	}
	return changes, errors.Join(<-ended, n.findLeader(ctx))
}

func (p *pair) awaitFailover(ctx context.Context) error {
	return until(ctx, "a new master", func() bool {
		state, err := p.observer.GetSyncState(ctx, p.name)
		return err == nil && state.MasterID == 2
	})
}

func (p *pair) heartbeat(ctx context.Context, id int64, timeout time.Duration) error {
	_, err := p.brokers[id-1].Ask(ctx, &messages.ControllerHeartbeat{Cluster: "bench", Group: p.name, Addr: pairAddr(id), ID: id, Epoch: -1, Timeout: timeout})
	return err
}
