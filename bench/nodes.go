package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// nodes is a running controller.
type nodes struct {
	servers []*process
	addrs   []string // Of their controller's ports.
	leader  int
	clients []*client.Client
	groups  int
}

// startNodes returns what must be stopped, also after an error.
func startNodes(ctx context.Context, c contender, count int) (n *nodes, err error) {
	n = &nodes{}
	addresses, err := freeAddresses(ctx, 2*count)
	if err != nil {
		return n, err
	}
	var peers []string
	for i, addr := range addresses[:count] {
		n.addrs, peers = append(n.addrs, addr), append(peers, fmt.Sprintf("n%d-%s", i, addr))
	}
	for i, addr := range addresses[count:] {
		c.settings = func(dir string) string {
			return fmt.Sprintf("enableControllerInNamesrv=true\ncontrollerDLegerGroup=bench\ncontrollerDLegerPeers=%s\ncontrollerDLegerSelfId=n%d\ncontrollerStorePath=%s\n",
				strings.Join(peers, ";"), i, filepath.Join(dir, "controller"))
		}
		p, err := c.startAt(ctx, addr)
		if err != nil {
			return n, err
		}
		n.servers = append(n.servers, p)
	}
	return n, n.findLeader(ctx)
}

func (n *nodes) stop() {
	for _, p := range n.servers {
		p.stop()
	}
	for _, c := range n.clients {
		c.Close()
	}
}

func (n *nodes) connect(node int) *client.Client {
	c, _ := client.New(n.addrs[node], client.Config{}) // The address is valid.
	n.clients = append(n.clients, c)
	return c
}

func (n *nodes) newGroup() string {
	n.groups++
	return groupName(n.groups)
}

// findLeader returns once a node has committed a change.
func (n *nodes) findLeader(ctx context.Context) error {
	var all []*client.Client
	for i := range n.addrs {
		all = append(all, n.connect(i))
	}
	return until(ctx, "a leader", func() bool {
		n.leader = (n.leader + 1) % len(all)
		_, err := all[n.leader].Ask(ctx, &messages.ClaimID{Cluster: "bench", Group: n.newGroup(), ID: 1, CheckCode: pairAddr(1) + ";0"})
		return err == nil
	})
}

// pair is a master, with id 1, and a slave that is in sync with it.
type pair struct {
	name     string
	brokers  [2]*client.Client
	observer *client.Client
}

func pairAddr(id int64) string { return brokerAddr(0, int(id)) }

func (n *nodes) addPair(ctx context.Context) (*pair, error) {
	p := &pair{n.newGroup(), [2]*client.Client{n.connect(n.leader), n.connect(n.leader)}, n.connect(n.leader)}
	var failures []error
	ask := func(request messages.Request) {
		_, err := p.observer.Ask(ctx, request)
		failures = append(failures, err)
	}
	for id := int64(1); id <= 2; id++ {
		ask(&messages.ClaimID{Cluster: "bench", Group: p.name, ID: id, CheckCode: pairAddr(id) + ";0"})
		failures = append(failures, p.heartbeat(ctx, id, idleSeconds*time.Second))
	}
	ask(&messages.ElectMaster{Cluster: "bench", Group: p.name, ID: 1})
	ask(&messages.AlterSyncSet{Group: p.name, MasterID: 1, MasterEpoch: 1, Set: []int64{1, 2}, SetEpoch: 1})
	return p, errors.Join(failures...)
}

func until(ctx context.Context, what string, holds func() bool) error {
	for began := time.Now(); time.Since(began) < startTimeout && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if holds() {
			return nil
		}
	}
	return errors.New("gave up waiting for " + what)
}
