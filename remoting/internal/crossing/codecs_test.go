package crossing

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line overrides it.
	os.Exit(m.Run())
}

// carrier writes one of a request's messages, and returns what the other end reads.
type carrier func(t *rapid.T, request reflect.Type, sent messages.Message) messages.Message

func TestTheGatewayCarriesEveryField(t *testing.T) {
	checkForm(t, gateways, nil, func(t *rapid.T, _ reflect.Type, sent messages.Message) messages.Message {
		value, err := gateway.Encode(sent)
		require.NoError(t, err)
		got, err := gateway.Decode(value)
		require.NoError(t, err)
		clear(value.GetValue())
		return got
	})
}

func TestJSONCarriesEveryFieldOfAReply(t *testing.T) {
	checkForm(t, httpJSON, nil, func(t *rapid.T, _ reflect.Type, sent messages.Message) messages.Message {
		if _, isRequest := sent.(messages.Request); isRequest {
			return sent // HTTP takes these as parameters, which the live test covers.
		}
		data, err := json.Marshal(sent)
		require.NoError(t, err)
		got := reflect.New(reflect.TypeOf(sent).Elem()).Interface().(messages.Message)
		require.NoError(t, json.Unmarshal(data, got))
		return got
	})
}

func TestRocketMQsProtocolCarriesEveryField(t *testing.T) {
	checkForm(t, rocketMQ, ShapeForRocketMQ, overTCP)
}

// checkForm sends each request, its reply and an error, and holds what is lost against the table of losses.
func checkForm(t *testing.T, f form, shape func(any), carry carrier) {
	notice := reflect.TypeFor[messages.LowestIDChanged]() // It answers no request, so it goes by its own name.
	for _, d := range append(messages.Declarations(), messages.Declaration{Request: notice, Reply: notice}) {
		t.Run(d.Request.Name(), func(t *testing.T) {
			var lost []string
			rapid.Check(t, func(t *rapid.T) {
				for _, of := range []reflect.Type{d.Request, d.Reply, reflect.TypeFor[messages.Error]()} {
					sent := Messages(of, shape).Draw(t, of.Name())
					faults, fields := judge(sent, carry(t, d.Request, sent), allowedLosses(f, d.Request, sent))
					require.Empty(t, faults)
					lost = append(lost, fields...)
				}
			})
			for _, l := range losses {
				for field := range strings.FieldsSeq(l.fields) {
					isCarried := l.isAbout(f, d.Request) && !slices.Contains(lost, field)
					require.False(t, isCarried, "%s is carried, so take it out of the table of losses", field)
				}
			}
		})
	}
}

// overTCP uses both formats of a header. It wipes the bytes afterwards, since a message must not borrow from them.
func overTCP(t *rapid.T, request reflect.Type, sent messages.Message) messages.Message {
	format := rapid.SampledFrom([]wire.Format{wire.JSON, wire.Binary}).Draw(t, "format")
	var buffers [][]byte
	defer func() {
		for _, data := range buffers {
			clear(data)
		}
	}()
	receive := func(data []byte) *wire.Frame {
		buffers = append(buffers, data)
		f := &wire.Frame{}
		require.NoError(t, f.Decode(data, maxDepth))
		return f
	}
	pass := func(f *wire.Frame) *wire.Frame {
		f.Format = format
		data, err := f.Append(nil)
		require.NoError(t, err)
		return receive(data)
	}
	switch sent := sent.(type) {
	case *messages.LowestIDChanged:
		return readNotice(t, pass(protocol.WriteNotice(sent)))
	case *messages.Event:
		return throughTheStream(t, sent)
	case *messages.Watch:
		got, refusal := protocol.ReadWatch(pass(protocol.WriteWatch(sent)))
		require.Nil(t, refusal)
		return got
	case messages.Request:
		return readRequest(t, sent, pass)
	}
	entry := entryOf(t, request)
	if entry == nil {
		return sent
	}
	// Old clients get bare keys, and new ones quoted keys.
	header := wire.Header{Format: format, Version: rapid.SampledFrom([]int64{0, wire.Version}).Draw(t, "version")}
	reply := receive(entry.AppendReply(nil, header.Ticket(), sent.(messages.Reply)))
	require.Equal(t, format, reply.Format)
	got, err := entry.ReadReply(reply)
	return replyOf(t, got, err)
}

const maxDepth = 16

func readRequest(t *rapid.T, sent messages.Request, pass func(*wire.Frame) *wire.Frame) messages.Message {
	f, entry, err := protocol.WriteRequest(sent)
	if isRefusedOverTCP(sent) {
		require.ErrorIs(t, err, messages.ErrUnsupported)
		return sent
	}
	require.NoError(t, err)
	got, refusal := entry.ReadRequest(pass(f), protocol.Limits{MaxDepth: maxDepth})
	require.Nil(t, refusal)
	return got
}

// isRefusedOverTCP is true of the requests that the client must refuse to send.
func isRefusedOverTCP(request messages.Request) bool {
	switch r := request.(type) {
	case *messages.Ack, *messages.Unwatch: // A poll acknowledges, and a watch ends with its connection.
		return true
	case *messages.Heartbeat:
		return r.ForRefusal
	}
	return false
}

// entryOf picks one of a request's codes, on either port. It returns nil for the messages of a watch and for a notice.
func entryOf(t *rapid.T, request reflect.Type) *protocol.Entry {
	all := slices.Concat(protocol.Entries(), protocol.ControllerEntries())
	own := slices.DeleteFunc(all, func(e protocol.Entry) bool { return e.Request != request })
	if len(own) == 0 {
		return nil
	}
	return new(rapid.SampledFrom(own).Draw(t, "entry"))
}

// replyOf returns a refusal as the reply that it was.
func replyOf(t require.TestingT, reply messages.Reply, err error) messages.Reply {
	if refusal, isRefusal := errors.AsType[*messages.Error](err); isRefusal {
		return refusal
	}
	require.NoError(t, err)
	return reply
}

func throughTheStream(t *rapid.T, sent *messages.Event) *messages.Event {
	start := *sent
	start.Routes = nil
	stream := bytes.NewBuffer(protocol.EventStart(&start))
	var routes []*messages.SharedRoute
	for i := range sent.Routes {
		routes = append(routes, &sent.Routes[i])
	}
	for record := range protocol.EventRest(slices.Values(routes)) {
		stream.Write(record)
	}
	got, err := protocol.ReadEvent(stream)
	require.NoError(t, err)
	require.Zero(t, stream.Len())
	return got
}

// readNotice does what a broker does.
func readNotice(t *rapid.T, f *wire.Frame) *messages.LowestIDChanged {
	field := func(key string) string { return strings.Clone(f.Fields.Get(key)) }
	id, err := strconv.ParseInt(field("minBrokerId"), 10, 64)
	require.NoError(t, err)
	return &messages.LowestIDChanged{
		LowestID: id, LowestAddr: field("minBrokerAddr"),
		HAAddr: field("haBrokerAddr"), OfflineAddr: field("offlineBrokerAddr"),
	}
}

// A text that is not UTF-8 would arrive as another text, and so name another key or store another value.
func TestTheClientRefusesTextsThatAreNotUTF8(t *testing.T) {
	for _, request := range []messages.Request{
		&messages.PutKV{Value: "\xff"},
		&messages.RegisterBroker{Topics: []messages.TopicConfig{{Name: "t"}, {Name: "\xff"}}},
		&messages.UpdateSettings{Changes: map[string]string{"k": "\xff"}},
		&messages.UpdateSettings{Changes: map[string]string{"\xff": "v"}},
		&messages.ListAudit{Page: messages.Page{Search: "\xff"}},
	} {
		_, _, err := protocol.WriteRequest(request)
		require.ErrorContains(t, err, "not UTF-8", "%#v", request)
	}
}
