package routing

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCowMapActsAsAMapAndFrozenCopiesStay(t *testing.T) {
	var live cowMap[int, int]
	model, random := map[int]int{}, rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		live.freeze()
		frozen, frozenModel := live, maps.Clone(model)
		for range 1 << (round % 14) {
			if key := round*100 + random.IntN(5000); random.IntN(3) == 0 {
				live.delete(key)
				delete(model, key)
			} else {
				model[key] = 1 + random.IntN(3)
				live.set(key, model[key])
			}
		}
		for key, value := range live.all() {
			if value == 3 && round%5 == 0 {
				live.delete(key)
				delete(model, key)
			}
		}
		require.Equal(t, model, maps.Collect(live.all()))
		require.Len(t, model, live.size)
		require.Equal(t, frozenModel, maps.Collect(frozen.all()))
		var changed []int
		for key := range 10000 {
			require.Equal(t, model[key], live.get(key))
			if model[key] != frozenModel[key] {
				changed = append(changed, key)
			}
		}
		require.Equal(t, changed, slices.Sorted(changedKeys(&frozen, &live)))
	}
}
