package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// requireAnswerable checks that f yields a request or a refusal with a cause,
// and that a request means the same once it has been written again.
func requireAnswerable(t *testing.T, f *Frame) {
	t.Helper()
	request, refusal := f.Request(limits)
	if refusal != nil {
		require.NotEmpty(t, refusal.Cause)
		if reply := f.Ticket().AppendReply(nil, refusal); f.Flag&FlagOneWay == 0 {
			require.EqualValues(t, refusal.Code, decoded(t, reply).Code)
		}
		return
	}
	again, refusal := decoded(t, encoded(t, request, JSON)).Request(limits)
	require.Nil(t, refusal)
	require.IsType(t, request, again)
	if r, ok := request.(*messages.RegisterBroker); ok {
		require.Equal(t, r.Topics, again.(*messages.RegisterBroker).Topics)
	}
}

func FuzzFrame(f *testing.F) {
	for _, e := range exchanges {
		f.Add(encoded(f, e.request, JSON))
		f.Add(encoded(f, e.request, Binary))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame := new(Frame); frame.Decode(data, limits.MaxDepth) == nil {
			requireAnswerable(t, frame)
		}
	})
}

func FuzzHeader(f *testing.F) {
	for _, header := range lenientHeaders {
		f.Add(header, false)
	}
	f.Add(string(encoded(f, exchanges[0].request, Binary)[PrefixSize:]), true)
	f.Fuzz(func(t *testing.T, header string, isBinary bool) {
		frame := new(Frame)
		if frame.Decode(rawFrame(map[bool]Format{true: Binary}[isBinary], header, ""), limits.MaxDepth) != nil {
			return
		}
		frame.Format = JSON
		data, err := frame.Append(nil)
		require.NoError(t, err)
		require.True(t, json.Valid(data[PrefixSize:]))
		require.Equal(t, frame.Header, decoded(t, data).Header)
	})
}

// FuzzDecoder compares the stencil with parsing, for a header and a changed copy.
func FuzzDecoder(f *testing.F) {
	for _, header := range append([]string{
		`{"code":105,"extFields":{"topic":"a","x":"y"},"flag":0,"opaque":12,"version":479}`,
		`{"code":105,"opaque":12,"extFields":{"topic":"a"}}`,
		`{"code":105,"opaque":12,"x":{"topic":"a","opaque":12},"extFields":{"topic":"a"}}`,
	}, lenientHeaders...) {
		f.Add(header, `"a"`, `"longer"`)
		f.Add(header, "12", "345")
		f.Add(header, "12", "1e2")
	}
	f.Fuzz(func(t *testing.T, header, old, replacement string) {
		var decoder Decoder
		for _, text := range []string{header, strings.Replace(header, old, replacement, 1), header} {
			var want Frame
			data := rawFrame(JSON, text, "body")
			require.Equal(t, want.Decode(data, limits.MaxDepth), decoder.Decode(data, limits.MaxDepth))
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(decoder.Frame))
			clear(data)
		}
	})
}

func FuzzJSONRegistration(f *testing.F) {
	f.Add(wrapper, int64(36))
	for _, e := range exchanges {
		if r, ok := e.request.(*messages.RegisterBroker); ok {
			f.Add(string(encodeRegistration(r).Body), int64(Version))
		}
	}
	f.Fuzz(func(t *testing.T, body string, version int64) { requireAnswerable(t, registrationFrame(version, body)) })
}

// FuzzStencils compares the shortcut with parsing every entry.
func FuzzStencils(f *testing.F) {
	f.Add(`{"a":{"perm":4,"topicName":"a"},"bb":{"perm":4,"topicName":"bb"},"c":{"perm":4,"topicName":"d"},"e":{"perm":2,"topicName":"e"}}`)
	f.Add(`{"a":{"x":{"topicName":"a"},"topicName":"a"},"b":{"x":{"topicName":"b"},"topicName":"a"},"\u0061":null,"":{"topicName":""}}`)
	f.Fuzz(func(t *testing.T, table string) {
		fast, slow := scanner{data: table, maxDepth: 8}, scanner{data: table, maxDepth: 8}
		var want []messages.TopicConfig
		for ok := slow.enter('{', '}', "an object"); ok; ok = slow.more('}') {
			if topic, found := slow.topicEntry(&stencils{}); found {
				want = append(want, topic)
			}
		}
		require.Equal(t, want, fast.topicTable())
		require.Equal(t, slow.finish(), fast.finish())
	})
}

func FuzzCompressedRegistration(f *testing.F) {
	f.Add(plainSections, int64(401))
	f.Add(sections("{}", "#0", `["f"]`, "#1", `{"topic":"t","currIdMap":{0:1}}`), int64(Version))
	f.Fuzz(func(t *testing.T, inflated []byte, version int64) {
		requireAnswerable(t, registrationFrame(version, deflated(inflated)))
	})
}

func FuzzOtherBodies(f *testing.F) {
	f.Add(appendRoute(nil, route, bareKeys))
	f.Add(appendDataVersion(nil, version))
	f.Add([]byte("key=value"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, code := range []int64{CodeRegisterTopic, CodeQueryDataVersion, CodeUpdateSettings} {
			requireAnswerable(t, request(code, body, "topic", "t", "clusterName", "c", "brokerAddr", "a"))
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, e := range exchanges {
		frame, err := EncodeRequest(e.request)
		require.NoError(f, err)
		f.Add(frame.Ticket().appendBody(nil, e.reply), frame.Code)
	}
	f.Fuzz(func(t *testing.T, body []byte, code int64) {
		if reply, err := (&Frame{Body: body}).Reply(code); err == nil {
			_, err := decoded(t, Ticket{Code: code}.AppendReply(nil, reply)).Reply(code)
			require.NoError(t, err)
		}
	})
}
