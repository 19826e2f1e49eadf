package cow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// shape lists every node's used slots.
func (n *node[K, V]) shape() []slots {
	if n == nil {
		return nil
	}
	list := []slots{n.entrySlots, n.childSlots}
	for _, child := range n.children {
		list = append(list, child.shape()...)
	}
	return list
}

func TestItActsAsAMapAndWritesDoNotChangeCopies(t *testing.T) {
	var live Map[int, int]
	model, random := map[int]int{}, rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		kept, keptModel := live, maps.Clone(model)
		for range 1 << (round % 14) {
			key := round*100 + random.IntN(5000)
			if random.IntN(3) <= round%3 {
				live.Delete(Epoch(round), key)
				delete(model, key)
			} else {
				model[key] = 1 + random.IntN(3)
				live.Put(Epoch(round), key, model[key])
			}
		}
		require.Equal(t, model, maps.Collect(live.All()))
		require.Len(t, model, live.Len())
		require.Equal(t, keptModel, maps.Collect(kept.All()))
		var want []int
		var fresh Map[int, int]
		for key := range 10000 {
			require.Equal(t, model[key], live.Get(key))
			if model[key] != keptModel[key] {
				want = append(want, key)
			}
			if model[key] != 0 {
				fresh.Put(0, key, model[key])
			}
		}
		require.Equal(t, want, slices.Sorted(slices.Values(Changed(kept, live))))
		require.Equal(t, fresh.root.shape(), live.root.shape(), "the shape depends on the history")
	}
}

func TestKeysThatShareAWholeHashAreKeptApart(t *testing.T) {
	var n node[int, int]
	deep := func(key int) path[int] { return pathTo(key, levelsPerHash) }
	for key := range 1000 {
		require.True(t, n.put(deep(key), -key))
	}
	for key := range 1000 {
		require.Equal(t, -key, n.find(deep(key)).value)
	}
}

func TestAWriteAndItsDifferenceCostTheSameAtAnySize(t *testing.T) {
	var m Map[int, int]
	for key := range 200_000 {
		m.Put(0, key, 0)
	}
	var epoch Epoch
	require.Less(t, testing.AllocsPerRun(100, func() {
		old := m
		epoch++
		m.Put(epoch, int(epoch), 1)
		require.Len(t, Changed(old, m), 1)
	}), 30.0)
}
