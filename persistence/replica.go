package persistence

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

const (
	raftName = "kv.raft"
	// The 1 is the version of the folder's layout.
	raftLogSuffix = ".1.db"
)

// Membership ties the KV snapshot to the Raft log beside it. It is stored in the
// snapshot, and any save outside the group must [Membership.Leave]: that log no longer leads to
// this KV, and is set aside at the next [Store.Enrol].
type Membership struct {
	// Member is the server's id in the group. It lasts only as long as its log, since
	// a voter that has forgotten its votes must not vote again.
	Member string `msgpack:"member"`
	// Applied is the last entry that the snapshot includes. While it is zero, the
	// snapshot is not the group's KV yet.
	Applied uint64 `msgpack:"applied"`
	// HasOwnKV says that the snapshot has keys which no group may have.
	HasOwnKV bool `msgpack:"hasOwnKv"`

	// Group is the id of the group that the snapshot, or some of it, has come from.
	Group string `msgpack:"group,omitempty"`
	// GroupKeys has the hashes of the keys that have come from there, for as long as they are
	// mixed with the server's own.
	GroupKeys []uint64 `msgpack:"groupKeys,omitempty"`
	// LeftAt is what Applied was when the server last ceased to be a member.
	LeftAt uint64 `msgpack:"leftAt,omitempty"`
	// IsDetached says that an operator has given that group up, so that a new one replaces it.
	IsDetached bool `msgpack:"detached,omitempty"`
}

// Following returns the membership of a snapshot that is a group's KV as of an entry.
func (m Membership) Following(group string, applied uint64) Membership {
	return Membership{Member: m.Member, Applied: applied, Group: cmp.Or(group, m.Group)}
}

// Leave returns the membership of a snapshot that is about to be changed outside the group. kv is
// its content before that.
func (m Membership) Leave(kv KV) Membership {
	next := Membership{Group: m.Group, GroupKeys: m.GroupKeys, IsDetached: m.IsDetached}
	next.LeftAt = max(m.LeftAt, m.Applied)
	if m.Member != "" && !m.HasOwnKV {
		next.GroupKeys = kv.KeyHashes()
	}
	return next
}

// HashOf returns the hash of a key and its value, which is the same on every server and in every release.
func HashOf(namespace, key, value string) uint64 {
	var parts [24]byte
	for i, part := range []string{namespace, key, value} {
		binary.BigEndian.PutUint64(parts[8*i:], xxhash.Sum64String(part))
	}
	return xxhash.Sum64(parts[:])
}

// HashOfKey is like [HashOf], but leaves the value out.
func HashOfKey(namespace, key string) uint64 { return HashOf(namespace, key, "") }

// Count returns the number of keys in all namespaces.
func (kv KV) Count() (keys int) {
	for _, values := range kv {
		keys += len(values)
	}
	return keys
}

// Digest is what a server that has this KV gives as the KVDigest of its status.
func (kv KV) Digest() (sum uint64) {
	for namespace, values := range kv {
		for key, value := range values {
			sum += HashOf(namespace, key, value)
		}
	}
	return sum
}

// KeyHashes returns the [HashOfKey] of each key, in ascending order.
func (kv KV) KeyHashes() (hashes []uint64) {
	for namespace, values := range kv {
		for key := range values {
			hashes = append(hashes, HashOfKey(namespace, key))
		}
	}
	slices.Sort(hashes)
	return hashes
}

// Without returns a copy that lacks the keys of an earlier result of [KV.KeyHashes].
func (kv KV) Without(hashes []uint64) KV {
	rest := KV{}
	for namespace, values := range kv {
		rest[namespace] = maps.Clone(values)
		maps.DeleteFunc(rest[namespace], func(key, _ string) bool {
			_, found := slices.BinarySearch(hashes, HashOfKey(namespace, key))
			return found
		})
	}
	return rest
}

// Membership returns that of the KV last loaded or saved. Outside a group it has no Member.
func (s *Store) Membership() Membership { return s.membership }

// Detach takes the folder out of its group, so that a new group can start from its KV, which it returns.
// It reports false if the folder is in no group.
func (s *Store) Detach() (kv KV, wasInGroup bool, err error) {
	kv, _, err = s.LoadKV()
	if err != nil || s.membership.Member == "" && s.membership.Group == "" {
		return kv, false, err
	}
	next := s.membership.Leave(kv)
	next.IsDetached = true
	return kv, true, s.SaveMemberKV(kv, next)
}

// RaftLog returns the path of a member's log. Its folder is for that member alone.
func (s *Store) RaftLog(member string) string {
	return filepath.Join(s.path(raftName), member+raftLogSuffix)
}

// Enrol makes the server a new member, unless it still has its log. kv is what
// LoadKV returned. It returns the path of the copy that it has kept of that, if any.
func (s *Store) Enrol(kv KV) (kept string, err error) {
	old := s.membership
	if old.Member != "" && exists(s.RaftLog(old.Member)) {
		return "", nil
	}
	next := old
	next.Member, next.Applied, next.LeftAt = rand.Text()[:12], 0, max(old.LeftAt, old.Applied)
	next.HasOwnKV = len(kv) > 0 && (old.Member == "" || old.HasOwnKV)
	if len(kv) > 0 {
		name := kvName + ".before-" + next.Member
		if err := s.replace(name, s.storedKV); err != nil {
			return "", s.unusable(err)
		}
		kept = s.path(name)
	}
	if err := s.renewRaftFolder(next.Member); err != nil {
		return kept, s.unusable(err)
	}
	return kept, s.SaveMemberKV(kv, next)
}

func (s *Store) renewRaftFolder(member string) error {
	folder := s.path(raftName)
	if exists(folder) {
		if err := errors.Join(os.RemoveAll(folder+".old"), os.Rename(folder, folder+".old")); err != nil {
			return err
		}
	}
	if err := atomicfile.MakeDir(s.disk, folder, dirPerm); err != nil {
		return err
	}
	return atomicfile.Replace(s.disk, s.RaftLog(member), nil, s.newFile())
}
