package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

var kills = flag.Int("kills", 6, "how many servers the tests of replicateKv kill under load")

// kv returns the namespace n.
func (m *member) kv() map[string]string {
	values, err := m.ListKV(m.set.t.Context(), "n")
	if !errors.Is(err, messages.ErrNotFound) {
		require.NoError(m.set.t, err)
	}
	return values
}

func (m *member) put(key, value string) {
	m.set.t.Helper()
	require.NoError(m.set.t, m.PutKV(m.set.t.Context(), "n", key, value))
}

func (m *member) offline(args ...string) (string, error) {
	return command(append(args, "--kvConfigPath", filepath.Join(m.dir, "kvConfig.json"))...)
}

func (s *set) awaitKV(want map[string]string) {
	s.t.Helper()
	s.awaitEach(fmt.Sprint("KV ", want), func(m *member) bool { return fmt.Sprint(m.kv()) == fmt.Sprint(want) })
}

func TestReplacingEveryDiskInTurnLosesNothing(t *testing.T) {
	t.Parallel()
	s, want := newSet(t, 3, "--replicateKv").start(), map[string]string{}
	for _, m := range slices.Concat(s.members, s.members) {
		key := fmt.Sprint(len(want))
		m.put(key, "v")
		want[key] = "v"
		m.replace()
		s.awaitWhole().awaitKV(want)
	}
	status, err := s.members[0].GetStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, 3, status.KV.Voters)
}

func TestANewMemberIsNotReadyBeforeItHasItsVote(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	m, httpAddress := s.members[0], reusableAddress(t)
	s.flags = append(s.flags, "--httpAddress", httpAddress)
	for _, other := range s.members[1:] {
		other.cables[m].isCut.Store(true)
	}
	m.replace()
	require.False(t, isReady(t, httpAddress))
	m.isolate(false)
	s.await("readiness", func() bool { return isReady(t, httpAddress) })

	s.kill()
	m.start()
	require.True(t, isReady(t, httpAddress), "without a majority")
}

func TestWithoutAMajorityWritesFailAndReadsGoOnUntilANewGroupIsMade(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	survivor := s.members[0]
	survivor.put("k", "v")
	s.kill()
	survivor.start()
	require.Equal(t, map[string]string{"k": "v"}, survivor.kv())
	require.ErrorContains(t, survivor.PutKV(t.Context(), "n", "refused", "v"),
		"the change was not made: there is no leader")

	s.members[1].replace()
	s.members[2].replace()
	require.ErrorContains(t, s.members[1].PutKV(t.Context(), "n", "refused", "v"), "takes a majority")
	survivor.kill()
	report, err := survivor.offline("kv", "detach")
	require.NoError(t, err, report)
	survivor.start()
	s.awaitWhole().members[1].put("l", "w")
	s.awaitKV(map[string]string{"k": "v", "l": "w"})
}

func TestALeaderThatIsCutOffSaysThatTheOutcomeIsUnknown(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	leader := s.leader()
	leader.isolate(true)
	// If it has stepped down first, it knows better.
	refusal := leader.PutKV(t.Context(), "n", "k", "v").Error()
	require.Regexp(t, "the outcome is unknown|was not made: there is no leader", refusal)
	require.Empty(t, leader.kv())
	if strings.Contains(refusal, "unknown") {
		isOnRecord := func() bool { return strings.Contains(leader.log(), `"key": "k", "outcome": "unconfirmed`) }
		require.Eventually(t, isOnRecord, time.Minute, time.Millisecond)
	}
}

func TestTurningReplicationOnMergesAndTurningItOffKeeps(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3).start()
	for i, m := range s.members {
		m.put("shared", fmt.Sprint(i))
		m.put(fmt.Sprint("own", i), "v")
	}
	s.flags = []string{"--replicateKv"}
	for _, m := range s.members {
		m.kill()
		m.start()
	}
	s.awaitWhole().members[0].put("later", "v")
	want := map[string]string{
		"own0": "v", "own1": "v", "own2": "v", "later": "v", "shared": s.members[0].kv()["shared"],
	}
	s.awaitKV(want)
	for i, m := range s.members {
		require.Equal(t, want["shared"] != fmt.Sprint(i),
			strings.Contains(m.log(), "a key has another value in the group"))
		kept, err := filepath.Glob(filepath.Join(m.dir, "kv.snapshot.before-*"))
		require.NoError(t, err)
		require.Len(t, kept, 1)
	}

	backup := filepath.Join(t.TempDir(), "backup.json")
	report, err := s.members[0].offline("kv", "export", backup)
	require.NoError(t, err, report)
	s.kill()
	report, err = s.members[0].offline("kv", "import", "--replace", backup)
	require.Error(t, err)
	require.Contains(t, report, "import into the running group with -n")
	s.flags = nil
	s.start().awaitKV(want)
}

func TestAMemberThatWasDownCatchesUpFromASnapshot(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	leader := s.leader()
	late := s.members[(slices.Index(s.members, leader)+1)%3]
	late.put("deleted", "v")
	late.kill()
	require.NoError(t, leader.DeleteKV(t.Context(), "n", "deleted"))
	for i := range 500 { // More than the log keeps.
		leader.put("k", fmt.Sprint(i))
	}
	s.await("a snapshot", func() bool {
		found, _ := filepath.Glob(filepath.Join(leader.dir, "kv.raft/snapshots/*[0-9]"))
		return len(found) > 0
	})
	late.start()
	s.awaitWhole()
	require.Equal(t, map[string]string{"k": "499"}, late.kv())
	s.kill()
	s.start().members[0].put("l", "v")
	s.awaitKV(map[string]string{"k": "499", "l": "v"})
}

func TestTheGroupFollowsTheList(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 4, "--replicateKv")
	all := s.members
	for i, listed := range [][]*member{all[:3], all, all[1:]} {
		s.members = listed
		for _, m := range listed {
			m.kill()
			m.start()
		}
		if !slices.Contains(listed, all[0]) {
			all[0].kill()
		}
		s.awaitWhole().members[0].put(fmt.Sprint(i), "v")
		status, err := s.leader().GetStatus(t.Context())
		require.NoError(t, err)
		require.Equal(t, len(listed), status.KV.Voters)
	}
	s.awaitKV(map[string]string{"0": "v", "1": "v", "2": "v"})
}

// Every later release must open testdata/member-1 as it is. Never rewrite it.
func TestAMembersFolderOfFormat1Opens(t *testing.T) {
	t.Parallel()
	s := newSet(t, 1, "--replicateKv")
	m := s.members[0]
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/member-1")))
	s.start()
	m.put("new", "v") // What is served now has come from Raft's snapshot and log.
	require.Equal(t, map[string]string{"own": "v", "k": "299", "logged": "v", "new": "v"}, m.kv())
	require.NotContains(t, m.log(), "formed a group")
}

// Every later release must read testdata/member-1-left as it is. Never rewrite it.
func TestAFolderThatHasLeftItsGroupKnowsWhichKeysAreItsOwn(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/member-1-left")))
	store, err := persistence.Open(filepath.Join(dir, "kvConfig.json"))
	require.NoError(t, err)
	defer store.Close()
	kv, _, err := store.LoadKV()
	require.NoError(t, err)
	require.Equal(t, persistence.KV{"n": {"copied": "v", "own": "v"}}, kv)
	membership := store.Membership()
	require.Equal(t, persistence.KV{"n": {"own": "v"}}, kv.Without(membership.GroupKeys))
	require.Equal(t, "6AUYZIGAPXU7", membership.Group)
	require.EqualValues(t, 6, membership.LeftAt)
	require.True(t, membership.IsDetached)
}

// history is what writers saw. Each write has a value of its own.
type history struct {
	clock        atomic.Int64
	acknowledged atomic.Int64
	byWriter     [][]porcupine.Operation
	kept         [][]string // Keys that were acknowledged, and never written again.
}

type registerOp struct {
	key, value   string
	isRead       bool
	writer, turn int // A read follows this write.
}

type register struct {
	value  string
	passed [3]int // The latest turn of each writer.
}

var surelyFailed = regexp.MustCompile("was not made|connection refused")

// write has one writer alternate between keys of its own and a few that all share.
// Reads are local, so one may take effect at any time after the write that it follows.
func (h *history) write(ctx context.Context, writer int, addr string) {
	// A client repeats a request if a connection that has worked breaks. So each gets one.
	ask := func(request messages.Request) (messages.Reply, error) {
		c, _ := client.New(addr, client.Config{Timeout: longestWait})
		defer c.Close()
		return c.Ask(ctx, request)
	}
	for i := 1; ctx.Err() == nil; i++ {
		own := fmt.Sprint(writer, "-", i)
		if _, err := ask(&messages.PutKV{Namespace: "n", Key: own, Value: "v"}); err == nil {
			h.kept[writer] = append(h.kept[writer], own)
		}
		key := fmt.Sprint(h.acknowledged.Load() / 20) // Short histories are quick to check.
		put := porcupine.Operation{
			ClientId: writer, Input: registerOp{key, own, false, writer, i}, Call: h.clock.Add(1),
			Return: math.MaxInt64,
		}
		_, err := ask(&messages.PutKV{Namespace: "shared", Key: key, Value: own})
		if err == nil {
			put.Return = h.clock.Add(1)
			h.acknowledged.Add(1)
			reply, err := ask(&messages.GetKV{Namespace: "shared", Key: key})
			if value, _ := reply.(*messages.Value); err == nil || errors.Is(err, messages.ErrNotFound) {
				read := registerOp{key, cmp.Or(value, &messages.Value{}).Value, true, writer, i}
				h.byWriter[writer] = append(h.byWriter[writer], porcupine.Operation{
					ClientId: writer, Input: read, Call: put.Call, Return: h.clock.Add(1),
				})
			}
		} else {
			time.Sleep(20 * time.Millisecond) // Its server may be down.
		}
		if err == nil || !surelyFailed.MatchString(err.Error()) {
			h.byWriter[writer] = append(h.byWriter[writer], put)
		}
	}
}

var registers = porcupine.Model{
	Partition: func(all []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range all {
			byKey[op.Input.(registerOp).key] = append(byKey[op.Input.(registerOp).key], op)
		}
		for _, part := range byKey {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return register{} },
	Step: func(state, input, _ any) (bool, any) {
		r, op := state.(register), input.(registerOp)
		if op.isRead {
			return op.value == r.value && r.passed[op.writer] >= op.turn, r
		}
		r.value, r.passed[op.writer] = op.value, max(r.passed[op.writer], op.turn)
		return true, r
	},
}

func TestKVIsLinearizableAndKeptUnderKillsAndPartitions(t *testing.T) {
	takesLong(t)
	s, random := newSet(t, 3, "--replicateKv").start(), rand.New(rand.NewPCG(13, 1))
	h := &history{byWriter: make([][]porcupine.Operation, 3), kept: make([][]string, 3)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writers sync.WaitGroup
	for i, m := range s.members {
		writers.Go(func() { h.write(ctx, i, m.addr) })
	}
	awaitWrites := func() {
		goal := h.acknowledged.Load() + 10
		s.await("more writes", func() bool { return h.acknowledged.Load() >= goal })
	}
	for round := range *kills {
		leader := s.leader()
		if round%3 == 0 {
			leader.isolate(true)
			awaitWrites()
			leader.isolate(false)
		}
		victim := []*member{s.leader(), s.members[random.IntN(3)]}[random.IntN(4)/3]
		victim.kill()
		if round%2 == 0 {
			awaitWrites()
		}
		if round%5 == 4 {
			victim.replace()
		} else {
			victim.start()
		}
		s.awaitWhole()
		awaitWrites()
	}
	stop()
	writers.Wait()

	s.kill()
	for _, m := range s.start().members {
		m.put("last", "v")
		values := m.kv()
		for _, key := range slices.Concat(h.kept...) {
			require.Contains(t, values, key, "an acknowledged write")
		}
	}
	all := slices.Concat(h.byWriter...)
	final, err := s.members[2].ListKV(t.Context(), "shared")
	require.NoError(t, err)
	for key, value := range final {
		all = append(all, porcupine.Operation{
			Input: registerOp{key: key, value: value, isRead: true}, Call: h.clock.Add(1), Return: h.clock.Add(1),
		})
	}
	t.Log(*kills, "kills,", len(slices.Concat(h.kept...)), "keys kept,", len(all), "operations checked")
	for _, ofKey := range registers.Partition(all) {
		require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(registers, ofKey, longestWait), "%+v", ofKey)
	}
}
