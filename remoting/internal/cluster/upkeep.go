package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

const (
	// The log is compacted when it has this many entries, or more bytes than this and than a snapshot.
	maxLogEntries, minLogBytes = 384, 8 << 20
	// At most this many entries stay then, so that a member which is a little behind needs no snapshot.
	maxTrailingEntries = 128
	// A leader resigns only when the reason has lasted this long. A member that is starting reaches nobody.
	resignationDelay = 2 * time.Second
	jobRetryPause    = 250 * time.Millisecond
)

// jobKind is a kind of slow work, of which one runs at a time. Its text is for the log.
type jobKind string

const (
	changeMembers  jobKind = "change the group's members"
	compactLog     jobKind = "compact Raft's log"
	findLog        jobKind = "look for Raft's log"
	storeStandDown jobKind = "store that this server has stood down"
)

// jobDone has the actor call then.
type jobDone struct {
	kit.Internal
	err  error
	then func(error)
}

// upkeep is the actor's state for keeping the members and the log in order.
type upkeep struct {
	notBefore       map[jobKind]time.Time
	wanted          move
	wantedSince     time.Time
	compactedUpTo   uint64
	storedStandDown standDown
	// isLogDeleted says that Raft writes to a file which has no name any more, and will be gone at a restart.
	isLogDeleted bool
}

// runJob runs work away from the actor, and then has the actor call then with its result.
func (a *groupActor) runJob(work func() error, then func(error)) {
	m, done := a.member, &jobDone{err: kit.PanicReply()}
	done.then = func(err error) {
		if a.member == m { // The group may have been closed and opened meanwhile.
			then(err)
		}
	}
	m.jobs.Add(1)
	a.self.Go(func(context.Context) {
		defer m.jobs.Done()
		done.err = work()
	}, done)
}

// runAlone is runJob for work that is due until it has succeeded. It does nothing while the last
// job of the kind is running or has just failed.
func (a *groupActor) runAlone(kind jobKind, work func() error, succeeded func()) {
	const untilDone = 1000 * time.Hour
	if time.Now().Before(a.notBefore[kind]) {
		return
	}
	a.notBefore[kind] = time.Now().Add(untilDone)
	a.runJob(work, func(err error) {
		if err != nil {
			a.notBefore[kind] = time.Now().Add(jobRetryPause)
			a.journal.failed(kind, err)
			return
		}
		delete(a.notBefore, kind)
		succeeded()
	})
}

func (a *groupActor) keepUp(s survey, now time.Time) {
	if next := s.nextMove(); next != a.wanted {
		a.wanted, a.wantedSince = next, now
	}
	isResignation := a.wanted.action == leave || a.wanted.action == handOver
	if a.wanted != (move{}) && (!isResignation || now.Sub(a.wantedSince) > resignationDelay) {
		a.makeMove(s, a.wanted)
	}
	if m, next := a.member, a.standDown; next != a.storedStandDown {
		a.runAlone(storeStandDown, func() error { return m.store.setStandDown(next) },
			func() { a.storedStandDown = next })
	}
	a.compactIfDue()
	a.lookForLog()
}

func (a *groupActor) lookForLog() {
	const interval = 2 * time.Second
	path, isDeleted := a.logPath, false
	a.runAlone(findLog, func() error {
		_, err := os.Stat(path)
		isDeleted = errors.Is(err, fs.ErrNotExist)
		return nil
	}, func() { a.isLogDeleted, a.notBefore[findLog] = isDeleted, time.Now().Add(interval) })
}

func (a *groupActor) makeMove(s survey, next move) {
	m, adopted := a.member, a.adopted
	id, addr := raft.ServerID(next.subject), raft.ServerAddress(next.subject)
	var work func() error
	switch next.action {
	case form:
		source, replaced := s.latestDetached()
		adopted = newGroupID(replaced, source, time.Now())
		work = func() error { return m.form(adopted, s) }
	case adopt:
		adopted = next.subject
		work = func() error { return m.adopt(adopted) }
	case addLearner:
		work = func() error { return m.raft.AddNonvoter(id, addr, 0, callTimeout).Error() }
	case promote:
		work = func() error { return m.raft.AddVoter(id, addr, 0, callTimeout).Error() }
	case remove, leave:
		work = func() error { return m.raft.RemoveServer(id, 0, callTimeout).Error() }
	case handOver:
		work = func() error { return m.raft.LeadershipTransferToServer(id, addr).Error() }
	}
	a.runAlone(changeMembers, work, func() {
		a.log.Info(string(next.action), zap.String("id", cmp.Or(next.subject, adopted)))
		if adopted != a.adopted {
			a.adopted = adopted
			a.disconnect() // The logs of two groups must never be mixed.
		}
	})
}

func (m *member) adopt(group string) error {
	if m.raft.LastIndex() > 0 {
		return errors.New("this server has just become a member of another group")
	}
	return m.disk.Set([]byte(groupKey), []byte(group))
}

func (m *member) form(group string, s survey) error {
	if err := m.adopt(group); err != nil {
		return err
	}
	founders := []raft.Server{voter(s.self)}
	for _, other := range s.candidates() {
		founders = append(founders, voter(other.answering()))
	}
	return m.raft.BootstrapCluster(raft.Configuration{Servers: founders}).Error()
}

func voter(id string) raft.Server {
	return raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)}
}

// compactIfDue keeps the log within a small multiple of the state. A snapshot costs as much as the
// state, so the log may always grow that large first.
func (a *groupActor) compactIfDue() {
	entries, size, applied := a.store.entries.Load(), a.store.bytes.Load(), a.raft.AppliedIndex()
	budget := max(minLogBytes, a.fsm.snapshotSize.Load())
	if entries <= maxLogEntries && size <= budget || applied <= a.compactedUpTo {
		return
	}
	m, c := a.member, a.raft.ReloadableConfig()
	c.TrailingLogs = uint64(min(maxTrailingEntries, entries*(budget/4)/size))
	_ = m.raft.ReloadConfig(c) // It is valid.
	a.runAlone(compactLog, func() error { return m.raft.Snapshot().Error() }, func() { a.compactedUpTo = applied })
}
