package cow

import (
	"fmt"
	"math/rand/v2"
	"testing"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
	"github.com/tidwall/btree"
)

// candidate is a map to measure. Its put changes some keys and then takes a copy, as publishing does.
type candidate struct {
	name string
	get  func(key string)
	put  func(keys []string)
}

func candidates() []candidate {
	var ours Map[string, *int]
	var epoch Epoch
	tree, radix := &btree.Map[string, *int]{}, iradix.New[*int]()
	return []candidate{
		{"ours", func(key string) { ours.Get(key) }, func(keys []string) {
			for _, key := range keys {
				ours.Put(epoch, key, nil)
			}
			epoch++
		}},
		{"btree", func(key string) { tree.Get(key) }, func(keys []string) {
			for _, key := range keys {
				tree.Set(key, nil)
			}
			tree = tree.Copy()
		}},
		{"radix", func(key string) { radix.Get([]byte(key)) }, func(keys []string) {
			batch := radix.Txn()
			for _, key := range keys {
				batch.Insert([]byte(key), nil)
			}
			radix = batch.Commit()
		}},
	}
}

func BenchmarkMaps(b *testing.B) {
	for _, size := range []int{10_000, 1_000_000} {
		var keys []string
		for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(size) {
			keys = append(keys, fmt.Sprintf("bench-topic-%06d", n))
		}
		for _, c := range candidates() {
			c.put(keys)
			b.Run(fmt.Sprintf("size=%d/read/%s", size, c.name), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					c.get(keys[i%size])
				}
			})
			for _, count := range []int{1, 500} {
				b.Run(fmt.Sprintf("size=%d/publish%d/%s", size, count, c.name), func(b *testing.B) {
					for i := 0; b.Loop(); i += count {
						c.put(keys[i%size:][:count])
					}
				})
			}
		}
	}
}
