package kit_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestLongListsTakeTurnsByOwnerUntilAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		family, turns := startFamily(idle{}, idle{}), max(1, runtime.GOMAXPROCS(0)/2)
		busy, other := family.Member("0"), family.Member("1")
		const long, short = true, false
		quick := func() messages.Reply { return &messages.Done{} }
		var built, refused atomic.Int64
		for range 10 * turns {
			go func() {
				_, err := busy.InTurn(t.Context(), long, func() messages.Reply {
					built.Add(1)
					time.Sleep(time.Second)
					return nil
				})
				if err != nil {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		began := time.Now()
		_, err := other.InTurn(t.Context(), long, quick)
		require.NoError(t, err)
		_, err = busy.InTurn(t.Context(), short, quick)
		require.NoError(t, err)
		require.Zero(t, time.Since(began))

		family.BeginStop()
		time.Sleep(time.Minute)
		require.EqualValues(t, turns, built.Load())
		require.EqualValues(t, 9*turns, refused.Load())
	})
}
