package compare

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

const (
	controlledGroups = 100
	silenceTimeout   = time.Second     // The timeout of the master that falls silent.
	javaScanInterval = 5 * time.Second // How often Java looks for silent brokers.
)

func (r *run) measureControllers(ctx context.Context) error {
	for _, c := range r.contenders {
		if c.name != servers.Ours && c.name != servers.JavaSmall {
			continue
		}
		log.Printf("the controller of %s", c.name)
		err := withNodes(ctx, *c.program, 1, func(n *nodes) error { return r.measureOneNode(ctx, c, n) })
		for round := 0; round < r.rounds && err == nil; round++ {
			err = withNodes(ctx, *c.program, 3, func(n *nodes) error { return r.measureThreeNodes(ctx, c, n) })
		}
		if err != nil {
			return fmt.Errorf("the controller of %s: %w", c.name, err)
		}
	}
	return nil
}

// measureOneNode measures a controller's memory, and how soon it replaces a master.
func (r *run) measureOneNode(ctx context.Context, c contender, n *nodes) error {
	row := recorder{r.results, c.name}
	for range controlledGroups { // Adding them also warms up Java's compiler.
		if _, err := n.addPair(ctx); err != nil {
			return err
		}
	}
	if err := row.recordMemory(ctx, report.ControllerMemory, n.group[0]); err != nil {
		return err
	}
	disconnect := func(p *pair) error {
		p.brokers[masterID].Close()
		return nil
	}
	fallSilent := func(p *pair) error { return p.heartbeat(ctx, masterID, silenceTimeout) }
	if _, err := n.timeFailover(ctx, disconnect); err != nil { // The first one is a warm-up.
		return err
	}
	random := rand.New(rand.NewPCG(14, 1))
	for range r.rounds {
		took, err := n.timeFailover(ctx, disconnect)
		if err != nil {
			return err
		}
		row.record(report.KilledMaster, millis(took))
		if c.isJava() { // Otherwise every round would start at the same point of its scan.
			load.Sleep(ctx, time.Duration(random.Int64N(int64(javaScanInterval))))
		}
		took, err = n.timeFailover(ctx, fallSilent)
		if err != nil {
			return err
		}
		row.record(report.SilentMaster, millis(took-silenceTimeout))
	}
	return nil
}

// timeFailover adds a pair, and times from the start of loseMaster until the slave has taken over.
func (n *nodes) timeFailover(ctx context.Context, loseMaster func(*pair) error) (time.Duration, error) {
	p, err := n.addPair(ctx)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := loseMaster(p); err != nil {
		return 0, err
	}
	err = p.awaitFailover(ctx)
	return time.Since(began), err
}

// measureThreeNodes measures how steady a controller is under load, and how soon it replaces its leader.
func (r *run) measureThreeNodes(ctx context.Context, c contender, n *nodes) error {
	row := recorder{r.results, c.name}
	if !c.isJava() { // Three of Java's servers would take too long to register such a fleet.
		changes, err := n.countChangesDuringRush(ctx, r.topics)
		if err != nil {
			return err
		}
		row.record(report.StormElections, float64(changes))
	}
	load.Sleep(ctx, r.shape.Length)
	n.group[n.leader].Stop()
	began := time.Now()
	if err := n.findLeader(ctx); err != nil {
		return err
	}
	row.record(report.KilledLeader, millis(time.Since(began)))
	return nil
}

// countChangesDuringRush has 300 brokers register with every node's name server at once. Meanwhile a
// pair sends heartbeats, and counts how often it finds that the leader or its own master has changed.
func (n *nodes) countChangesDuringRush(ctx context.Context, topics int) (changes int, err error) {
	p, err := n.addPair(ctx)
	if err != nil {
		return 0, err
	}
	var rushes errgroup.Group
	for _, node := range n.group {
		rushes.Go(func() error {
			target, err := load.Register(ctx, node.Server, tinyFleet())
			if err != nil {
				return err
			}
			defer target.Close()
			_, err = target.Rush(ctx, load.Shape{Connections: 1, ReadsPerSecond: 500}, 300, topics)
			return err
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- rushes.Wait() }()
	wasSteady := true
	for len(ended) == 0 {
		err := errors.Join(p.heartbeat(ctx, masterID, 0), p.heartbeat(ctx, slaveID, 0))
		state, readErr := p.observer.GetSyncState(ctx, p.name)
		isSteady := err == nil && readErr == nil && state.MasterEpoch == 1
		if wasSteady && !isSteady {
			changes++
		}
		wasSteady = isSteady
		load.Sleep(ctx, 20*time.Millisecond)
	}
	return changes, errors.Join(<-ended, n.findLeader(ctx))
}
