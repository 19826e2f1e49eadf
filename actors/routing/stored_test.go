package routing

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
)

// wholeAndChangesOfFormat1 returns the two files' msgpack.
func wholeAndChangesOfFormat1(t require.TestingT) (whole, changes []byte) {
	const header, snapshotID, checksum = 20, 24, 4
	whole, err := os.ReadFile("../testdata/changes-1/routes.snapshot")
	require.NoError(t, err)
	changes, err = os.ReadFile("../testdata/changes-1/routes.changes")
	require.NoError(t, err)
	return whole[header : len(whole)-checksum], changes[header+snapshotID : len(changes)-checksum]
}

func TestChangesRestoreWhatAWholeViewDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet()
		f.env.Settings.Peers = "so that commands are recorded"
		f.env.Settings.DeleteTopicWithBrokerRegistration = rapid.Bool().Draw(t, "deleteTopics")
		f.publish(masterOf(99, 0, topicsNamed("steady", 30)...))
		var saver Saver
		var whole []byte
		for _, request := range rapid.SliceOfN(generate.RouteWrite(), 10, 40).Draw(t, "requests") {
			f.publish(request)
			view, isCold := f.Freeze(), rapid.Bool().Draw(t, "isCold")
			changes := saver.Changes(view, isCold)
			if changes == nil {
				whole = saver.Whole(view, isCold)
			}
			got, wasCold, err := Restore(whole, changes, 0, start)
			require.NoError(t, err)
			want, _, err := Restore(new(Saver).Whole(view, isCold), nil, 0, start)
			require.NoError(t, err)
			requireConsistent(t, got)
			require.Equal(t, isCold, wasCold)
			require.Equal(t, dump(want), dump(got))
			require.Equal(t, queuesOf(want), queuesOf(got))
			require.Equal(t, want.mappingCount, got.mappingCount)
			require.Equal(t, want.saveManual(&View{}), got.saveManual(&View{}))
			require.ElementsMatch(t, want.saveCommands(&View{}), got.saveCommands(&View{}))
		}
	})
}

func TestSavingATopicAtATimeSeldomEncodesTheOthers(t *testing.T) {
	const saves = 300
	f := newFleet().join(4, topicsNamed("t", 10_000))
	var saver Saver
	sizeOfWhole := len(saver.Whole(f.Freeze(), false))
	bytes, wholes := 0, 0
	for i, topic := range topicsNamed("new", saves) {
		f.publish(masterOf(0, 1+i, topic))
		data := saver.Changes(f.Freeze(), false)
		if data == nil {
			data = saver.Whole(f.Freeze(), false)
			wholes++
		}
		bytes += len(data)
	}
	require.Equal(t, 2, wholes)
	require.Less(t, bytes, saves*sizeOfWhole/20)
}
