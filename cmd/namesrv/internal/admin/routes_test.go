package admin

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestAStaticTopicsQueuesArePrintedForPeople(t *testing.T) {
	require.Equal(t, "static on a: of 4 logical queues, 1 is its queue 0, 3 is its queue 1; scope s, epoch 7",
		mappingText(messages.Mapping{
			Group: "a", Scope: "s", TotalQueues: 4, Epoch: 7,
			Queues: []messages.QueueID{{Logical: 1}, {Logical: 3, Physical: 1}},
		}))
}
