//go:build !race

// The race detector makes large values ten times slower.

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/remoting/client"
)

func sizeOf(t *testing.T, dir string) (size int64) {
	require.NoError(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // A snapshot has just been replaced.
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	}))
	return size
}

func TestTheLogStaysWithinASmallMultipleOfTheData(t *testing.T) {
	takesLong(t)
	const writers, rounds, valueBytes = 8, 40, 1 << 20
	s := newSet(t, 3, "--replicateKv").start()
	var writing sync.WaitGroup
	for i := range writers {
		c := connect(t, s.members[i%3].addr, client.Config{})
		writing.Go(func() {
			for written, tries := 0, 0; written < rounds && tries < 10*rounds; tries++ {
				value := strings.Repeat(fmt.Sprint(written%10), valueBytes)
				if c.PutKV(t.Context(), "large", fmt.Sprint(i), value) == nil {
					written++
				}
			}
		})
	}
	writing.Wait()
	s.awaitWhole()
	for _, m := range s.members {
		s.await("the last values", func() bool {
			values, err := m.ListKV(t.Context(), "large")
			return err == nil && len(values) == writers && values["0"][0] == '9' && values["7"][0] == '9'
		})
		size := sizeOf(t, filepath.Join(m.dir, "kv.raft")) // bbolt's file stays as large as it has ever been.
		t.Log(size>>20, "MiB")
		require.Less(t, size, int64(12*writers*valueBytes))
	}
}
