package load

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
)

// learnRoutes looks up and checks every topic, and keeps the checksum of each route for checkReply.
func (t *Target) learnRoutes(ctx context.Context) error {
	c, err := dial(ctx, t.server.Addr, largeBuffer)
	if err != nil {
		return err
	}
	defer c.close()
	t.lookups, t.checksums = nil, nil
	checked := map[string]uint32{} // Topics on the same groups have the same route, which is decoded once.
	for topic, groups := range t.groupsOf {
		t.lookups = append(t.lookups, LookupFrame(topic, topic))
		r, err := c.exchange(t.lookups[topic])
		if err != nil {
			return fmt.Errorf("looking up %s: %w", TopicName(topic), err)
		}
		key, checksum := fmt.Sprint(groups), crc32.ChecksumIEEE(r.body)
		if known, ok := checked[key]; !ok || known != checksum {
			if err := t.checkRoute(topic, groups, r.body); err != nil {
				return err
			}
			checked[key] = checksum
		}
		t.checksums = append(t.checksums, checksum)
		t.routeSize = len(r.body)
	}
	return nil
}

// checkReply is cheap enough for every reply under load. It decodes only a route that differs
// from the one that it has learned, as one may in the order of its groups.
func (t *Target) checkReply(r reply) error {
	topic := r.opaque
	if topic < 0 || topic >= len(t.checksums) {
		return fmt.Errorf("a reply has the unknown opaque %d", r.opaque)
	}
	if crc32.ChecksumIEEE(r.body) == t.checksums[topic] {
		return nil
	}
	return t.checkRoute(topic, t.groupsOf[topic], r.body)
}

// checkRoute fails unless body is the route of a topic that is on exactly those groups.
func (t *Target) checkRoute(topic int, groups []int, body []byte) error {
	var route struct {
		BrokerDatas []struct {
			BrokerName  string
			BrokerAddrs map[int]string
		}
		QueueDatas []struct {
			BrokerName     string
			WriteQueueNums int
		}
	}
	if err := json.Unmarshal(body, &route); err != nil || t.server.IsFloor {
		return err
	}
	const brokerForm, queuesForm = "%s %d at %s", "%s has %d"
	var got, want []string
	for _, group := range route.BrokerDatas {
		for id, addr := range group.BrokerAddrs {
			got = append(got, fmt.Sprintf(brokerForm, group.BrokerName, id, addr))
		}
	}
	for _, queues := range route.QueueDatas {
		got = append(got, fmt.Sprintf(queuesForm, queues.BrokerName, queues.WriteQueueNums))
	}
	for _, group := range groups {
		for id := range t.brokersPerGroup {
			want = append(want, fmt.Sprintf(brokerForm, GroupName(group), id, BrokerAddr(group, id)))
		}
		queues := usualQueues
		if topic == changingTopic && group == t.changingGroup() {
			queues += t.version
		}
		want = append(want, fmt.Sprintf(queuesForm, GroupName(group), queues))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return fmt.Errorf("the route of %s is %.500v, want %.500v", TopicName(topic), got, want)
	}
	return nil
}

// checkChangingTopic fails unless the server shows the last change that was registered.
func (t *Target) checkChangingTopic() error {
	r, err := t.brokers[0].exchange(t.lookups[changingTopic])
	if err != nil {
		return err
	}
	return t.checkRoute(changingTopic, t.groupsOf[changingTopic], r.body)
}

// CheckPeer fails unless another server gives the right route for the fleet's last topic.
func (t *Target) CheckPeer(ctx context.Context, addr string) error {
	r, err := askOnce(ctx, addr, t.lookups[len(t.lookups)-1], largeBuffer)
	if err != nil {
		return err
	}
	return t.checkReply(r)
}
