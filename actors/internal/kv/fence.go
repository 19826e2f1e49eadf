package kv

import (
	"maps"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// A fence forgets all its keys once it has more than this.
const maxFencedKeys = 1 << 14

// fence keeps a write that arrives late, as from a server that was frozen, from undoing a newer one.
//
// Batches have rising positions, which with replicateKv are their indexes in the log. A caller first asks for
// a token, which is the position of the batch that has its question. It then sends that with each copy of its
// write. So a write that begins after another has ended has a higher token, and a key never goes to a lower one.
// A write that comes without a token counts as having that of its own batch.
type fence struct {
	// Floor is the lowest token that can still be judged. It is zero while the fence is not in use.
	Floor uint64 `msgpack:"floor"`
	// Latest has, by the hash of each key that has been written since then, the token of its latest write.
	Latest map[uint64]uint64 `msgpack:"latest"`
}

// verdict is what a fence makes of a write.
type verdict int

const (
	passed verdict = iota
	// overtaken is for a write that has been made already, or whose key has had a newer one. It counts as done,
	// since that is what its caller would see if it had come just before the other.
	overtaken
	// expired is for a write whose caller must repeat it with a new token.
	expired
)

func newFence(position uint64) fence { return fence{Floor: position, Latest: map[uint64]uint64{}} }

func (f fence) isInUse() bool { return f.Floor > 0 }

func (f fence) clone() fence { return fence{Floor: f.Floor, Latest: maps.Clone(f.Latest)} }

// judge also records a write that passes, even if it makes no difference to the value.
func (f *fence) judge(w Write, position uint64) verdict {
	key := persistence.HashOfKey(w.Namespace, w.Key)
	switch {
	case !f.isInUse():
	case w.Token == 0:
		f.Latest[key] = position
	case w.Token < f.Floor || w.Token >= position:
		return expired
	case w.Token <= f.Latest[key]:
		return overtaken
	default:
		f.Latest[key] = w.Token
	}
	return passed
}

// endBatch bounds the fence's memory. That costs each write which is under way one more request.
func (f *fence) endBatch(position uint64) {
	if len(f.Latest) > maxFencedKeys {
		*f = newFence(position)
	}
}

// offerToken returns the refusal that gives a caller a token. That names its issuer, which is a group or one run
// of a server without replicateKv, since a position means nothing elsewhere.
func offerToken(issuer string, position uint64) *messages.Error {
	return messages.ErrNeedsToken.With(issuer + "/" + strconv.FormatUint(position, 10))
}

// readToken returns zero unless the token is from that issuer.
func readToken(issuer, token string) uint64 {
	digits, isOurs := strings.CutPrefix(token, issuer+"/")
	position, err := strconv.ParseUint(digits, 10, 64)
	if !isOurs || err != nil {
		return 0
	}
	return position
}

// ownFence is the fence of a server without replicateKv. It is not stored, since no request outlasts the process.
type ownFence struct {
	fence
	issuer   string
	position uint64 // It is that of the current batch.
}

// admit reports whether a write is to be made. It refuses one that needs a token.
func (f *ownFence) admit(w *pendingWrite) bool {
	w.Token = readToken(f.issuer, w.givenToken)
	result := expired
	if !w.lacksToken() {
		result = f.judge(w.Write, f.position)
	}
	if result == expired {
		w.refusal = offerToken(f.issuer, f.position)
	}
	return result == passed
}

// advance ends a batch. One that was not stored must not overtake other writes, so the fence forgets it.
func (f *ownFence) advance(isStored bool) {
	if !isStored {
		f.fence = newFence(f.position)
	}
	f.endBatch(f.position)
	f.position++
}
