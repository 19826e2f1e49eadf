package designs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const scanInterval = 5 * time.Second

type classic struct {
	lock          sync.RWMutex
	queues        map[string]map[string]*messages.Queue // By topic, then group.
	groups        map[string]*classicGroup
	clusters      map[string]map[string]bool // By cluster, the names of its groups.
	live          map[routing.BrokerKey]*liveBroker
	filterServers map[routing.BrokerKey][]string
}

type classicGroup struct {
	cluster string
	addrs   map[int64]string
}

type liveBroker struct {
	messages.Broker
	channel  routing.Channel
	lastSeen time.Time
}

// Classic is the design of Java's server, written plainly: five maps that change in
// place under one read-write lock, routes that are built for each lookup, and a scan
// for silent brokers until ctx ends. It has only the requests that the workloads send.
func Classic(ctx context.Context) Store {
	c := &classic{
		queues:        map[string]map[string]*messages.Queue{},
		groups:        map[string]*classicGroup{},
		clusters:      map[string]map[string]bool{},
		live:          map[routing.BrokerKey]*liveBroker{},
		filterServers: map[routing.BrokerKey][]string{},
	}
	go func() {
		for ticks := time.Tick(scanInterval); ; {
			select {
			case now := <-ticks:
				c.removeAll(func(b *liveBroker) bool { return now.Sub(b.lastSeen) > b.Timeout })
			case <-ctx.Done():
				return
			}
		}
	}()
	return c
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
	c.lock.Lock()
	defer c.lock.Unlock()
	switch r := request.(type) {
	case *messages.RegisterBroker:
		return c.register(r, from)
	case *messages.UnregisterBroker:
		c.remove(routing.BrokerKey{Cluster: r.Cluster, Addr: r.Addr})
	case *messages.Heartbeat:
		if b, ok := c.live[routing.BrokerKey{Cluster: r.Cluster, Addr: r.Addr}]; ok {
			b.lastSeen = time.Now()
		}
	default:
		return messages.ErrUnsupported.With("the classic design lacks this request")
	}
	return &messages.Done{}
}

func (c *classic) register(r *messages.RegisterBroker, from routing.Channel) *messages.Registered {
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
	c.live[key] = &liveBroker{broker, from, time.Now()}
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

func (c *classic) Disconnect(from routing.Channel) {
	c.removeAll(func(b *liveBroker) bool { return b.channel == from })
}

func (c *classic) removeAll(isGone func(*liveBroker) bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for key, b := range c.live {
		if isGone(b) {
			c.remove(key)
		}
	}
}

// remove goes through every topic for a group's last broker, since no map leads from a
// group to its topics.
func (c *classic) remove(key routing.BrokerKey) {
	b := c.live[key]
	if b == nil {
		return
	}
	delete(c.live, key)
	delete(c.filterServers, key)
	delete(c.groups[b.Group].addrs, b.ID)
	if len(c.groups[b.Group].addrs) > 0 {
		return
	}
	delete(c.groups, b.Group)
	delete(c.clusters[key.Cluster], b.Group)
	for topic, byGroup := range c.queues {
		delete(byGroup, b.Group)
		if len(byGroup) == 0 {
			delete(c.queues, topic)
		}
	}
}
