package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// groupStatus is a group as the controller and the name servers see it at one moment.
type groupStatus struct {
	state     *messages.SyncState
	reports   reports
	successor messages.SyncMember // It is the slave that is to become the master.
}

// awaitSuccessor returns once a slave is ready. It waits for a live slave to catch up.
func (s *switchover) awaitSuccessor(ctx context.Context) (*groupStatus, error) {
	deadline, lastCause := time.Now().Add(s.readyTimeout), ""
	for {
		now, err := s.readStatus(ctx)
		if ctx.Err() != nil {
			return nil, errInterrupted
		}
		if err != nil {
			return nil, err
		}
		if err := now.chooseSuccessor(s.to); err != nil {
			return nil, err
		}
		cause := now.whyUnready(now.successor)
		switch {
		case cause == "":
			return now, nil
		case !time.Now().Before(deadline):
			return nil, errors.New(cause)
		case cause != lastCause:
			s.say("%s; waiting up to %v", cause, time.Until(deadline).Round(time.Second))
		}
		lastCause = cause
		if !kit.Pause(ctx, 5*pollInterval) {
			return nil, errInterrupted
		}
	}
}

func (s *switchover) readStatus(ctx context.Context) (*groupStatus, error) {
	found, err := explainOnEach(ctx, s.Servers, s.group)
	switch {
	case err != nil:
		return nil, err
	case len(found.answered()) == 0:
		return nil, found.firstFailure()
	case !s.HasNodes():
		return nil, errors.New("no listed name server runs the controller; name its nodes with -a")
	}
	state, err := s.ReadGroup(ctx, s.group)
	if err != nil {
		return nil, err
	}
	if state == nil {
		if err := checkName(ctx, s.Servers, s.group); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("the controller does not have %s; its brokers need enableControllerMode=true", s.group)
	}
	return &groupStatus{state: state, reports: found}, nil
}

// chooseSuccessor takes the id that the operator has named, or zero. It prefers a slave that is ready.
func (n *groupStatus) chooseSuccessor(named int64) error {
	g := n.state
	slaves := slices.DeleteFunc(slices.Clone(g.Members), func(m messages.SyncMember) bool {
		return !m.Alive || m.ID == g.MasterID
	})
	switch n.successor = g.Member(named); {
	case g.MasterID == 0:
		return fmt.Errorf("%s has no master to switch from; see `namesrv controller status`", g.Name)
	case named != 0 && n.successor.ID == 0:
		return fmt.Errorf("%s has no member with the id %d; see `namesrv controller status`", g.Name, named)
	case named != 0 && !n.successor.Alive:
		return errors.New(describe(n.successor) + " is not alive")
	case named != 0:
		return nil
	case len(slaves) == 0:
		return errors.New(g.Name + " has no live slave")
	}
	isReady := func(m messages.SyncMember) bool { return n.whyUnready(m) == "" }
	n.successor = slaves[max(slices.IndexFunc(slaves, isReady), 0)]
	return nil
}

func describe(m messages.SyncMember) string { return fmt.Sprintf("the broker %d at %s", m.ID, m.Addr) }

// whyUnready returns why a live member must not be elected now, or "".
func (n *groupStatus) whyUnready(m messages.SyncMember) string {
	switch lacks, _ := n.lacks(m); {
	case m.ID == n.state.MasterID:
		return ""
	case !slices.Contains(n.state.Set, m.ID):
		return describe(m) + " is not in sync, so a switch would lose messages"
	case m.IsUnknownToProxy:
		return "the proxy does not know " + describe(m) + " (run `namesrv haproxy` again, and reload it)"
	case lacks.Count > 0:
		return fmt.Sprintf("%s has not reported that it has copied these topics: %v", describe(m), lacks)
	}
	return ""
}

// lacks returns the most topics that any name server finds a slave to lack. It reports false if the
// slave has registered with none of them.
func (n *groupStatus) lacks(slave messages.SyncMember) (most messages.TopicSample, isKnown bool) {
	for _, report := range n.reports.answered() {
		if lacks, hasSlave := report.SlavesLack[slave.Addr]; hasSlave && lacks.Count >= most.Count {
			most, isKnown = lacks, true
		}
	}
	return most, isKnown
}

func (n *groupStatus) cluster() string { return n.reports.answered()[0].Group.Cluster }

// risks returns what may go wrong after the switch, with or without a drain.
func (n *groupStatus) risks() (risks []string) {
	if _, isKnown := n.lacks(n.successor); !isKnown {
		risks = append(risks, describe(n.successor)+" has not registered as a slave, so it may lack topics")
	}
	if n.state.Obstacle != "" {
		risks = append(risks, "the group is not ready to fail over: "+n.state.Obstacle)
	}
	return risks
}

// whyNoDrain returns why a drain would not keep sends from failing, or would do harm of its own.
func (s *switchover) whyNoDrain(n *groupStatus) (causes []string) {
	if err := n.reports.firstFailure(); err != nil {
		causes = append(causes, fmt.Sprintf("a drain would not hold on every name server (%v)", err))
	} else if missing := s.WhyIncomplete(); missing != "" {
		causes = append(causes, missing)
	}
	if static := n.reports.answered()[0].Static; static.Count > 0 {
		causes = append(causes, fmt.Sprint("these topics are static, and cannot be drained: ", static))
	}
	if ordered := n.reports.answered()[0].Ordered; ordered.Count > 0 {
		causes = append(causes, fmt.Sprint("a drain would break the order of messages in these topics: ", ordered))
	}
	return append(causes, n.reports.whatIsStranded()...)
}
