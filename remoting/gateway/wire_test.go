package gateway

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
)

// Each is a batch with one target and one envelope, as remote.proto of that version lays it out.
var batchOnEachWire = map[wire]string{
	wireOfPIDs: "\x0a\x14" + "\x1a\x02\x20\x01" + "\x12\x0e" + "\x0a\x03h:1" + "\x12\x07namesrv",
	wireOfIDs:  "\x0a\x0d" + "\x1a\x02\x20\x01" + "\x12\x07namesrv",
}

func TestBothWiresAreReadAndWritten(t *testing.T) {
	for w, data := range batchOnEachWire {
		written, err := frameCodec{}.Marshal(&frame{
			batch:   &remote.MessageBatch{Envelopes: []*remote.MessageEnvelope{{Sender: 1}}},
			targets: [][]byte{w.encodeTarget(PID("h:1"))},
		})
		require.NoError(t, err)
		require.Equal(t, data, string(written))

		read := &frame{}
		require.NoError(t, frameCodec{}.Unmarshal([]byte(data), read))
		require.Equal(t, int32(1), read.batch.GetEnvelopes()[0].GetSender())
		to := decodeTarget(read.targets[0], "h:1")
		require.Equal(t, w, to.wire)
		require.True(t, to.pid.Equal(actor.NewPID("h:1", "namesrv")), to.pid)
	}
}

func FuzzFrame(f *testing.F) {
	for _, data := range batchOnEachWire {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := &frame{}, &frame{}
		if (frameCodec{}).Unmarshal(data, first) != nil {
			return
		}
		written, err := frameCodec{}.Marshal(first)
		require.NoError(t, err)
		require.NoError(t, frameCodec{}.Unmarshal(written, second))
		require.Equal(t, first.targets, second.targets)
		require.Len(t, second.batch.GetEnvelopes(), len(first.batch.GetEnvelopes()))
	})
}
