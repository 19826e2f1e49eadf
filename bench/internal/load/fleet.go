package load

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Cluster is the cluster of every simulated broker.
const Cluster = "bench"

// IdleTimeout is long enough that no connection or broker times out during a run.
const IdleTimeout = 7 * 24 * time.Hour

const (
	// changingTopic is the topic that registrations change. Lookups under load leave it out,
	// so that each of their replies has one right answer.
	changingTopic = 0

	// usualQueues is the number of read and write queues of a topic that has not been changed.
	usualQueues = 8
)

// Fleet says which simulated broker groups hold which topics. Both are known by their numbers.
type Fleet struct {
	brokersPerGroup int
	groupsOf        [][]int // By topic.
	topicsOf        [][]int // By group.
}

// NewFleet spreads the topics evenly, each on a random choice of groups. The choice is the
// same in every run.
func NewFleet(groups, brokersPerGroup, topics, groupsPerTopic int) *Fleet {
	random := rand.New(rand.NewPCG(1, 2))
	return fleetInOrder(groups, brokersPerGroup, topics, groupsPerTopic, random.Perm)
}

// fleetInClusters puts each topic on all the groups of one cluster, as `mqadmin updateTopic -c` does.
func fleetInClusters(groups, brokersPerGroup, topics, groupsPerCluster int) *Fleet {
	inOrder := func(groups int) []int { return sequence(0, groups) }
	return fleetInOrder(groups, brokersPerGroup, topics, groupsPerCluster, inOrder)
}

// fleetInOrder gives each topic the next groups of an order, and asks for a new order at the end of one.
func fleetInOrder(groups, brokersPerGroup, topics, groupsPerTopic int, order func(groups int) []int) *Fleet {
	f := &Fleet{brokersPerGroup: brokersPerGroup, topicsOf: make([][]int, groups)}
	for len(f.groupsOf) < topics {
		for chosen := range slices.Chunk(order(groups), groupsPerTopic) {
			slices.Sort(chosen)
			for _, group := range chosen {
				f.topicsOf[group] = append(f.topicsOf[group], len(f.groupsOf))
			}
			f.groupsOf = append(f.groupsOf, chosen)
		}
	}
	return f
}

// StandardFleet has 16 groups of a master and a slave, and puts each topic on 4 of them.
func StandardFleet(topics int) *Fleet { return NewFleet(16, 2, topics, 4) }

// TopicName returns the name of the topic with that number.
func TopicName(topic int) string { return fmt.Sprintf("bench-topic-%06d", topic) }

// GroupName returns the name of the group with that number.
func GroupName(group int) string { return fmt.Sprintf("broker-%03d", group) }

// BrokerAddr returns a broker's address. It is on loopback, in case a server dials it.
func BrokerAddr(group, id int) string {
	return fmt.Sprintf("127.%d.%d.%d:10911", 1+group/256, group%256, id+1)
}

// changingGroup returns the group whose master changes changingTopic.
func (f *Fleet) changingGroup() int { return f.groupsOf[changingTopic][0] }

// steadyTopics returns every topic but changingTopic.
func (f *Fleet) steadyTopics() []int { return sequence(changingTopic+1, len(f.groupsOf)-1) }

// sequence returns count numbers in a row.
func sequence(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
