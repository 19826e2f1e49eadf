package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// world runs the surveys of a set on a model of Raft, whose log has only configurations.
type world struct {
	t      *testing.T
	random *rand.Rand
	hosts  map[string]*host // The key is the address.
	list   []string         // It is what the operator wants.
	term   int
	// committed is the latest configuration that a majority has stored.
	committed []raft.Server
	trace     []string
}

// simulatedFolder is what a host keeps through a restart.
type simulatedFolder struct {
	id, adopted string
	term        int
	members     []raft.Server
	logEnd      [2]int // It is the term and the index of the last entry.
}

type host struct {
	simulatedFolder
	addr         string
	list         []string
	isUp, hangs  bool
	wrongNames   map[string]string
	leader       string
	followers    []string
	found        map[string]server
	delayed      []server // These answers are still on a slow link.
	lastSeenAt   map[string]string
	hasBeenReady bool
}

func (w *world) note(words ...any) { w.trace = append(w.trace, fmt.Sprintln(words...)) }

func (w *world) pick(addresses []string) *host {
	return w.hosts[addresses[w.random.IntN(len(addresses))]]
}

func (w *world) all() (hosts []*host) {
	for _, addr := range slices.Sorted(maps.Keys(w.hosts)) {
		hosts = append(hosts, w.hosts[addr])
	}
	return hosts
}

func (w *world) install(addr string, list []string) {
	h := &host{addr: addr, list: list}
	h.id = fmt.Sprint(w.random.IntN(1000), "@", addr, ".", len(w.trace))
	w.hosts[addr] = h
	w.note("empty", h.id)
	h.restart()
}

func (h *host) restart() {
	*h = host{
		simulatedFolder: h.simulatedFolder, addr: h.addr, list: h.list, isUp: true, wrongNames: h.wrongNames,
		found: map[string]server{}, lastSeenAt: map[string]string{},
	}
}

func (h *host) survey() survey {
	s := survey{
		self: h.id, adopted: h.adopted, leader: h.leader, members: h.members, lastSeenAt: h.lastSeenAt, hangs: h.hangs,
		followers: h.followers,
	}
	if h.members != nil {
		s.group = h.adopted
	}
	for _, addr := range h.list {
		other := h.found[addr]
		other.addr = addr
		s.others = append(s.others, other)
	}
	if i := slices.IndexFunc(s.others, func(other server) bool { return other.isSelf }); i >= 0 {
		s.others = slices.Delete(s.others, i, i+1)
	}
	return s
}

func (w *world) resolve(from *host, addr string) *host {
	if wrong, isWrong := from.wrongNames[addr]; isWrong {
		addr = wrong
	}
	if h := w.hosts[addr]; h != nil && h.isUp {
		return h
	}
	return nil
}

// poll asks one address, and takes in the answers that have crossed their links by now.
func (w *world) poll(h *host) {
	report := server{addr: h.list[w.random.IntN(len(h.list))], isTried: true}
	switch other := w.resolve(h, report.addr); {
	case other == h:
		report.isSelf = true
	case other != nil:
		report.isLive, report.status = true, new(other.survey().status())
	default:
		report.status = h.found[report.addr].status
	}
	h.delayed = append(h.delayed, report)
	for len(h.delayed) > 0 && w.random.IntN(3) > 0 {
		report, h.delayed = h.delayed[0], h.delayed[1:]
		h.found[report.addr] = report
		if h.survey().isMember(report.answering()) {
			h.lastSeenAt[report.answering()] = report.addr
		}
	}
}

// call returns the member if a Raft connection to it would be admitted.
func (w *world) call(from *host, id raft.ServerID) *host {
	to := w.resolve(from, from.survey().addrOf(string(id)))
	if string(id) == from.id {
		to = from
	}
	if to == nil || to.id != string(id) || to.adopted != from.adopted || to.hangs || from.hangs {
		return nil
	}
	return to
}

func (w *world) hasMajority(from *host, agrees func(*host) bool) bool {
	votes, voters := 0, from.survey().voters()
	for _, id := range voters {
		if to := w.call(from, raft.ServerID(id)); to != nil && agrees(to) {
			votes++
		}
	}
	return 2*votes > len(voters)
}

func (w *world) stand(h *host, isHandedOver bool) {
	grants := func(voter *host) bool {
		return (voter.leader == "" || isHandedOver) && slices.Compare(voter.logEnd[:], h.logEnd[:]) <= 0
	}
	if h.survey().isVoter(h.id) && w.hasMajority(h, grants) {
		w.term++
		w.note("leader", h.id)
		h.term, h.leader, h.logEnd = w.term, h.id, [2]int{w.term, h.logEnd[1] + 1}
		w.hasMajority(h, func(voter *host) bool {
			voter.term, voter.leader = h.term, h.id
			return true
		})
	}
}

// lead reports whether the leader's log is committed, so that it may change the members.
func (w *world) lead(h *host) bool {
	h.followers = nil
	for _, m := range h.members {
		if to := w.call(h, m.ID); to != nil && to.term <= h.term && w.random.IntN(4) > 0 {
			to.term, to.leader, to.members, to.logEnd = h.term, h.id, h.members, h.logEnd
			h.followers = append(h.followers, to.id)
		}
	}
	isCommitted := w.hasMajority(h, func(to *host) bool { return to.logEnd == h.logEnd && to.term == h.term })
	if isCommitted && h.addr != "test" {
		w.committed = h.members
	}
	hasLease := w.hasMajority(h, func(to *host) bool { return to.term <= h.term })
	if !hasLease || isCommitted && !h.survey().isVoter(h.id) {
		h.leader = ""
	}
	return isCommitted && h.leader != ""
}

func (w *world) carryOut(h *host, next move) {
	s := h.survey()
	isSubject := func(m raft.Server) bool { return string(m.ID) == next.subject }
	members := slices.DeleteFunc(slices.Clone(h.members), isSubject)
	w.note(h.id, next)
	switch next.action {
	case adopt:
		h.adopted = next.subject
		return
	case handOver:
		if heir := w.call(h, raft.ServerID(next.subject)); heir != nil {
			w.stand(heir, true)
		}
		return
	case form:
		require.Nil(w.t, w.committed, "a second group")
		h.adopted, members = "group of "+h.id, []raft.Server{voter(h.id)}
		for _, other := range s.candidates() {
			members = append(members, voter(other.answering()))
		}
	case addLearner:
		members = append(members, raft.Server{ID: raft.ServerID(next.subject), Suffrage: raft.Nonvoter})
	case promote:
		members = append(members, voter(next.subject))
	}
	h.members, h.logEnd = members, [2]int{h.term, h.logEnd[1] + 1}
}

func (w *world) step(h *host) {
	if !h.isUp {
		return
	}
	w.poll(h)
	hearsLeader := func(leader *host) bool {
		return leader.isUp && leader.id == h.leader && leader.leader == leader.id &&
			leader.survey().isMember(h.id) && w.call(leader, raft.ServerID(h.id)) != nil
	}
	mayMove := h.members == nil
	switch {
	case h.leader == h.id:
		mayMove = w.lead(h)
	case !slices.ContainsFunc(w.all(), hearsLeader):
		h.leader = ""
		w.stand(h, false)
	}
	if next := h.survey().nextMove(); mayMove && next != (move{}) {
		w.carryOut(h, next)
	}
	if _, isFinal := h.survey().readiness(true, time.Second); isFinal && !h.hasBeenReady {
		require.True(w.t, h.survey().isVoter(h.id), "ready without a vote")
		h.hasBeenReady = true
	}
	require.True(w.t, h.addr == "test" || h.adopted != "test" || h.members == nil, "%s is in the test group", h.id)
}

func (w *world) run(rounds int) {
	for range rounds {
		for _, h := range w.all() {
			w.step(h)
		}
	}
}

// mayLose reports whether a majority of the folders survives, by every configuration that may count.
func (w *world) mayLose(lost *host) bool {
	configurations := [][]raft.Server{w.committed}
	for _, h := range w.all() {
		if h.members != nil && h.addr != "test" {
			configurations = append(configurations, h.members)
		}
	}
	return !slices.ContainsFunc(configurations, func(members []raft.Server) bool {
		s := survey{members: members}
		isNoVoter := func(h *host) bool { return h == lost || !s.isVoter(h.id) || h.members == nil }
		surviving := slices.DeleteFunc(w.all(), isNoVoter)
		return 2*len(surviving) <= len(s.voters())
	})
}

func (w *world) injectFault() {
	h, other := w.pick(w.list), w.pick(w.list)
	switch kind := w.random.IntN(7); kind {
	case 0:
		w.note("down", h.id)
		h.isUp = false
	case 1:
		w.note("restart", h.id)
		h.restart()
	case 2:
		w.note("hangs", h.id)
		h.hangs, h.leader = true, ""
	case 3:
		a, b := other.addr, w.pick(w.list).addr
		h.wrongNames = []map[string]string{{a: b}, {a: b, b: a}, {a: "nowhere"}}[w.random.IntN(3)]
		w.note("names", h.id, h.wrongNames)
	case 4, 5:
		if w.mayLose(h) {
			w.install(h.addr, h.list)
		}
	default:
		w.mend(h)
	}
}

func (w *world) mend(h *host) {
	w.note("mend", h.id)
	if !h.isUp {
		h.restart()
	}
	h.hangs, h.wrongNames = false, nil
}

// changeList follows the manual: one server more or fewer, and each of the rest restarted in turn.
func (w *world) changeList(newAddr string) {
	leaving := w.pick(w.list).addr
	if len(w.list) == 5 || len(w.list) > 1 && w.random.IntN(2) == 0 {
		w.list = slices.DeleteFunc(slices.Clone(w.list), func(addr string) bool { return addr == leaving })
		defer delete(w.hosts, leaving)
	} else {
		w.list = append(slices.Clone(w.list), newAddr)
		w.install(newAddr, w.list)
	}
	w.note("list", w.list)
	for _, addr := range w.list {
		w.hosts[addr].list = w.list
		w.hosts[addr].restart()
		w.run(w.random.IntN(40))
	}
	w.requireConvergence()
}

func (w *world) requireConvergence() {
	var statuses []messages.RaftStatus
	isWhole := func() bool {
		statuses = nil
		for _, addr := range w.list {
			statuses = append(statuses, w.hosts[addr].survey().status())
		}
		return len(w.committed) == len(w.list) && !slices.ContainsFunc(statuses, func(s messages.RaftStatus) bool {
			return s.Problem != "" || s.Voters != len(w.list) || s.Group != statuses[0].Group
		})
	}
	for rounds, wholeFor := 0, 0; wholeFor < 30; rounds++ {
		require.Less(w.t, rounds, 2000, "no convergence: %+v", statuses)
		w.run(1)
		if wholeFor++; !isWhole() {
			wholeFor = 0
		}
	}
}

func TestASetConvergesWheneverAMajorityOfItsFoldersSurvives(t *testing.T) {
	seeds := uint64(200)
	if testing.Short() {
		seeds = 50
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 28)), hosts: map[string]*host{}}
			t.Cleanup(func() {
				if t.Failed() {
					t.Log("\n", w.trace[max(0, len(w.trace)-60):])
				}
			})
			w.list = []string{"a", "b", "c", "d", "e"}[:3+2*(seed%2)]
			for _, addr := range w.list {
				w.install(addr, w.list)
			}
			// A server of another set lists one of ours by mistake.
			w.install("test", []string{"test", "a"})
			test := w.hosts["test"]
			test.adopted, test.members = "test", []raft.Server{voter(test.id)}
			for round := range 4 {
				for range 8 {
					w.injectFault()
					w.run(w.random.IntN(25))
				}
				for _, addr := range w.list {
					w.mend(w.hosts[addr])
				}
				w.requireConvergence()
				w.changeList(fmt.Sprint("new", round))
			}
		})
	}
}
