package load

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
)

// The frames are written out here as a 5.x broker or client sends them. Our own codec might
// write them in a way that favours our parser.

// frameStart returns all that comes before a body of that length.
func frameStart(header string, bodyLength int) []byte {
	out := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+bodyLength))
	out = binary.BigEndian.AppendUint32(out, uint32(len(header)))
	return append(out, header...)
}

func requestStart(code, opaque int, fields string, bodyLength int) []byte {
	const header = `{"code":%d,"extFields":{%s},"flag":0,"language":"JAVA","opaque":%d,` +
		`"serializeTypeCurrentRPC":"JSON","version":479}`
	return frameStart(fmt.Sprintf(header, code, fields, opaque), bodyLength)
}

// LookupFrame returns a request for a topic's route.
func LookupFrame(topic, opaque int) []byte {
	return requestStart(105, opaque, `"topic":"`+TopicName(topic)+`"`, 0)
}

// RegistrationFrame returns a broker's registration. The version is added to the write queues of topic 0.
func RegistrationFrame(group, id, version int, topics []int) []byte {
	return newRegistrationBody(version, topics, changingTopic).frame(group, id)
}

func clusterInfoFrame() []byte             { return requestStart(106, 0, "", 0) }
func unregistrationFrame(group int) []byte { return requestStart(104, 0, brokerFields(group, 0), 0) }
func heartbeatFrame(group int) []byte      { return requestStart(904, 0, brokerFields(group, 0), 0) }

func brokerFields(group, id int) string {
	return fmt.Sprintf(`"brokerId":"%d","clusterName":%q,"brokerAddr":%q,"brokerName":%q`,
		id, Cluster, BrokerAddr(group, id), GroupName(group))
}

// registrationBody lists a broker's topics. It names no broker, so many can send the same one.
type registrationBody []byte

// newRegistrationBody gives every topic the usual queues, and adds version to the write queues of changedTopic.
func newRegistrationBody(version int, topics []int, changedTopic int) registrationBody {
	const (
		start = `{"filterServerList":[],"topicConfigSerializeWrapper":` +
			`{"dataVersion":%s,"mappingDataVersion":%[1]s,"topicConfigTable":{`
		entry = `"%s":{"attributes":{},"order":false,"perm":6,"readQueueNums":8,"topicFilterType":"SINGLE_TAG",` +
			`"topicName":"%[1]s","topicSysFlag":0,"writeQueueNums":%d}`
		end = `},"topicQueueMappingDetailMap":{},"topicQueueMappingInfoMap":{}}}`
	)
	body := fmt.Appendf(nil, start, fmt.Sprintf(`{"counter":%d,"stateVersion":0,"timestamp":1700000000000}`, version))
	for i, topic := range topics {
		if i > 0 {
			body = append(body, ',')
		}
		writeQueues := usualQueues
		if topic == changedTopic {
			writeQueues += version
		}
		body = fmt.Appendf(body, entry, TopicName(topic), writeQueues)
	}
	return append(body, end...)
}

// withNewTimestamp returns the body as a 5.x broker repeats it when nothing has changed:
// only the time in mappingDataVersion differs.
func (b registrationBody) withNewTimestamp() registrationBody {
	return bytes.Replace(b, []byte(`0},"topicConfigTable"`), []byte(`1},"topicConfigTable"`), 1)
}

// frameStart returns what a broker sends before this body.
func (b registrationBody) frameStart(group, id int) []byte {
	const form = `%s,"haServerAddr":%q,"compressed":"false","enableActingMaster":"false",` +
		`"heartbeatTimeoutMillis":"%d","bodyCrc32":"%d"`
	checksum := crc32.ChecksumIEEE(b) & math.MaxInt32
	fields := fmt.Sprintf(form, brokerFields(group, id), BrokerAddr(group, id), IdleTimeout.Milliseconds(), checksum)
	return requestStart(103, 0, fields, len(b))
}

func (b registrationBody) frame(group, id int) []byte { return append(b.frameStart(group, id), b...) }
