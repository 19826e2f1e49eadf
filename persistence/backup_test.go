package persistence_test

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

var releasedBackup = &persistence.Backup{
	Time: time.Date(2027, 1, 2, 3, 4, 5, 6e6, time.UTC),
	KV:   persistence.KV{"n": {"k": "v", "é": ""}, messages.DrainedNamespace: {"broker-a": "a new disk"}},
	Groups: []messages.SyncState{{
		Name: "broker-a", Cluster: "c", NextID: 3, MasterID: 2, MasterEpoch: 4, Set: []int64{1, 2}, SetEpoch: 7,
		Members: []messages.SyncMember{{ID: 1, Addr: "192.0.2.1:10911"}, {ID: 2, Addr: "192.0.2.2:10911"}},
	}},
	Brokers: []string{"192.0.2.1:10911", "192.0.2.2:10911"},
}

func TestABackupOfFormat1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/backup-1")
	require.NoError(t, err)
	backup, err := persistence.ReadBackup(bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, releasedBackup, backup)
}

func TestAnyDamageToABackupIsFound(t *testing.T) {
	data, err := releasedBackup.Format()
	require.NoError(t, err)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i], append(slices.Clone(data), data[:i+1]...)} {
			_, err := persistence.ReadBackup(bytes.NewReader(damaged))
			require.Error(t, err, "at byte %d", i)
		}
	}
}

func TestABackupKeepsAnEmptyKVApartFromNone(t *testing.T) {
	for _, kv := range []persistence.KV{nil, {}} {
		data, err := (&persistence.Backup{KV: kv}).Format()
		require.NoError(t, err)
		backup, err := persistence.ReadBackup(bytes.NewReader(data))
		require.NoError(t, err)
		require.Equal(t, kv, backup.KV)
	}
}
