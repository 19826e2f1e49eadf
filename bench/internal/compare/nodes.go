package compare

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// The ids that the two brokers of a pair start with.
const masterID, slaveID = 1, 2

const controllerSettings = `enableControllerInNamesrv=true
controllerDLegerGroup=bench
controllerDLegerPeers=%s
controllerDLegerSelfId=n%d
controllerStorePath=%s
`

// nodes are the servers of one running controller.
type nodes struct {
	group     servers.Group
	addrs     []string // The addresses of their controller ports.
	leader    int      // An index of both.
	clients   []*client.Client
	lastGroup int // The number of the last broker group that was made up.
}

// withNodes starts a controller, waits for its leader, and calls measure.
func withNodes(ctx context.Context, program servers.Program, count int, measure func(*nodes) error) error {
	addresses, err := servers.FreeAddresses(ctx, 2*count)
	if err != nil {
		return err
	}
	n := &nodes{addrs: addresses[:count]}
	var peers []string
	for i, addr := range n.addrs {
		peers = append(peers, fmt.Sprintf("n%d-%s", i, addr))
	}
	n.group, err = servers.StartGroup(ctx, addresses[count:], func(i int) *servers.Program {
		node := program
		node.Settings = func(dir string) string {
			return fmt.Sprintf(controllerSettings, strings.Join(peers, ";"), i, filepath.Join(dir, "controller"))
		}
		return &node
	})
	if err != nil {
		return err
	}
	defer n.stop()
	if err := n.findLeader(ctx); err != nil {
		return err
	}
	return measure(n)
}

func (n *nodes) stop() {
	n.group.Stop()
	for _, c := range n.clients {
		c.Close()
	}
}

// connect returns a client of one node, which stop closes.
func (n *nodes) connect(node int) *client.Client {
	c, _ := client.New(n.addrs[node], client.Config{}) // It fails only for a malformed address.
	n.clients = append(n.clients, c)
	return c
}

func (n *nodes) newGroupName() string {
	n.lastGroup++
	return load.GroupName(n.lastGroup)
}

// findLeader asks the nodes in turn to commit a change, until one does.
func (n *nodes) findLeader(ctx context.Context) error {
	var clients []*client.Client
	for i := range n.addrs {
		clients = append(clients, n.connect(i))
	}
	return load.Until(ctx, "a leader", func() (bool, error) {
		n.leader = (n.leader + 1) % len(clients)
		_, err := clients[n.leader].Ask(ctx, claim(n.newGroupName(), masterID))
		return err == nil, nil
	})
}

func brokerAddr(id int64) string { return load.BrokerAddr(0, int(id)) }

func claim(group string, id int64) *messages.ClaimID {
	return &messages.ClaimID{Cluster: load.Cluster, Group: group, ID: id, CheckCode: brokerAddr(id) + ";0"}
}

// pair is a simulated broker group: a master, and a slave that is in sync with it.
type pair struct {
	name     string
	brokers  map[int64]*client.Client // By id. Each has a connection of its own.
	observer *client.Client
}

// addPair registers a new pair with the leader. Its brokers do not time out.
func (n *nodes) addPair(ctx context.Context) (*pair, error) {
	p := &pair{name: n.newGroupName(), brokers: map[int64]*client.Client{}, observer: n.connect(n.leader)}
	ids := []int64{masterID, slaveID}
	for _, id := range ids {
		p.brokers[id] = n.connect(n.leader)
		_, err := p.observer.Ask(ctx, claim(p.name, id))
		if err := errors.Join(err, p.heartbeat(ctx, id, load.IdleTimeout)); err != nil {
			return nil, err
		}
	}
	_, electErr := p.observer.Ask(ctx, &messages.ElectMaster{Cluster: load.Cluster, Group: p.name, ID: masterID})
	_, syncErr := p.observer.Ask(ctx, &messages.AlterSyncSet{
		Group: p.name, MasterID: masterID, MasterEpoch: 1, Set: ids, SetEpoch: 1,
	})
	return p, errors.Join(electErr, syncErr)
}

func (p *pair) heartbeat(ctx context.Context, id int64, timeout time.Duration) error {
	_, err := p.brokers[id].Ask(ctx, &messages.ControllerHeartbeat{
		Cluster: load.Cluster, Group: p.name, Addr: brokerAddr(id), ID: id, Epoch: -1, Timeout: timeout,
	})
	return err
}

// awaitFailover waits until the controller shows the slave as the master.
func (p *pair) awaitFailover(ctx context.Context) error {
	return load.Until(ctx, "a new master", func() (bool, error) {
		state, err := p.observer.GetSyncState(ctx, p.name)
		return err == nil && state.MasterID == slaveID, nil
	})
}
