package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// situation is a group as the controller and the name servers see it at one moment.
type situation struct {
	state     *messages.SyncState
	reports   reports
	successor messages.SyncMember
}

// awaitSuccessor returns once a slave is ready. It waits only for topics, which a slave copies by itself.
func (s *switchover) awaitSuccessor(ctx context.Context) (*situation, error) {
	deadline := time.Now().Add(s.topicsTimeout)
	for isFirst := true; ; isFirst = false {
		now, err := s.look(ctx)
		if ctx.Err() != nil {
			return nil, pause(ctx, 0)
		}
		if err != nil {
			return nil, err
		}
		if err := now.chooseSuccessor(s.to); err != nil {
			return nil, err
		}
		lacks, _ := now.lacks(now.successor)
		if lacks.Count == 0 {
			return now, nil
		}
		cause := fmt.Sprintf("%d at %s has not declared these topics: %v", now.successor.ID, now.successor.Addr, lacks)
		if !time.Now().Before(deadline) {
			return nil, errors.New(cause + "; as the master it would refuse their messages")
		}
		if isFirst {
			s.say("%s; waiting up to %v", cause, s.topicsTimeout)
		}
		if err := pause(ctx, 5*pollInterval); err != nil {
			return nil, err
		}
	}
}

func (s *switchover) look(ctx context.Context) (*situation, error) {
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
	return &situation{state: state, reports: found}, nil
}

// chooseSuccessor takes the id that the operator has named, or zero.
func (n *situation) chooseSuccessor(named int64) error {
	g := n.state
	var slaves []messages.SyncMember
	for _, m := range g.Members {
		if m.Alive && m.ID != g.MasterID && slices.Contains(g.Set, m.ID) && (named == 0 || m.ID == named) {
			slaves = append(slaves, m)
		}
	}
	switch m := g.Member(named); {
	case g.MasterID == 0:
		return fmt.Errorf("%s has no master to switch from; see `namesrv controller status`", g.Name)
	case named == g.MasterID:
		n.successor = m
		return nil
	case named != 0 && m.ID == 0:
		return fmt.Errorf("%s has no member with the id %d; see `namesrv controller status`", g.Name, named)
	case named != 0 && !m.Alive:
		return fmt.Errorf("the broker %d at %s is not alive", m.ID, m.Addr)
	case named != 0 && len(slaves) == 0:
		return fmt.Errorf("the broker %d at %s is not in sync, so a switch would lose messages", m.ID, m.Addr)
	case len(slaves) == 0:
		return fmt.Errorf("%s has no live slave that is in sync, so a switch would lose messages", g.Name)
	}
	isReady := func(m messages.SyncMember) bool {
		lacks, isKnown := n.lacks(m)
		return isKnown && lacks.Count == 0 && !m.IsUnknownToProxy
	}
	n.successor = slaves[max(slices.IndexFunc(slaves, isReady), 0)]
	if m := n.successor; m.IsUnknownToProxy {
		return fmt.Errorf("the proxy does not know the broker %d at %s, so its clients would have no master; "+
			"run `namesrv haproxy` again, and reload it", m.ID, m.Addr)
	}
	return nil
}

// lacks returns the most topics that any name server finds a slave to lack. It reports false if the
// slave has registered with none of them.
func (n *situation) lacks(slave messages.SyncMember) (most messages.TopicSample, isKnown bool) {
	for _, report := range n.reports.answered() {
		if lacks, hasSlave := report.SlavesLack[slave.Addr]; hasSlave && lacks.Count >= most.Count {
			most, isKnown = lacks, true
		}
	}
	return most, isKnown
}

func (n *situation) cluster() string { return n.reports.answered()[0].Group.Cluster }

// costs returns why the switch may fail sends, or nothing.
func (n *situation) costs(noDrain bool) (costs []string) {
	if _, isKnown := n.lacks(n.successor); !isKnown {
		costs = append(costs, fmt.Sprintf("%s has not registered as a slave, so it may lack topics", n.successor.Addr))
	}
	if noDrain {
		return costs
	}
	if err := n.reports.firstFailure(); err != nil {
		costs = append(costs, fmt.Sprintf("a drain would not hold on every name server (%v)", err))
	}
	if static := n.reports.answered()[0].Static; static.Count > 0 {
		costs = append(costs, fmt.Sprint("these topics are static, and cannot be drained: ", static))
	}
	return append(costs, n.reports.whatIsStranded()...)
}
