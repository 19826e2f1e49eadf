package routing

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

// receiptHolder registers as a connection does: by receipt, if it has one for that request.
type receiptHolder struct {
	Tables
	receipts          map[*messages.RegisterBroker]uint64
	honoured, refused int
}

func (h *receiptHolder) apply(request messages.Request, env Env) Outcome {
	original, isRegistration := request.(*messages.RegisterBroker)
	if !isRegistration {
		return h.Apply(request, env)
	}
	r := *original
	r.WantsReceipt, r.Receipt, r.Topics = true, h.receipts[original], nil
	if r.Receipt != 0 {
		outcome := h.Apply(&r, env)
		if reply, ok := outcome.Reply.(*messages.Registered); ok {
			h.honoured, h.receipts[original], reply.Receipt = h.honoured+1, reply.Receipt, 0
			return outcome
		}
		h.refused++
	}
	r.Receipt, r.Topics = 0, original.Topics
	outcome := h.Apply(&r, env)
	if reply, ok := outcome.Reply.(*messages.Registered); ok {
		h.receipts[original], reply.Receipt = reply.Receipt, 0
	}
	return outcome
}

func TestAReceiptDoesWhatItsTopicsWould(t *testing.T) {
	var honoured, refused int
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: epoch}
		inFull, abridged := &Tables{}, &receiptHolder{receipts: map[*messages.RegisterBroker]uint64{}}
		requests := rapid.SliceOfN(generate.RouteWrite(), 3, 10).Draw(t, "requests")
		for _, request := range rapid.SliceOfN(rapid.SampledFrom(requests), 40, 60).Draw(t, "order") {
			env.Channel = Channel(rapid.IntRange(1, 2).Draw(t, "channel"))
			env.Settings.DeleteTopicWithBrokerRegistration = rapid.IntRange(0, 9).Draw(t, "deleteTopics") == 9
			require.Equal(t, inFull.Apply(request, env), abridged.apply(request, env))
			want, got := inFull.Freeze(), abridged.Freeze()
			require.Equal(t, dump(want), dump(got))
			require.Equal(t, want.Revision(), got.Revision())
		}
		honoured, refused = honoured+abridged.honoured, refused+abridged.refused
	})
	require.Greater(t, min(honoured, refused), 50, "too few to show anything")
}
