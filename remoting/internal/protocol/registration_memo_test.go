package protocol

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestOnlyTheLastTopicTableIsPassedOver(t *testing.T) {
	// As a 5.x broker sends it.
	body := func(sentAt, perm int) string {
		return fmt.Sprintf(`{"filterServerList":["f%d"],"topicConfigSerializeWrapper":{"dataVersion":{"counter":0,"stateVersion":0,"timestamp":1},`+
			`"mappingDataVersion":{"counter":0,"stateVersion":0,"timestamp":%[1]d},"topicConfigTable":{"a":{"perm":%d},"b":{}},"topicQueueMappingInfoMap":{}}}`, sentAt, perm)
	}
	withMemo := Limits{MaxDepth: 16, MaxInflated: 1 << 16, Memo: &TopicMemo{}}
	for i, step := range []struct {
		body     string
		isRepeat bool
	}{
		{body(9, 6), false}, {body(10, 6), true}, {body(11, 6), true}, {body(12, 4), false}, {body(13, 4), true},
		{deflated(append(sections(`{}`, "#0", "[]"), sections("#0")...)), false}, {body(14, 4), false}, {"", false}, {body(15, 4), false}, {body(16, 4), true},
	} {
		f := registrationFrame(479, step.body)
		inFull, _ := read(f, limits)
		if want := inFull.(*messages.RegisterBroker); step.isRepeat {
			want.Topics, want.Receipt = nil, uint64(i)
		}
		got, refusal := read(f, withMemo)
		require.Nil(t, refusal)
		require.Equal(t, inFull, got, "step %d", i)
		withMemo.Memo.Keep(&messages.Registered{Receipt: uint64(i + 1)})
	}
	_, refusal := read(registrationFrame(479, body(17, 4)+"}"), withMemo)
	require.ErrorContains(t, refusal, "malformed body", "what follows the table is still read")
}
