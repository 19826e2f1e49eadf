package kv

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Raft stops trying this long before a write must be answered, so that it can say why it has failed.
const reportingTime = 100 * time.Millisecond

type (
	// proposalEnded is Raft's answer to a proposal.
	proposalEnded struct {
		kit.Internal
		proposal *proposal
		index    uint64
		err      error
	}
	proposalExpired struct {
		kit.Internal
		id uint64
	}
)

// replica is the part of the actor's state that it has only with replicateKv.
type replica struct {
	log    peering.Log // It is nil while no port serves the group.
	agreed logState
	// isUnsaved says that agreed has changed since it was last served.
	isUnsaved bool
	saveErr   error // It is why agreed could not be stored at the last attempt.
	stuck     error // It is why an entry could not be read. No later one is applied.
	// hasCaughtUp says that an entry has come back which this member has proposed since its start.
	hasCaughtUp bool
	// hasCopiedAPeer says that the server has started with no KV, and so has nothing to lose by joining.
	hasCopiedAPeer bool

	proposal *proposal // There is one at a time, which keeps the writes in their order.
	joining  joining
}

// proposal is a batch on its way through Raft.
type proposal struct {
	batch
	id       uint64
	deadline time.Time
	isSent   bool
	issuer   string // It is the group, as tokens name it.
	inEntry  batch  // It leaves out the writes that have been refused, and those that lack a token.
	index    uint64 // Raft has committed it there.
	// restoredUpTo is the index of a snapshot that has come since. The entry may be inside that.
	restoredUpTo uint64
	isApplied    bool
	failure      error
}

func (a *kvActor) receiveFromRaft(message any) {
	switch m := message.(type) {
	case *useLog:
		a.log = m.log
	case *applyEntry:
		a.apply(m.index, m.data)
	case *takeSnapshot:
		m.result = a.agreed.freeze()
		m.Finish(a.stuck)
	case *restore:
		if m.isStart {
			a.replica = replica{proposal: a.proposal}
			a.progress.Publish(&progress{})
		} else if a.proposal != nil {
			a.proposal.restoredUpTo = m.state.index
		}
		a.agreed, a.isUnsaved, a.stuck = m.state, true, nil
		m.Finish(nil)
	case *proposalEnded:
		m.proposal.index, m.proposal.failure = m.index, m.err
		if m.err != nil && !errors.Is(m.err, peering.ErrUnknown) {
			m.proposal.failure = fmt.Errorf("the change was not made: %w", m.err)
		}
	case *proposalExpired:
		if a.proposal != nil && a.proposal.id == m.id {
			a.proposal.failure = cmp.Or(a.proposal.failure, a.whyLate(a.proposal))
		}
	case *stepExpired:
		a.joining.isProposed = a.joining.isProposed && a.joining.stepID != m.id
	default:
		return
	}
	a.scheduleWork()
}

func (a *kvActor) apply(index uint64, data []byte) {
	if a.stuck != nil {
		return
	}
	e, err := decodeEntry(data)
	if err != nil {
		a.stuck = fmt.Errorf("cannot apply entry %d of the log: %w; upgrade this server", index, err)
		return
	}
	outcomes := a.agreed.apply(index, e)
	isOnlyForTokens := e.Version == fencedFormat && len(e.Writes) == 0
	a.isUnsaved = a.isUnsaved || !isOnlyForTokens
	if p := a.proposal; p != nil && p.id == e.ID {
		p.isApplied, a.hasCaughtUp = true, true
		for i, w := range p.inEntry {
			w.hasEffect = outcomes[i].hasEffect
			if outcomes[i].isExpired {
				p.giveToken(w, index)
			}
		}
		p.giveTokens(index, (*pendingWrite).lacksToken)
	}
	if a.joining.stepID == e.ID && e.ID != 0 {
		a.finishStep()
	}
}

// followLog does whatever the latest messages from Raft have made due.
func (a *kvActor) followLog(ctx actor.Context) {
	if a.agreed.kv != nil {
		a.serveAgreed()
		a.proposeStep(ctx)
	}
	if a.proposal != nil {
		a.advanceProposal()
	}
}

// serveAgreed stores and publishes the log's state. That must wait until the state has this
// server's own keys, and is known to be no older than what is served.
func (a *kvActor) serveAgreed() {
	current := a.state.Load()
	isNewer := a.agreed.index > current.membership.Applied || a.hasCaughtUp
	if a.isUnsaved && a.hasJoined() && isNewer && a.log != nil {
		next := current.becoming(a.agreed.kv.namespaces)
		next.membership = current.membership.Following(a.log.Status().Group, a.agreed.index)
		a.saveErr = a.saveAndPublish(next)
		if a.saveErr == nil {
			a.isUnsaved = false
			a.emit(next.writes, nil)
			a.logJoin(current)
		}
	}
	next := progress{hasCaughtUp: a.progress.Load().hasCaughtUp || a.hasCaughtUp && !a.isUnsaved, err: a.stuck}
	if a.saveErr != nil {
		next.err = fmt.Errorf("this server cannot store KV: %w", a.saveErr)
	} else if a.joining.waitsForSource {
		next.err = errors.New("waiting for the detached server that has the latest KV to give it to the group")
	}
	a.progress.Publish(&next)
}

func (a *kvActor) hasJoined() bool { return a.agreed.hasJoined(a.state.Load().membership.Member) }

// propose sends even a write that makes no difference here through the group, since this member
// may be behind.
func (a *kvActor) propose(ctx actor.Context, b batch) {
	if len(b.accepted()) == 0 {
		b.answer(nil)
		return
	}
	p := &proposal{batch: b, id: newEntryID(), deadline: b[0].call.Since.Add(peering.AnswerTime)}
	for _, w := range b {
		w.hasEffect = true // If the entry comes inside a snapshot, we never learn better.
	}
	a.proposal = p
	kit.After(ctx, max(time.Until(p.deadline), reportingTime), &proposalExpired{id: p.id})
	a.advanceProposal()
}

func newEntryID() uint64 { return rand.Uint64() | 1 }

// advanceProposal acknowledges a batch only when its own entry has come back. An index would not
// do, since a group that has lost part of its log uses indexes again.
func (a *kvActor) advanceProposal() {
	p := a.proposal
	isInSnapshot := !p.isApplied && p.index != 0 && p.index <= p.restoredUpTo
	if isInSnapshot { // Only a token that is still valid is sure to have been valid then.
		mayHaveExpired := func(w *pendingWrite) bool { return w.wantsFence() && w.Token < a.agreed.fence.Floor }
		p.giveTokens(p.index, mayHaveExpired)
	}
	isApplied := p.isApplied || isInSnapshot
	switch {
	case isApplied && !a.isUnsaved:
		a.proposal = nil
		defer p.answer(nil)
		a.emit(nil, p.changes())
	case isApplied && a.saveErr != nil:
		a.fail(fmt.Errorf("%w, but this server cannot store it: %w", errMade, a.saveErr))
	case p.failure != nil:
		a.fail(p.failure)
	case p.isSent:
	case a.log == nil:
		a.fail(errors.New("the change was not made: with replicateKv, writes need remoting.Serve to be running"))
	case !a.hasCaughtUp && !a.mayFence(): // The rest of the log may show that the fence is in use.
	case a.hasJoined():
		p.isSent = true
		e := p.buildEntry(a.log.Status().Group, a.mayFence())
		a.log.Propose(e.encode(), p.deadline.Add(-reportingTime), func(index uint64, err error) {
			a.self.Offer(&proposalEnded{proposal: p, index: index, err: err})
		})
	}
}

// mayFence is false while a member may be of the first release, which would stop at an entry with tokens.
func (a *kvActor) mayFence() bool { return a.agreed.fence.isInUse() || a.log.AllApply(fencedFormat) }

// buildEntry ignores all tokens unless mayFence is set.
func (p *proposal) buildEntry(group string, mayFence bool) entry {
	e := entry{ID: p.id}
	p.issuer = group
	for _, w := range p.accepted() {
		if !mayFence {
			w.givenToken = ""
		}
		if w.wantsFence() {
			e.Version, w.Token = fencedFormat, readToken(group, w.givenToken)
		}
		if !w.lacksToken() {
			e.Writes, p.inEntry = append(e.Writes, w.Write), append(p.inEntry, w)
		}
	}
	return e
}

// giveTokens refuses some writes with the token of the entry at index.
func (p *proposal) giveTokens(index uint64, needsOne func(*pendingWrite) bool) {
	for _, w := range p.accepted() {
		if needsOne(w) {
			p.giveToken(w, index)
		}
	}
}

func (p *proposal) giveToken(w *pendingWrite, index uint64) {
	w.refusal, w.hasEffect = offerToken(p.issuer, index), false
}

var errMade = errors.New("the group has made the change")

func (a *kvActor) whyLate(p *proposal) error {
	problem := ""
	if a.log != nil {
		problem = a.log.Status().Problem
	}
	switch {
	case !p.isSent:
		return errors.New("the change was not made: " + cmp.Or(problem, "this server has yet to join the group"))
	case p.index != 0 && slices.ContainsFunc(p.batch, (*pendingWrite).wantsFence):
		// Only applying the entry shows whether its tokens are valid.
		return fmt.Errorf("%w: this server has not caught up with the group", peering.ErrUnknown)
	case p.index != 0:
		return fmt.Errorf("%w, but this server has not caught up with it", errMade)
	}
	return fmt.Errorf("%w: %s", peering.ErrUnknown, cmp.Or(problem, "no majority has confirmed it in time"))
}

func (a *kvActor) fail(cause error) {
	p, failure := a.proposal, messages.ErrFailed.With(cause.Error())
	a.proposal = nil
	defer p.answer(failure)
	a.logRefusal(p.batch, failure)
	if errors.Is(cause, errMade) || errors.Is(cause, peering.ErrUnknown) {
		a.emit(nil, p.unconfirmedChanges())
	}
}
