package protocol

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/crossing"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var limits = Limits{MaxDepth: 16, MaxInflated: 1 << 16}

// entryOf returns nil for an unknown code.
func entryOf(code int64) *Entry {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Code == code })
	if i >= 0 {
		return &entries[i]
	}
	return nil
}

func read(f *wire.Frame, limits Limits) (messages.Request, *messages.Error) {
	return entryOf(f.Code).ReadRequest(f, limits)
}

func frameOf(code int64, body []byte, keysAndValues ...string) *wire.Frame {
	f := request(body, keysAndValues...)
	f.Code = code
	return f
}

func rawFrame(format wire.Format, header, body string) []byte {
	out := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	return append(binary.BigEndian.AppendUint32(out, uint32(format)<<24|uint32(len(header))), header+body...)
}

func decoded(t *testing.T, data []byte) *wire.Frame {
	t.Helper()
	f := &wire.Frame{}
	require.NoError(t, f.Decode(data, limits.MaxDepth))
	return f
}

var (
	version = messages.DataVersion{Counter: 1, StateVersion: 2, Timestamp: 3}
	mapping = messages.Mapping{
		Topic: "t", Group: "g", Scope: "s", Epoch: 4, TotalQueues: 2,
		Queues: []messages.QueueID{{Logical: 1, Physical: 5}},
	}
	queues  = []messages.Queue{{Group: "g", ReadQueues: 1, WriteQueues: 2, Perm: 6, SysFlag: 3}}
	members = []messages.Member{{ID: -1, Addr: "[::1]:1"}, {ID: 0, Addr: "h:\"2\n"}}
	groups  = []messages.Group{{Name: "g", Cluster: "集群", Zone: "z", ActingMaster: true, Members: members}}
	route   = &messages.Route{
		Groups: groups, Queues: queues, Mappings: []messages.Mapping{mapping}, Ordered: true, OrderConf: "g:1",
	}
)

// exchange is a request, and a reply that it may get.
type exchange struct {
	request messages.Request
	reply   messages.Reply
}

// exchangesOf returns seeds for the fuzz targets. Package crossing checks that such messages are read back.
func exchangesOf(served []Entry) (exchanges []exchange) {
	for i, e := range served {
		request := crossing.Messages(e.Request, crossing.ShapeForRocketMQ).Filter(func(m messages.Message) bool {
			return checkCarried(m.(messages.Request)) == nil
		})
		reply := crossing.Messages(e.Reply, crossing.ShapeForRocketMQ)
		example := exchange{request.Example(i).(messages.Request), reply.Example(i).(messages.Reply)}
		exchanges = append(exchanges, example)
	}
	return exchanges
}

func encoded(t require.TestingT, request messages.Request, format wire.Format) []byte {
	f, _, err := WriteRequest(request)
	require.NoError(t, err)
	f.Format = format
	data, err := f.Append(nil)
	require.NoError(t, err)
	return data
}

func TestRouteBytes(t *testing.T) {
	const bare = `{"brokerDatas":[{"brokerAddrs":{-1:"[::1]:1",0:"h:\"2\u000a"},` +
		`"brokerName":"g","cluster":"集群","enableActingMaster":true,"zoneName":"z"}],` +
		`"filterServerTable":{},"orderTopicConf":"g:1",` +
		`"queueDatas":[{"brokerName":"g","perm":6,"readQueueNums":1,"topicSysFlag":3,"writeQueueNums":2}],` +
		`"topicQueueMappingByBroker":{"g":{"bname":"g","currIdMap":{1:5},` +
		`"dirty":false,"epoch":4,"scope":"s","topic":"t","totalQueues":2}}}`
	quoted := strings.NewReplacer(`{-1:`, `{"-1":`, `,0:`, `,"0":`, `{1:`, `{"1":`).Replace(bare)
	for header, want := range map[string]string{
		`{"code":105,"opaque":7,"version":400}`:                                               bare,
		`{"code":105,"opaque":7,"version":401}`:                                               quoted,
		`{"code":105,"opaque":7,"version":317,"extFields":{"acceptStandardJsonOnly":"TRUE"}}`: quoted,
	} {
		const replyHeader = `{"code":0,"flag":1,"language":"JAVA","opaque":7,` +
			`"serializeTypeCurrentRPC":"JSON","version":479}`
		ticket := decoded(t, rawFrame(wire.JSON, header, "")).Ticket()
		got := entryOf(CodeGetRoute).AppendReply(nil, ticket, route)
		require.Equal(t, string(rawFrame(wire.JSON, replyHeader, want)), string(got))
	}
	oneWay := decoded(t, rawFrame(wire.JSON, `{"code":105,"flag":2}`, "")).Ticket()
	require.Empty(t, oneWay.AppendError(nil, messages.ErrNoTopic.With("t")), "one-way")
}

// sections writes counts and texts as a compressed registration has them.
func sections(parts ...string) []byte {
	var out []byte
	for _, part := range parts {
		if count, isCount := strings.CutPrefix(part, "#"); isCount {
			out = binary.BigEndian.AppendUint32(out, uint32(count[0]-'0'))
		} else {
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(part))), part...)
		}
	}
	return out
}

func deflated(data []byte) string {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.String()
}

const wrapper = `{"dataVersion":{"counter":1},` +
	`"topicConfigTable":{"t":{},"key":{"topicName":"u","perm":4,"attributes":{"a":"}"}}}}`

var plainSections = sections(`{"counter":1}`, "#2", "t 16 16 6 SINGLE_TAG", `u 16 16 4 SINGLE_TAG {"a": "b c"}`, "[]")

func registrationFrame(version int64, body string, fields ...string) *wire.Frame {
	required := []string{"clusterName", "c", "brokerName", "g", "brokerAddr", "a", "brokerId", "0"}
	f := frameOf(CodeRegisterBroker, []byte(body), append(required, fields...)...)
	f.Version = version
	return f
}

func TestEveryBodyFormGivesTheSameRegistration(t *testing.T) {
	want := &messages.RegisterBroker{Cluster: "c", Group: "g", Addr: "a", Version: messages.DataVersion{Counter: 1}}
	want.Topics = []messages.TopicConfig{
		{Name: "t", ReadQueues: 16, WriteQueues: 16, Perm: 6}, {Name: "u", ReadQueues: 16, WriteQueues: 16, Perm: 4},
	}
	for _, f := range []*wire.Frame{
		registrationFrame(36, wrapper),
		registrationFrame(479, `{"topicConfigSerializeWrapper":`+wrapper+`}`, "compressed", "true", "bodyCrc32", "0"),
		registrationFrame(401, deflated(plainSections), "compressed", "true"),
		registrationFrame(479, deflated(append(bytes.Clone(plainSections), sections("#0")...)), "compressed", "false"),
	} {
		got, refusal := read(f, limits)
		require.Nil(t, refusal)
		require.Equal(t, want, got)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for cause, f := range map[string]*wire.Frame{
		"brokerName":             frameOf(205, nil),
		"brokerId":               registrationFrame(479, "", "brokerId", "one"),
		"heartbeatTimeoutMillis": registrationFrame(479, "", "heartbeatTimeoutMillis", "0"),
		"bodyCrc32":              registrationFrame(479, "{}", "bodyCrc32", "1"),
		"malformed body":         registrationFrame(479, `{"topicConfigSerializeWrapper":`),
		"not an integer":         registrationFrame(36, `{"topicConfigTable":{"t":{"perm":2147483648}}}`),
		"maxNestingDepth":        registrationFrame(479, strings.Repeat(`{"a":`, 17)),
		"cut short":              registrationFrame(479, deflated(plainSections)),
		"maxInflatedBytes":       registrationFrame(479, deflated(sections(strings.Repeat(" ", 1<<17)))),
	} {
		_, refusal := read(f, limits)
		require.NotNil(t, refusal, cause)
		require.ErrorContains(t, refusal, cause)
	}
}

func TestManySmallEntriesAreReservedAtTheirDecodedSize(t *testing.T) {
	body := append(binary.BigEndian.AppendUint32(sections("{}"), 4000), bytes.Repeat(sections("t 1 1 6 x"), 4000)...)
	budget := 2 * len(body)
	tight := Limits{MaxDepth: 8, MaxInflated: 1 << 20, Reserve: func(n int) error {
		budget -= n
		if budget < 0 {
			return messages.ErrBusy.With("full")
		}
		return nil
	}}
	_, refusal := read(registrationFrame(401, deflated(body)), tight)
	require.Equal(t, messages.ErrBusy.With("full"), refusal)
}

func TestEveryCodeHasOneEntry(t *testing.T) {
	seen := map[int64]bool{}
	for _, e := range Entries() {
		require.False(t, seen[e.Code], "two entries have the code %d", e.Code)
		seen[e.Code] = true
	}
}

func TestARequestWithoutACodeIsRefused(t *testing.T) {
	for request, want := range map[messages.Request]messages.Code{
		nil: messages.ErrUnsupported, (*messages.GetKV)(nil): messages.ErrUnsupported,
		&messages.Watch{}:                messages.ErrUnsupported,
		&messages.ListTopics{Filter: 99}: messages.ErrFailed,
	} {
		_, _, err := WriteRequest(request)
		require.ErrorIs(t, err, want)
	}
}
