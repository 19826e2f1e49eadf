package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// fleet is the brokers and topics that a server is loaded with. Its frames are
// written out here as a 5.x broker and client send them, and not by our codec.
type fleet struct {
	brokersPerGroup int
	groupsOf        [][]int // By topic.
	topicsOf        [][]int // By group.
}

// changingTopic is the one that registrations change. It is not looked up.
const changingTopic = 0

// newFleet spreads the topics evenly, each on a random choice of groups.
func newFleet(groups, brokersPerGroup, topics, groupsPerTopic int) *fleet {
	f := &fleet{brokersPerGroup: brokersPerGroup, topicsOf: make([][]int, groups)}
	random := rand.New(rand.NewPCG(1, 2))
	for len(f.groupsOf) < topics {
		for chosen := range slices.Chunk(random.Perm(groups), groupsPerTopic) {
			slices.Sort(chosen)
			for _, g := range chosen {
				f.topicsOf[g] = append(f.topicsOf[g], len(f.groupsOf))
			}
			f.groupsOf = append(f.groupsOf, chosen)
		}
	}
	return f
}

func standardFleet(topics int) *fleet { return newFleet(16, 2, topics, 4) }

func topicName(t int) string        { return fmt.Sprintf("bench-topic-%06d", t) }
func groupName(g int) string        { return fmt.Sprintf("broker-%03d", g) }
func brokerAddr(g, id int) string   { return fmt.Sprintf("127.%d.%d.%d:10911", 1+g/256, g%256, id+1) }
func (f *fleet) changingGroup() int { return f.groupsOf[changingTopic][0] }

// steadyTopics returns all but the changing one.
func (f *fleet) steadyTopics() (topics []int) {
	for t := 1; t < len(f.groupsOf); t++ {
		topics = append(topics, t)
	}
	return topics
}

// frameStart is all that comes before a body of that length.
func frameStart(header string, bodyLength int) []byte {
	out := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+bodyLength))
	out = binary.BigEndian.AppendUint32(out, uint32(len(header)))
	return append(out, header...)
}

func frame(header, body string) []byte { return append(frameStart(header, len(body)), body...) }

func requestHeader(code, opaque int, fields string) string {
	const form = `{"code":%d,"extFields":{%s},"flag":0,"language":"JAVA","opaque":%d,"serializeTypeCurrentRPC":"JSON","version":479}`
	return fmt.Sprintf(form, code, fields, opaque)
}

func requestFrame(code, opaque int, fields string) []byte {
	return frame(requestHeader(code, opaque, fields), "")
}

func lookupFrame(t, opaque int) []byte {
	return requestFrame(105, opaque, `"topic":"`+topicName(t)+`"`)
}

func clusterInfoFrame() []byte { return requestFrame(106, 0, "") }

func brokerFields(g, id int) string {
	return fmt.Sprintf(`"brokerId":"%d","clusterName":"bench","brokerAddr":%q,"brokerName":%q`, id, brokerAddr(g, id), groupName(g))
}

func unregistrationFrame(g, id int) []byte { return requestFrame(104, 0, brokerFields(g, id)) }

func heartbeatFrame(g, id int) []byte { return requestFrame(904, 0, brokerFields(g, id)) }

// registrationFrame declares 8 queues for each topic, and 8 + version write
// queues for changingTopic.
func registrationFrame(g, id, version int, topics []int) []byte {
	return declare(version, topics, changingTopic).frameOf(g, id)
}

// declaration is a registration's body, which any number of brokers can send.
type declaration []byte

// declare gives the changed topic 8 + version write queues, and all else 8.
func declare(version int, topics []int, changed int) declaration {
	body := fmt.Appendf(nil, `{"filterServerList":[],"topicConfigSerializeWrapper":{"dataVersion":%s,"mappingDataVersion":%[1]s,"topicConfigTable":{`,
		fmt.Sprintf(`{"counter":%d,"stateVersion":0,"timestamp":1700000000000}`, version))
	for i, t := range topics {
		if i > 0 {
			body = append(body, ',')
		}
		writeQueues := 8
		if t == changed {
			writeQueues += version
		}
		body = fmt.Appendf(body, `"%s":{"attributes":{},"order":false,"perm":6,"readQueueNums":8,"topicFilterType":"SINGLE_TAG",`+
			`"topicName":"%[1]s","topicSysFlag":0,"writeQueueNums":%d}`, topicName(t), writeQueues)
	}
	return append(body, `},"topicQueueMappingDetailMap":{},"topicQueueMappingInfoMap":{}}}`...)
}

// restamped is the declaration as a 5.x broker repeats it, with a new time in the
// version of its mappings.
func (d declaration) restamped() declaration {
	const stampEnd = `0},"topicConfigTable"`
	return bytes.Replace(d, []byte(stampEnd), []byte("1"+stampEnd[1:]), 1)
}

// startOf is what a broker sends before the declaration.
func (d declaration) startOf(g, id int) []byte {
	fields := fmt.Sprintf(`%s,"haServerAddr":%q,"compressed":"false","enableActingMaster":"false","heartbeatTimeoutMillis":"%d","bodyCrc32":"%d"`,
		brokerFields(g, id), brokerAddr(g, id), idleSeconds*1000, crc32.ChecksumIEEE(d)&math.MaxInt32)
	return frameStart(requestHeader(103, 0, fields), len(d))
}

func (d declaration) frameOf(g, id int) []byte { return append(d.startOf(g, id), d...) }

// floorRoute is as large as a route of the standard fleet.
func floorRoute() string {
	var groups, queues []string
	for g := range 4 {
		groups = append(groups, fmt.Sprintf(`{"brokerAddrs":{"0":%q,"1":%q},"brokerName":%q,"cluster":"bench","enableActingMaster":false}`,
			brokerAddr(g, 0), brokerAddr(g, 1), groupName(g)))
		queues = append(queues, fmt.Sprintf(`{"brokerName":%q,"perm":6,"readQueueNums":8,"topicSysFlag":0,"writeQueueNums":8}`, groupName(g)))
	}
	return `{"brokerDatas":[` + strings.Join(groups, ",") + `],"filterServerTable":{},"queueDatas":[` + strings.Join(queues, ",") + `]}`
}
