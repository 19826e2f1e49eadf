package protocol

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// requireAnswerable checks that f yields a request or a refusal with a cause,
// and that a request means the same once it has been written again.
func requireAnswerable(t *testing.T, f *wire.Frame) {
	t.Helper()
	request, refusal := read(f, limits)
	if refusal != nil {
		require.NotEmpty(t, refusal.Cause)
		reply := f.Ticket().AppendError(nil, refusal)
		if f.Flag&(wire.FlagOneWay|wire.FlagReply) == 0 {
			require.EqualValues(t, refusal.Code, decoded(t, reply).Code)
		}
		return
	}
	if hasRawSettings(request) {
		return
	}
	again, refusal := read(decoded(t, encoded(t, request, wire.JSON)), limits)
	require.Nil(t, refusal)
	require.IsType(t, request, again)
	if r, ok := request.(*messages.RegisterBroker); ok {
		require.Equal(t, r.Topics, again.(*messages.RegisterBroker).Topics)
	}
}

// hasRawSettings is true of the one request that is read with bytes that are not UTF-8, and so cannot be written
// again. The owner of the settings refuses those.
func hasRawSettings(request messages.Request) bool {
	_, isUpdate := request.(*messages.UpdateSettings)
	return isUpdate && checkCarried(request) != nil
}

func FuzzFrame(f *testing.F) {
	for _, e := range exchangesOf(entries) {
		f.Add(encoded(f, e.request, wire.JSON))
		f.Add(encoded(f, e.request, wire.Binary))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame := new(wire.Frame)
		if frame.Decode(data, limits.MaxDepth) == nil && entryOf(frame.Code) != nil {
			requireAnswerable(t, frame)
		}
	})
}

func FuzzControllerFrame(f *testing.F) {
	for _, e := range exchangesOf(controllerEntries) {
		f.Add(encoded(f, e.request, wire.JSON))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame := new(wire.Frame)
		if frame.Decode(data, limits.MaxDepth) != nil {
			return
		}
		for _, e := range ControllerEntries() {
			if request, refusal := e.ReadRequest(frame, limits); refusal != nil {
				require.NotEmpty(t, refusal.Cause)
			} else if !hasRawSettings(request) {
				require.NotEmpty(t, encoded(t, request, wire.JSON))
			}
		}
	})
}

func FuzzJSONRegistration(f *testing.F) {
	f.Add(wrapper, int64(36))
	for _, e := range exchangesOf(entries) {
		if r, ok := e.request.(*messages.RegisterBroker); ok {
			f.Add(string(writeRegistration(r).Body), int64(wire.Version))
		}
	}
	f.Fuzz(func(t *testing.T, body string, version int64) { requireAnswerable(t, registrationFrame(version, body)) })
}

// FuzzTopicTemplates checks that matching templates gives the same topics as parsing every entry.
func FuzzTopicTemplates(f *testing.F) {
	f.Add(`{"a":{"perm":4,"topicName":"a"},"bb":{"perm":4,"topicName":"bb"},` +
		`"c":{"perm":4,"topicName":"d"},"e":{"perm":2,"topicName":"e"}}`)
	f.Add(`{"a":{"x":{"topicName":"a"},"topicName":"a"},"b":{"x":{"topicName":"b"},"topicName":"a"},` +
		`"\u0061":null,"":{"topicName":""}}`)
	f.Fuzz(func(t *testing.T, table string) {
		fast, slow := wire.NewScanner([]byte(table), 8), wire.NewScanner([]byte(table), 8)
		var want []messages.TopicConfig
		for range slow.Entries {
			if topic, found := scanTopicEntry(slow, &templateCache{}); found {
				want = append(want, topic)
			}
		}
		require.Equal(t, want, scanTopicTable(fast))
		require.Equal(t, slow.Finish(), fast.Finish())
	})
}

func FuzzCompressedRegistration(f *testing.F) {
	f.Add(plainSections, int64(401))
	f.Add(sections("{}", "#0", `["f"]`, "#1", `{"topic":"t","currIdMap":{0:1}}`), int64(wire.Version))
	f.Fuzz(func(t *testing.T, inflated []byte, version int64) {
		requireAnswerable(t, registrationFrame(version, deflated(inflated)))
	})
}

func FuzzOtherBodies(f *testing.F) {
	f.Add(AppendRoute(nil, route, wire.BareKeys))
	f.Add(appendDataVersion(nil, version))
	f.Add([]byte("key=value"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, code := range []int64{217, 322, 318} {
			requireAnswerable(t, frameOf(code, body, "topic", "t", "clusterName", "c", "brokerAddr", "a"))
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, e := range exchangesOf(entries) {
		frame, entry, err := WriteRequest(e.request)
		require.NoError(f, err)
		reply := entry.AppendReply(nil, frame.Ticket(), e.reply)
		f.Add(reply[wire.BodyOffset(reply):], frame.Code)
	}
	f.Fuzz(func(t *testing.T, body []byte, code int64) {
		entry := entryOf(code)
		if entry == nil {
			return
		}
		if reply, err := entry.ReadReply(&wire.Frame{Body: body}); err == nil {
			_, err := entry.ReadReply(decoded(t, entry.AppendReply(nil, wire.Ticket{Code: code}, reply)))
			require.NoError(t, err)
		}
	})
}

func FuzzWatch(f *testing.F) {
	route := &messages.SharedRoute{
		Topics: []string{"t"},
		Route:  messages.Route{Groups: []messages.Group{{Name: "a"}}, Queues: []messages.Queue{{Group: "a"}}},
	}
	stream := EventStart(&messages.Event{Kind: messages.EventState})
	for record := range EventRest(slices.Values([]*messages.SharedRoute{route, route})) {
		stream = append(stream, record...)
	}
	f.Add(stream)
	f.Add(WriteWatch(&messages.Watch{Subject: messages.SubjectTopics, Topics: []string{"t"}}).Body)
	f.Fuzz(func(t *testing.T, data []byte) {
		if watch, refusal := ReadWatch(&wire.Frame{Body: data}); refusal == nil {
			again, _ := ReadWatch(WriteWatch(watch))
			require.Equal(t, watch, again)
		}
		if event, err := ReadEvent(bytes.NewReader(data)); err == nil {
			for _, shared := range event.Routes {
				require.Len(t, shared.Route.Groups, len(shared.Route.Queues))
			}
		}
	})
}
