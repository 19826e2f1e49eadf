package routing

import (
	"iter"
	"strings"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// idsPerBlock bounds what a change to a placementSet copies.
const idsPerBlock = 1024

// placementSet is the placements that one group is part of. Where topics are scattered over the
// groups, there is an id for every queue, and a cow.Set of them would be a third of the tables' memory.
//
// Ids are given out in order, so they are packed into blocks. A block is a string with one rune for
// each id, which takes two bytes at most, is immutable, and has no pointers for the collector to follow.
type placementSet struct {
	blocks cow.Map[placementID, string] // The key is an id divided by idsPerBlock.
}

func (id placementID) split() (block placementID, inBlock string) {
	return id / idsPerBlock, string(rune(id % idsPerBlock))
}

// add must not be given an id that the set has.
func (s *placementSet) add(epoch cow.Epoch, id placementID) {
	block, inBlock := id.split()
	s.blocks.Put(epoch, block, s.blocks.Get(block)+inBlock)
}

func (s *placementSet) remove(epoch cow.Epoch, id placementID) {
	block, inBlock := id.split()
	if rest := strings.Replace(s.blocks.Get(block), inBlock, "", 1); rest != "" {
		s.blocks.Put(epoch, block, rest)
	} else {
		s.blocks.Delete(epoch, block)
	}
}

func (s *placementSet) isEmpty() bool { return s.blocks.Len() == 0 }

func (s *placementSet) all() iter.Seq[placementID] {
	return func(yield func(placementID) bool) {
		for block, ids := range s.blocks.All() {
			for _, inBlock := range ids {
				if !yield(block*idsPerBlock + placementID(inBlock)) {
					return
				}
			}
		}
	}
}
