package designs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// These are Java's defaults.
const (
	scanInterval   = 5 * time.Second
	closedCapacity = 3000
)

type classic struct {
	lock          sync.RWMutex
	queues        map[string]map[string]*messages.Queue // By topic, then group.
	groups        map[string]*classicGroup
	clusters      map[string]map[string]bool // By cluster, the names of its groups.
	filterServers map[routing.BrokerKey][]string

	// liveLock stands in for Java's concurrent map, so that a heartbeat never waits for lock.
	// A change to live takes both locks, and a read takes either.
	liveLock sync.RWMutex
	live     map[routing.BrokerKey]*liveBroker

	closed chan routing.Channel // The connections whose brokers are yet to be removed.
}

type classicGroup struct {
	cluster string
	addrs   map[int64]string
}

type liveBroker struct {
	messages.Broker
	channel  routing.Channel
	lastSeen atomic.Int64 // In Unix nanoseconds.
}

// Classic is the design of Java's server, written plainly: five maps that change in place under one
// read-write lock, and routes that are built for each lookup. Until ctx ends, one goroutine removes
// the brokers that are silent or disconnected. It has only the requests that the workloads send.
func Classic(ctx context.Context) Store {
	c := newClassic()
	go c.removeLostBrokers(ctx)
	return c
}

func newClassic() *classic {
	return &classic{
		queues:        map[string]map[string]*messages.Queue{},
		groups:        map[string]*classicGroup{},
		clusters:      map[string]map[string]bool{},
		filterServers: map[routing.BrokerKey][]string{},
		live:          map[routing.BrokerKey]*liveBroker{},
		closed:        make(chan routing.Channel, closedCapacity),
	}
}

func (c *classic) Lookup(request messages.GetRoute, out *messages.Route, _ func(routing.Stamp) bool) error {
	c.lock.RLock()
	defer c.lock.RUnlock()
	out.Queues, out.Groups = out.Queues[:0], out.Groups[:0]
	for _, q := range c.queues[request.Topic] {
		out.Queues = append(out.Queues, *q)
	}
	if len(out.Queues) == 0 {
		return messages.ErrNoTopic
	}
	// Java's maps give the same order each time, and Go's do not.
	slices.SortFunc(out.Queues, func(a, b messages.Queue) int { return cmp.Compare(a.Group, b.Group) })
	for _, q := range out.Queues {
		out.Groups = append(out.Groups, c.describe(q.Group))
	}
	return nil
}

func (c *classic) describe(name string) messages.Group {
	g := c.groups[name]
	members := make([]messages.Member, 0, len(g.addrs))
	for id, addr := range g.addrs {
		filterServers := c.filterServers[routing.BrokerKey{Cluster: g.cluster, Addr: addr}]
		members = append(members, messages.Member{ID: id, Addr: addr, FilterServers: filterServers})
	}
	slices.SortFunc(members, func(a, b messages.Member) int { return cmp.Compare(a.ID, b.ID) })
	return messages.Group{Name: name, Cluster: g.cluster, Members: members}
}

func (c *classic) Query(request messages.Request) messages.Reply {
	if _, ok := request.(*messages.GetClusters); !ok {
		return messages.ErrUnsupported.With("the classic design lacks this request")
	}
	c.lock.RLock()
	defer c.lock.RUnlock()
	reply := &messages.Clusters{}
	for _, names := range c.clusters {
		for name := range names {
			reply.Groups = append(reply.Groups, c.describe(name))
		}
	}
	return reply
}

func (c *classic) Apply(request messages.Request, from routing.Channel) messages.Reply {
	switch r := request.(type) {
	case *messages.RegisterBroker:
		return c.register(r, from)
	case *messages.UnregisterBroker:
		leaving := routing.BrokerKey{Cluster: r.Cluster, Addr: r.Addr}
		c.removeAll(func(key routing.BrokerKey, _ *liveBroker) bool { return key == leaving })
	case *messages.Heartbeat:
		c.heartbeat(routing.BrokerKey{Cluster: r.Cluster, Addr: r.Addr})
	default:
		return messages.ErrUnsupported.With("the classic design lacks this request")
	}
	return &messages.Done{}
}

func (c *classic) heartbeat(key routing.BrokerKey) {
	c.liveLock.RLock()
	defer c.liveLock.RUnlock()
	if b, ok := c.live[key]; ok {
		b.lastSeen.Store(time.Now().UnixNano())
	}
}

func (c *classic) register(r *messages.RegisterBroker, from routing.Channel) *messages.Registered {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.clusters[r.Cluster] == nil {
		c.clusters[r.Cluster] = map[string]bool{}
	}
	c.clusters[r.Cluster][r.Group] = true
	if c.groups[r.Group] == nil {
		c.groups[r.Group] = &classicGroup{r.Cluster, map[int64]string{}}
	}
	g, key := c.groups[r.Group], routing.BrokerKey{Cluster: r.Cluster, Addr: r.Addr}
	g.addrs[r.ID] = r.Addr
	if r.ID == messages.MasterID {
		c.storeQueues(r, c.live[key] == nil || c.live[key].Version != r.Version)
	}
	timeout := cmp.Or(r.Timeout, messages.DefaultBrokerTimeout)
	broker := messages.Broker{Group: r.Group, ID: r.ID, HAAddr: r.HAAddr, Version: r.Version, Timeout: timeout}
	live := &liveBroker{Broker: broker, channel: from}
	live.lastSeen.Store(time.Now().UnixNano())
	c.liveLock.Lock()
	c.live[key] = live
	c.liveLock.Unlock()
	delete(c.filterServers, key)
	if len(r.FilterServers) > 0 {
		c.filterServers[key] = r.FilterServers
	}
	masterKey := routing.BrokerKey{Cluster: r.Cluster, Addr: g.addrs[messages.MasterID]}
	if master, ok := c.live[masterKey]; ok && r.ID != messages.MasterID {
		return &messages.Registered{MasterAddr: masterKey.Addr, MasterHAAddr: master.HAAddr}
	}
	return &messages.Registered{}
}

// storeQueues adds the queues of new topics. As in Java, those of known topics change only with the version.
func (c *classic) storeQueues(r *messages.RegisterBroker, isNewVersion bool) {
	for _, topic := range r.Topics {
		byGroup := c.queues[topic.Name]
		if byGroup == nil {
			byGroup = map[string]*messages.Queue{}
			c.queues[topic.Name] = byGroup
		}
		declared := messages.Queue{
			Group: r.Group, ReadQueues: topic.ReadQueues, WriteQueues: topic.WriteQueues,
			Perm: topic.Perm, SysFlag: topic.SysFlag,
		}
		if q, ok := byGroup[r.Group]; !ok {
			byGroup[r.Group] = new(declared)
		} else if isNewVersion {
			*q = declared
		}
	}
}

func (c *classic) Disconnect(from routing.Channel) { c.closed <- from }

func (c *classic) removeLostBrokers(ctx context.Context) {
	scans := time.Tick(scanInterval)
	for {
		select {
		case first := <-c.closed:
			c.removeDisconnected(first)
		case now := <-scans:
			c.removeAll(func(_ routing.BrokerKey, b *liveBroker) bool {
				return now.Sub(time.Unix(0, b.lastSeen.Load())) > b.Timeout
			})
		case <-ctx.Done():
			return
		}
	}
}

// removeDisconnected takes all the connections that have closed by now as one batch, as Java's
// BatchUnregistrationService does.
func (c *classic) removeDisconnected(first routing.Channel) {
	isClosed := map[routing.Channel]bool{first: true}
	for range len(c.closed) {
		isClosed[<-c.closed] = true
	}
	c.removeAll(func(_ routing.BrokerKey, b *liveBroker) bool { return isClosed[b.channel] })
}

// removeAll goes through every topic if a group has lost its last broker, since no map leads from a
// group to its topics. One such pass serves all the groups.
func (c *classic) removeAll(isGone func(routing.BrokerKey, *liveBroker) bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	var emptyGroups []string
	for key, b := range c.live {
		if !isGone(key, b) {
			continue
		}
		c.liveLock.Lock()
		delete(c.live, key)
		c.liveLock.Unlock()
		delete(c.filterServers, key)
		delete(c.groups[b.Group].addrs, b.ID)
		if len(c.groups[b.Group].addrs) == 0 {
			delete(c.groups, b.Group)
			delete(c.clusters[key.Cluster], b.Group)
			emptyGroups = append(emptyGroups, b.Group)
		}
	}
	if len(emptyGroups) == 0 {
		return
	}
	for topic, byGroup := range c.queues {
		for _, group := range emptyGroups {
			delete(byGroup, group)
		}
		if len(byGroup) == 0 {
			delete(c.queues, topic)
		}
	}
}
