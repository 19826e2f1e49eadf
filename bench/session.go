package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
)

const (
	largeBuffer       = 256 << 10
	clusterInfoBuffer = 16 << 20
)

// endpoint is a running server, as the load generator knows it.
type endpoint struct {
	addr    string
	pid     int // Zero if it is not known.
	isFloor bool
}

// loaded is a server that holds a fleet, with the replies that it must give.
type loaded struct {
	*fleet
	endpoint
	brokers  []*conn  // By group, then id.
	lookups  [][]byte // By topic, whose number is the opaque, and so says what to expect.
	expected []uint32 // By topic: the checksum of a body that has been checked.
	bodySize int      // Of the last one.
	version  int      // Of the changing group's master.
}

// load registers the fleet, and then looks up and checks every topic.
func load(ctx context.Context, server endpoint, f *fleet) (*loaded, error) {
	l := &loaded{fleet: f, endpoint: server}
	for g := range f.topicsOf {
		for id := range f.brokersPerGroup {
			c, err := l.connectBroker(ctx, g, id)
			if err != nil {
				return l, err
			}
			l.brokers = append(l.brokers, c)
		}
	}
	return l, l.learnReplies(ctx)
}

func (l *loaded) connectBroker(ctx context.Context, g, id int) (*conn, error) {
	c, err := dial(ctx, l.addr, 4096)
	if err != nil {
		return nil, err
	}
	if _, err := c.exchange(registrationFrame(g, id, 0, l.topicsOf[g])); err != nil {
		c.close()
		return nil, fmt.Errorf("registering: %w", err)
	}
	return c, nil
}

func (l *loaded) close() { closeAll(l.brokers) }

// keepAlive keeps a server from closing the brokers' connections as idle.
func (l *loaded) keepAlive() error {
	for _, c := range l.brokers {
		if _, err := c.exchange(l.lookups[1]); err != nil {
			return err
		}
	}
	return nil
}

func (l *loaded) learnReplies(ctx context.Context) error {
	c, err := dial(ctx, l.addr, largeBuffer)
	if err != nil {
		return err
	}
	defer c.close()
	l.lookups, l.expected = nil, nil
	checked := map[string]uint32{} // By the topic's groups.
	for t, groups := range l.groupsOf {
		l.lookups = append(l.lookups, lookupFrame(t, t))
		r, err := c.exchange(l.lookups[t])
		if err != nil {
			return fmt.Errorf("looking up %s: %w", topicName(t), err)
		}
		key, sum := fmt.Sprint(groups), crc32.ChecksumIEEE(r.body)
		if known, ok := checked[key]; !ok || known != sum {
			if err := l.checkRoute(t, r.body); err != nil {
				return err
			}
			checked[key] = sum
		}
		l.expected, l.bodySize = append(l.expected, sum), len(r.body)
	}
	return nil
}

type routeBody struct {
	BrokerDatas []struct {
		BrokerName  string            `json:"brokerName"`
		BrokerAddrs map[string]string `json:"brokerAddrs"`
	} `json:"brokerDatas"`
	QueueDatas []struct {
		BrokerName     string `json:"brokerName"`
		WriteQueueNums int    `json:"writeQueueNums"`
	} `json:"queueDatas"`
}

// checkRoute compares a route's content with the fleet.
func (l *loaded) checkRoute(t int, body []byte) error { return l.checkGroups(t, l.groupsOf[t], body) }

func (l *loaded) checkGroups(t int, groups []int, body []byte) error {
	var route routeBody
	if err := json.Unmarshal(body, &route); err != nil || l.isFloor {
		return err
	}
	var got, want []string
	for _, g := range route.BrokerDatas {
		for id, addr := range g.BrokerAddrs {
			got = append(got, g.BrokerName+" "+id+" at "+addr)
		}
	}
	for _, q := range route.QueueDatas {
		got = append(got, q.BrokerName+" has "+strconv.Itoa(q.WriteQueueNums))
	}
	for _, g := range groups {
		for id := range l.brokersPerGroup {
			want = append(want, groupName(g)+" "+strconv.Itoa(id)+" at "+brokerAddr(g, id))
		}
		queues := 8
		if t == changingTopic && g == l.changingGroup() {
			queues += l.version
		}
		want = append(want, groupName(g)+" has "+strconv.Itoa(queues))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		return fmt.Errorf("the route of %s is %.500v, want %.500v", topicName(t), got, want)
	}
	return nil
}

// check is cheap enough for every reply under load. Only a reply that is
// ordered differently from the first needs decoding.
func (l *loaded) check(r reply) error {
	if r.opaque < 0 || r.opaque >= len(l.expected) {
		return fmt.Errorf("a reply has the unknown opaque %d", r.opaque)
	}
	if crc32.ChecksumIEEE(r.body) == l.expected[r.opaque] {
		return nil
	}
	return l.checkRoute(r.opaque, r.body)
}
