package kv

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

func fencedPut(key, value string, token uint64) entry {
	return entry{Version: fencedFormat, Writes: []Write{{Namespace: "n", Key: key, Value: value, Token: token}}}
}

// fencedState has given out the tokens 1 to 5.
func fencedState(t *testing.T) *logState {
	state, err := restoreLogState(nil)
	require.NoError(t, err)
	for index := uint64(1); index <= 5; index++ {
		state.apply(index, entry{Version: fencedFormat})
	}
	return &state
}

func TestAKeyNeverGoesToALowerToken(t *testing.T) {
	state := fencedState(t)
	for i, step := range []struct {
		what  string
		entry entry
		want  outcome
		value string
	}{
		{"the first write", fencedPut("k", "a", 1), outcome{hasEffect: true}, "a"},
		{"a higher token, with the same value", fencedPut("k", "a", 3), outcome{}, "a"},
		{"a lower token", fencedPut("k", "b", 2), outcome{}, "a"},
		{"a lower token for another key", fencedPut("l", "b", 2), outcome{hasEffect: true}, "a"},
		{"a token that nobody has been given", fencedPut("k", "c", 99), outcome{isExpired: true}, "a"},
		{"no token", entry{Writes: fencedPut("k", "d", 0).Writes}, outcome{hasEffect: true}, "d"},
		{"a token from before that", fencedPut("k", "e", 5), outcome{}, "d"},
	} {
		require.Equal(t, []outcome{step.want}, state.apply(state.index+1, step.entry), "%d: %s", i, step.what)
		require.Equal(t, step.value, state.kv.namespaces["n"]["k"], step.what)
	}
}

func TestAFullFenceForgetsItsKeysAndTheirTokens(t *testing.T) {
	state := fencedState(t)
	var many entry
	for i := range maxFencedKeys + 1 {
		many.Writes = append(many.Writes, Write{Namespace: "n", Key: fmt.Sprint(i)})
	}
	state.apply(6, many)
	require.Empty(t, state.fence.Latest)
	require.Equal(t, []outcome{{isExpired: true}}, state.apply(7, fencedPut("0", "late", 5)))
	require.Equal(t, []outcome{{hasEffect: true}}, state.apply(8, fencedPut("0", "repeated", 7)))
}

func TestAWriteThatWasNotStoredOvertakesNothing(t *testing.T) {
	f := ownFence{fence: newFence(1), issuer: "me", position: 3}
	require.True(t, f.admit(&pendingWrite{givenToken: "me/2"}))
	f.advance(false)
	earlier := &pendingWrite{givenToken: "me/1"}
	require.False(t, f.admit(earlier))
	require.Equal(t, messages.ErrNeedsToken.With("me/4"), earlier.refusal)
}

func TestTheFirstFormatStaysUntilAllMembersHaveTheSecond(t *testing.T) {
	build := func(mayFence bool) entry {
		p := &proposal{}
		for _, token := range []string{"", messages.AskForToken, "another/3", "group/4"} {
			p.batch = append(p.batch, &pendingWrite{Write: Write{Key: token}, givenToken: token})
		}
		e, err := decodeEntry(p.buildEntry("group", mayFence).encode())
		require.NoError(t, err)
		return e
	}
	require.Equal(t, entry{Version: fencedFormat, Writes: []Write{{}, {Key: "group/4", Token: 4}}}, build(true))
	plain := []Write{{}, {Key: messages.AskForToken}, {Key: "another/3"}, {Key: "group/4"}}
	require.Equal(t, entry{Version: firstFormat, Writes: plain}, build(false))

	state, err := restoreLogState(nil)
	require.NoError(t, err)
	state.apply(1, build(false))
	require.Equal(t, firstFormat, state.freeze().Version)
	require.Nil(t, state.freeze().Fence)
}

func TestAFenceOutlastsASnapshot(t *testing.T) {
	state := fencedState(t)
	state.apply(6, fencedPut("k", "new", 4))
	frozen := state.freeze()
	state.apply(7, fencedPut("k", "after the snapshot", 5))
	data, err := codec.Encode(frozen)
	require.NoError(t, err)
	restored, err := restoreLogState(data)
	require.NoError(t, err)
	require.Equal(t, fencedFormat, frozen.Version)
	require.Equal(t, fence{Floor: 1, Latest: map[uint64]uint64{persistence.HashOfKey("n", "k"): 4}}, restored.fence)
}

// The snapshot has a write to "k" with the token 4, and the entry has one with the token 3. Never rewrite them.
func TestFormat2IsRead(t *testing.T) {
	data, err := os.ReadFile("testdata/snapshot-2")
	require.NoError(t, err)
	state, err := restoreLogState(data)
	require.NoError(t, err)
	data, err = os.ReadFile("testdata/entry-2")
	require.NoError(t, err)
	late, err := decodeEntry(data)
	require.NoError(t, err)
	require.Equal(t, fencedPut("k", "old", 3), late)
	require.Equal(t, []outcome{{}}, state.apply(7, late))
	require.Equal(t, persistence.KV{"n": {"k": "new"}}, state.kv.namespaces)
}
