package gateway

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

func broker(addr string) *messages.RegisterBroker {
	return &messages.RegisterBroker{
		Cluster: "c", Group: addr, Addr: addr, Topics: []messages.TopicConfig{{Name: "t", Perm: 6}, {Name: "u"}},
	}
}

func TestTheWireFormIsStable(t *testing.T) {
	value, err := Encode(&messages.GetRoute{Topic: "t"})
	require.NoError(t, err)
	const want = "\x82\xa4type\xb3namesrv.v1.GetRoute\xa4body\x82\xa5Topic\xa1t\xa4Zone\xa0"
	require.Equal(t, want, string(value.GetValue()))

	declared := -1 // Follow stays in its process.
	sources, err := filepath.Glob("../../messages/*.go")
	require.NoError(t, err)
	for _, path := range sources {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, marker := range []string{
			"\tisRequest\n", "\tisReply\n", "{ isRequest }", "{ isReply }", "\tControllerMeta\n", "\tRoute\n",
		} {
			declared += strings.Count(string(source), marker)
		}
	}
	require.Len(t, messageTypes, declared, "a message is not declared")

	// A name follows from a Go type, and remote systems depend on these.
	for name := range strings.FieldsSeq(`GetRoute Route Event Ack Watch Unwatch Done Error RegisterBroker Registered
		UnregisterBroker Heartbeat QueryDataVersion VersionStatus LowestIDChanged GetClusters Clusters
		GetMembers Members ListTopics TopicList RegisterTopic DeleteTopic WipeWritePerm AddWritePerm TopicCount
		PutKV DeleteKV GetKV Value ListKV Table ListNamespaces Namespaces GetSettings UpdateSettings SettingsUpdated`) {
		data, err := codec.Encode(map[string]string{"type": "namesrv.v1." + name})
		require.NoError(t, err)
		message, err := Decode(wrapperspb.Bytes(data))
		require.NoError(t, err)
		require.Equal(t, "*messages."+name, reflect.TypeOf(message).String())
	}
}

func FuzzDecode(f *testing.F) {
	for _, message := range []messages.Message{
		broker("a"), &messages.Event{Routes: []messages.SharedRoute{{}}}, messages.ErrBusy.With("x"),
	} {
		value, err := Encode(message)
		require.NoError(f, err)
		f.Add(value.GetValue())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := Decode(wrapperspb.Bytes(data))
		if err != nil {
			return
		}
		value, err := Encode(message)
		require.NoError(t, err)
		again, err := Decode(value)
		require.NoError(t, err)
		require.Equal(t, message, again)
	})
}
