package kv

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

func putAndDelete(key string) entry {
	return entry{Writes: []Write{{Namespace: "n", Key: key}, {Namespace: "n", Key: key, Deleted: true}}}
}

func TestTheLatestDeletionsOutlastASnapshot(t *testing.T) {
	state, err := restoreLogState(nil)
	require.NoError(t, err)
	const last = maxDeletions + 1
	for index := uint64(1); index <= last; index++ {
		state.apply(index, putAndDelete(fmt.Sprint(index)))
	}
	state.apply(last+1, entry{Writes: []Write{{Namespace: "n", Key: "never there", Deleted: true}}})
	data, err := codec.Encode(state.freeze())
	require.NoError(t, err)
	restored, err := restoreLogState(data)
	require.NoError(t, err)

	own := persistence.KV{"n": {"1": "", "2": "", "3": "", "never there": ""}}
	require.Equal(t, persistence.KV{"n": {"1": "", "never there": ""}},
		own.Without(restored.keysPresentOrDeletedAfter(0)), "only the oldest is forgotten")
	require.Equal(t, persistence.KV{"n": {"1": "", "2": "", "never there": ""}},
		own.Without(restored.keysPresentOrDeletedAfter(2)))
}

// Entry 7 of the fixture's log has deleted the key "gone". Never rewrite it.
func TestTheDeletionsOfFormat1AreRead(t *testing.T) {
	data, err := os.ReadFile("testdata/snapshot-1-with-deletions")
	require.NoError(t, err)
	state, err := restoreLogState(data)
	require.NoError(t, err)
	require.Equal(t, []deletion{{persistence.HashOfKey("n", "gone"), 7}}, state.deletions)
}
