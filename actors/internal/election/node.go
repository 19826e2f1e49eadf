package election

import (
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// retryPause is how long a group's next automatic change waits after a commit has failed.
const retryPause = 100 * time.Millisecond

// Node is one controller node's state, in a form that can be changed. Only one goroutine may use it at
// a time, and its embedded View changes with it.
type Node struct {
	View
	// initialGroups are imported if the controller has never held a group.
	initialGroups []*group
	// leads is set while this node is Raft's leader. It serves only once any import is committed.
	leads bool
	// discoveryEndsAt is the time by which every live broker will have found this leader.
	discoveryEndsAt time.Time
	// lastEntry is the id of the last entry that this node has proposed.
	lastEntry uint64
	// queues has the waiting requests of each group. Imports use the empty name.
	queues  map[string]*requestQueue
	masters masters
}

// NewNode returns a follower with no groups. initialGroups must be empty or pass [CheckImport]. nonce
// must be random: the ids of the node's entries start there, which is how it tells them from those of
// other nodes, and from its own before a restart.
func NewNode(initialGroups []messages.SyncState, nonce uint64) *Node {
	n := &Node{initialGroups: imported(initialGroups), lastEntry: nonce, queues: map[string]*requestQueue{}}
	n.masters.version = nonce/2 + 1 // So it is never zero, and no other node has the same.
	n.importFile = map[string]messages.SyncState{}
	for _, g := range initialGroups {
		n.importFile[g.Name] = g
	}
	return n
}

// Freeze returns the current state, which later changes do not affect.
func (n *Node) Freeze() *View {
	n.epoch++
	return new(n.View)
}

// Rewind goes back to an earlier state, and forgets the waiting requests without answering them.
func (n *Node) Rewind(v *View) {
	n.View = *v
	clear(n.queues)
	n.masters.waiting = nil
}

// Env is what the rules need to know besides the state and the input.
type Env struct {
	Settings *messages.Settings
	Now      time.Time
	// Channel is the channel that the input came through.
	Channel routing.Channel
	// Registered is the master that this server's routes have for the input's group, if any. The
	// caller must set it for a heartbeat and for a rebuild.
	Registered messages.RegisteredMaster
	// HasOtherNodes is false for a controller of one node.
	HasOtherNodes bool
}

// Ticket is a number that the caller gives a request, and gets back with the answer. It is never zero.
type Ticket uint64

// Outcome is the result of one input, and what the caller must now do.
type Outcome struct {
	// Answers must be sent to whoever made those requests.
	Answers []Answer
	// Proposals must be committed in Raft, or else passed to [Node.Fail].
	Proposals []Proposal
	// Leases lists the leases that began, ended or moved to another channel. The caller must look
	// each one up and set or cancel its timer.
	Leases []LeaseRef
	// Notices must each be sent once. Pass their progress to [Node.Told]. Those that get no answer come
	// again in a later Outcome.
	Notices []messages.RoleNotice
	// Inquiries lists masters that this leader has lost. The caller must ask the other nodes whom they
	// hear in each one's group, and pass what they answer within a short time to [Node.Inquired].
	Inquiries []Broker
	// Alarms say when the caller must call [Node.Wake].
	Alarms []Alarm

	// Elections lists the elections that took effect while this node leads.
	Elections []messages.Election
	// Imported counts the groups that were imported.
	Imported int
	// Confirmed names the groups that are no longer unconfirmed.
	Confirmed []string
	Warnings  []Warning
}

// Answer is the reply to a request.
type Answer struct {
	Ticket Ticket
	Reply  messages.Reply
	// HasEffect says that the request has changed a group, through an entry of the log.
	HasEffect bool
	// IsRead says that the reply rests on this node's state alone. The caller must hold it back until
	// it has made sure that the node still leads.
	IsRead bool
}

// Proposal is an entry for Raft's log.
type Proposal struct {
	Group string
	ID    uint64
	Data  []byte
}

// Alarm is a time at which a group has something to do.
type Alarm struct {
	Group string
	At    time.Time
}

// Warning is a line for the server's log. It is repeated for as long as its cause lasts, so the caller
// should limit how often it logs the same one.
type Warning struct{ Message, Group, Detail string }

// step holds what the rules need while they handle one input, and collects the outcome.
type step struct {
	*Node
	Env
	Outcome
}

// Submit takes a request that writes or may wait. Its answer may be in the Outcome of a later input.
func (n *Node) Submit(ticket Ticket, request messages.Request, env Env) Outcome {
	s := step{Node: n, Env: env}
	name, refusal := validate(request, env.Settings)
	heartbeat, isHeartbeat := request.(*messages.ControllerHeartbeat)
	forMasters, isForMasters := request.(*messages.ListMasters)
	poll, isPoll := request.(*messages.GetSyncState)
	switch {
	case refusal != nil:
		s.answer(ticket, refusal)
	case isHeartbeat:
		s.answer(ticket, s.heartbeat(heartbeat))
	case !n.serves:
		s.answer(ticket, NotLeader())
	case isForMasters:
		s.noteCheck(forMasters)
		s.listMasters(pendingRequest{ticket: ticket, request: request, since: env.Now})
	case isPoll && !s.mustHoldPoll(name):
		s.answerPoll(ticket, poll)
	default:
		if r, isRegistration := request.(*messages.RegisterID); isRegistration {
			s.noteRegistration(r)
		}
		q := s.queueOf(name)
		q.waiting = append(q.waiting, pendingRequest{ticket, request, env.Now, env.Registered})
		s.advance(name)
		if len(q.waiting) > 0 {
			s.Alarms = append(s.Alarms, Alarm{name, env.Now.Add(peering.AnswerTime)})
		}
	}
	return s.Outcome
}

// Lead tells the node whether it is Raft's leader. The caller must apply the whole log before passing
// true, or the node would decide from old state.
func (n *Node) Lead(leads bool, env Env) Outcome {
	s := step{Node: n, Env: env}
	for _, name := range slices.Sorted(maps.Keys(n.queues)) {
		s.failRequests(name, "this node is no longer the leader", NotLeader())
	}
	clear(n.queues)
	s.resetMasters()
	s.forgetPresumedMasters()
	n.leads, n.serves = leads && n.stuck == nil, false
	switch {
	case !n.leads:
	case n.mustImport():
		s.advance("") // Apply calls takeOver when the import is committed.
	default:
		if len(n.initialGroups) > 0 {
			s.warn("not importing controllerImportFile", "", "this controller has held groups; "+
				"remove the setting or, to import, stop all nodes and empty their folders")
		}
		s.takeOver()
	}
	return s.Outcome
}

func (n *Node) mustImport() bool { return n.revision == 0 && len(n.initialGroups) > 0 }

// takeOver starts serving as the leader. It looks at every group, because the last leader may have
// missed a master's death or left notices unsent.
func (s *step) takeOver() {
	s.serves, s.discoveryEndsAt = true, s.Now.Add(discoveryTime)
	for _, g := range s.sortedGroups() {
		s.presumeMasterAlive(g)
		if g.Unconfirmed || s.hasUnknownMember(g) {
			s.Alarms = append(s.Alarms, Alarm{g.Name, s.discoveryEndsAt})
		}
		s.resumeHandover(g)
		s.scheduleNotices(g, 0, func(p *presence) bool { return p.log.end.epoch < g.MasterEpoch })
		s.advance(g.Name)
	}
}

// Wake must be called when an [Alarm] is due. It is safe to call at any other time too.
func (n *Node) Wake(group string, env Env) Outcome {
	s := step{Node: n, Env: env}
	s.forgetRegistrations(group)
	s.advance(group)
	return s.Outcome
}

// Fail tells the node that a proposal was not committed in time. The proposal may still be committed
// later, so its request is told that the outcome is unknown.
func (n *Node) Fail(p Proposal, cause string, env Env) Outcome {
	s := step{Node: n, Env: env}
	if q := n.queueAwaiting(p.Group, p.ID); q != nil {
		s.failRequests(p.Group, cause, messages.ErrFailed.With("the change was not made: "+cause))
		q.pausedUntil = env.Now.Add(retryPause)
		s.Alarms = append(s.Alarms, Alarm{p.Group, q.pausedUntil})
		s.warn("cannot commit a change", p.Group, cause)
	}
	return s.Outcome
}

func (s *step) answer(ticket Ticket, reply messages.Reply) {
	s.Answers = append(s.Answers, Answer{Ticket: ticket, Reply: reply})
}

func (s *step) warn(message, group, detail string) {
	s.Warnings = append(s.Warnings, Warning{message, group, detail})
}

// NotLeader is the refusal of a node that does not lead.
func NotLeader() *messages.Error {
	return messages.ErrNotLeader.With("this node is not the controller's leader")
}
