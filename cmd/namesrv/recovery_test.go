package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// saveFolder returns the way to put a stopped member's folder back as it is now.
func (m *member) saveFolder() (putBack func()) {
	t := m.set.t
	saved := t.TempDir()
	require.NoError(t, os.CopyFS(saved, os.DirFS(m.dir)))
	return func() {
		require.NoError(t, os.RemoveAll(m.dir))
		require.NoError(t, os.CopyFS(m.dir, os.DirFS(saved)))
	}
}

func TestALostControllerStandsDownWhenItMeetsItsSuccessor(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	c.addPair()
	i, _ := c.leading(isWhole)
	c.kill()
	survivor := c.members[i]
	report, err := survivor.offline(append([]string{"controller", "detach"}, survivor.flags...)...)
	require.NoError(t, err, report)
	survivor.start()
	requireStoodDown := func() {
		for _, m := range c.without(survivor) {
			m.start()
		}
		for _, node := range slices.Delete(slices.Clone(c.nodes), i, i+1) {
			c.await("the standing down", func() bool {
				status, err := node.GetControllerStatus(t.Context())
				require.False(t, err == nil && status.IsLeader)
				return err == nil && strings.Contains(status.Raft.Problem, "has been replaced by that of "+c.addrs[i])
			})
		}
	}
	requireStoodDown()
	for _, m := range c.members {
		m.stop()
	}
	requireStoodDown() // It lasts while the successor is down.

	survivor.start()
	for _, m := range c.without(survivor) {
		m.replace()
	}
	c.leading(func(s *messages.ControllerStatus) bool { return isWhole(s) && s.Raft.Voters == 3 })
}

func TestALostKVGroupStandsDownWhenItMeetsItsSuccessor(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	survivor := s.members[0]
	survivor.put("k", "v")
	s.kill()
	report, err := survivor.offline("kv", "detach")
	require.NoError(t, err, report)
	survivor.listed = []*member{survivor}
	survivor.start()
	survivor.put("k", "new")
	for _, m := range s.without(survivor) {
		httpAddress := m.withHTTP()
		m.start()
		s.awaitProblem(m, "its group has been replaced")
		require.False(t, isReady(t, httpAddress))
	}
	refusal := s.members[1].PutKV(t.Context(), "n", "k", "old")
	require.ErrorContains(t, refusal, "was not made: this server has stood down")

	survivor.kill()
	survivor.listed = nil
	for _, m := range s.without(survivor) { // As their status says.
		m.kill()
		require.NoError(t, os.RemoveAll(filepath.Join(m.dir, "kv.raft")))
	}
	s.start().awaitKV(map[string]string{"k": "new"})
}

func TestAFrozenLeaderThatWakesNamesNoDeposedMaster(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	killMaster := c.addPair()
	i, _ := c.leading(isWhole)
	var readers []*client.Client
	for range 20 {
		reader := connect(t, c.addrs[i], client.Config{})
		_, err := reader.GetSyncState(t.Context(), "g")
		require.NoError(t, err)
		readers = append(readers, reader)
	}
	c.members[i].signal(syscall.SIGSTOP)
	c.nodes = slices.Delete(c.nodes, i, i+1)
	killMaster()
	c.awaitMaster(2, 2)

	var reading sync.WaitGroup
	outcomes := make([]error, len(readers))
	for j, reader := range readers {
		requests := []messages.Request{&messages.GetSyncState{Group: "g"}, &messages.ElectMaster{Group: "g", ID: 2}}
		reading.Go(func() { _, outcomes[j] = reader.Ask(t.Context(), requests[j%2]) })
	}
	c.ask(&messages.GetSyncState{Group: "g"}) // Meanwhile the questions reach the frozen leader's sockets.
	c.members[i].signal(syscall.SIGCONT)
	reading.Wait()
	for _, err := range outcomes {
		isRefused := errors.Is(err, messages.ErrNotLeader) || errors.Is(err, messages.ErrFailed)
		require.True(t, isRefused, "%v", err)
	}
}

// For a second it still takes itself for the leader, as one does that has just woken.
func TestALeaderThatNoOtherNodeConfirmsAnswersNothingFromItsState(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	c.addPair()
	for _, request := range []messages.Request{
		&messages.GetSyncState{Group: "g"}, &messages.ElectMaster{Group: "g", ID: 2},
	} {
		i, _ := c.leading(isWhole)
		for _, m := range c.without(c.members[i]) {
			m.signal(syscall.SIGSTOP)
			var status syscall.WaitStatus
			_, err := syscall.Wait4(m.cmd.Process.Pid, &status, syscall.WUNTRACED, nil) // The signal takes a moment.
			require.NoError(t, err)
		}
		_, err := c.nodes[i].Ask(t.Context(), request)
		require.ErrorIs(t, err, messages.ErrNotLeader)
		for _, m := range c.without(c.members[i]) {
			m.signal(syscall.SIGCONT)
		}
	}
}

func TestAMemberNoticesThatTheGroupHasLostWhatItApplied(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	untouched, restored, behind := s.members[0], s.members[1], s.members[2]
	restored.kill()
	putBack := restored.saveFolder()
	restored.start()
	s.awaitWhole()
	behind.kill()
	s.awaitWrites()
	for i := range 20 {
		untouched.put("lost", fmt.Sprint(i))
	}

	untouched.isolate(true)
	restored.kill()
	putBack()
	restored.start()
	behind.start()
	for range 2 { // The two must reach a higher term than the untouched member's.
		s.await("a write", func() bool { return behind.PutKV(t.Context(), "n", "k", "v") == nil })
		leader := map[bool]*member{true: behind, false: restored}[behind.raft().Role == messages.RaftLeader]
		leader.stop()
		leader.start()
	}
	untouched.isolate(false)
	s.awaitProblem(untouched, "the group has lost changes that this server has")
	require.ErrorContains(t, untouched.PutKV(t.Context(), "n", "new", "v"), "the change was not made")
	untouched.stop()
	untouched.start()
	require.True(t, untouched.raft().StoodDown)
	require.Equal(t, map[string]string{"lost": "19"}, untouched.kv())

	untouched.replace()
	s.awaitWhole().awaitKV(map[string]string{"k": "v"})
}

func TestKeysThatTheGroupHasDeletedStayDeleted(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"as it is", "detached", "emptied"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSet(t, 3, "--replicateKv").start()
			away, other := s.members[0], s.members[1]
			away.put("deleted", "v")
			away.put("changed", "old")
			s.awaitKV(map[string]string{"deleted": "v", "changed": "old"})
			away.stop()
			switch how {
			case "detached":
				report, err := away.offline("kv", "detach")
				require.NoError(t, err, report)
			case "emptied": // It then copies a peer's KV.
				require.NoError(t, os.RemoveAll(away.dir))
			}
			away.flags = []string{"--replicateKv=false"}
			away.start()
			s.await("its KV", func() bool { return len(away.kv()) == 2 })
			away.put("own", "v")
			away.put("deleted", "changed while away")
			s.await("the deletion", func() bool { return other.DeleteKV(t.Context(), "n", "deleted") == nil })
			other.put("changed", "new")

			away.stop()
			away.flags = nil
			away.start()
			s.awaitWhole().awaitKV(map[string]string{"own": "v", "changed": "new"})
			require.Regexp(t, `another value in the group, or none.*"deleted"`, away.log())
			require.Regexp(t, `has replaced keys of this server.*"keys": 2.*kv.snapshot.before-`, away.log())
		})
	}
}

// mqadmin writes to every listed server, so one without replicateKv gets the group's new keys too.
func TestAKeyThatWasWrittenToBothSidesStaysDeletedUnlessThatWasBeforeTheServerLeft(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	away, other := s.members[0], s.members[1]
	deleteInGroup := func(key string) {
		s.await("the deletion", func() bool { return other.DeleteKV(t.Context(), "n", key) == nil })
	}
	other.put("made again", "old")
	deleteInGroup("made again")
	other.put("kept", "v")
	s.awaitKV(map[string]string{"kept": "v"})
	away.stop()
	away.flags = []string{"--replicateKv=false"}
	away.start()
	away.put("made again", "new")
	away.put("on both", "v")
	other.put("on both", "v")
	deleteInGroup("on both")

	away.stop()
	away.flags = nil
	away.start()
	s.awaitWhole().awaitKV(map[string]string{"kept": "v", "made again": "new"})
	require.Regexp(t, `another value in the group, or none.*"on both"`, away.log())
}

func TestASurvivorThatWasBehindBringsNothingBack(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	behind, latest, lost := s.members[0], s.members[1], s.members[2]
	for round := range 3 { // Chance decides who forms the group and who catches up first.
		latest.put("deleted", "v")
		latest.put("changed", "old")
		s.awaitKV(map[string]string{"deleted": "v", "changed": "old"})
		behind.stop()
		s.await("the deletion", func() bool { return latest.DeleteKV(t.Context(), "n", "deleted") == nil })
		latest.put("changed", fmt.Sprint(round))
		s.kill()
		for _, survivor := range s.without(lost) {
			report, err := survivor.offline("kv", "detach")
			require.NoError(t, err, report)
		}
		behind.start()
		lost.replace() // It copies the old KV, since it finds no other.
		latest.start()
		s.awaitWhole().awaitKV(map[string]string{"changed": fmt.Sprint(round)})
	}
}

func TestAGroupGoesOnWhenAServerThatWasDetachedByMistakeIsEmptied(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	c.addPair()
	mistaken := c.members[0]
	mistaken.stop()
	report, err := mistaken.offline(append([]string{"controller", "detach"}, mistaken.flags...)...)
	require.NoError(t, err, report)
	mistaken.start()
	c.await("the standing down", func() bool {
		status, err := c.nodes[1].GetControllerStatus(t.Context())
		return err == nil && strings.Contains(status.Raft.Problem, "to keep this group")
	})
	mistaken.replace()
	_, status := c.leading(func(s *messages.ControllerStatus) bool { return isWhole(s) && s.Raft.Voters == 3 })
	require.Len(t, status.Groups, 1)
}

func TestWhatAKillLeavesOfASnapshotIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSet(t, 1, "--replicateKv")
	m := s.members[0]
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/member-1")))
	snapshots := filepath.Join(m.dir, "kv.raft", "snapshots")
	whole, err := os.ReadDir(snapshots)
	require.NoError(t, err)
	for _, name := range []string{"2-999-1.tmp", "2-7-1"} { // One was being written, and one removed.
		require.NoError(t, os.Mkdir(filepath.Join(snapshots, name), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(snapshots, name, "state.bin"), []byte("part"), 0o600))
	}
	s.start()
	left, err := os.ReadDir(snapshots)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(whole), fmt.Sprint(left))
}
