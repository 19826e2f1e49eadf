// Package controller joins the ControllerActor to the world: it keeps its log in
// Raft, finds the other nodes, and dials brokers.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
	"github.com/actor-namesrv/namesrv/remoting/internal/notify"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

// commitPatience leaves time for a refusal to reach a broker, which waits for 3 s.
const commitPatience = 2500 * time.Millisecond

// Node is this server's part in the controller.
type Node struct {
	*consensus.Group
	layout messages.ControllerLayout
	actor  *backend.ControllerLog
	others []*other

	opened chan struct{} // Closed once Group is set.
	closed context.Context
	close  context.CancelFunc
}

// Open starts from what is stored. [Node.Run] must follow.
func Open(ns *actors.NameServer, dialer *outbound.Dialer, notifier *notify.Notifier, log *zap.Logger) (*Node, error) {
	settings := ns.Settings()
	n := &Node{actor: ns.Backend().Controller, opened: make(chan struct{})}
	n.closed, n.close = context.WithCancel(context.Background())
	n.layout, _ = settings.ControllerLayout() // They are valid if the controller is on.
	hooks := &backend.ControllerHooks{
		Commit: n.commit, Notify: notifier.OfferRole, Describe: n.describe, Unready: n.unready,
	}
	if err := n.actor.Join(n.closed, hooks); err != nil {
		n.close()
		return nil, err
	}
	log = log.With(zap.String("raft", "controller"))
	for _, node := range n.layout.Nodes {
		if node != n.layout.Self {
			n.others = append(n.others, newOther(node, n.layout.Name, dialer, log))
		}
	}
	store, err := openFolder(settings)
	if err == nil {
		n.Group, err = consensus.Open(consensus.Config{
			Member: store.member, LogPath: store.logPath(), Machine: &machine{actor: n.actor, log: log},
			Others: n.servers, Dialer: dialer, Log: log,
			Recovery: "stop this node, run `namesrv controller detach`, and start it again",
		})
	}
	if errors.Is(err, consensus.ErrDamaged) {
		err = fmt.Errorf("%w; %s", err, rejoinAdvice)
	}
	if err != nil {
		n.leave()
		return nil, fmt.Errorf("the controller: %w", err)
	}
	close(n.opened)
	return n, nil
}

// Run works until ctx ends.
func (n *Node) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, o := range n.others {
		running.Go(func() { o.follow(ctx, n.Status) })
	}
	running.Go(func() {
		lead := func(leads bool) { _ = n.actor.Lead(n.closed, leads) } // It fails only once the server has stopped.
		n.FollowLeadership(ctx, lead)
		lead(false)
	})
	n.Group.Run(ctx)
	running.Wait()
	n.leave()
}

func (n *Node) leave() {
	n.actor.Leave()
	n.close()
}

func (n *Node) commit(entry []byte, failed func(cause string)) {
	go func() {
		ctx, cancel := context.WithTimeout(n.closed, commitPatience)
		defer cancel()
		if _, err := n.Commit(ctx, entry); errors.Is(err, consensus.ErrUnknown) {
			failed("no majority of the nodes has confirmed it")
		} else if err != nil {
			failed(err.Error())
		}
	}()
}

func (n *Node) isOpen() bool {
	select {
	case <-n.opened:
		return true
	default:
		return false
	}
}

// unready takes a vote for proof that this node has caught up.
func (n *Node) unready() error {
	if !n.isOpen() || slices.ContainsFunc(n.others, func(o *other) bool { return !o.wasAsked.Load() }) {
		return errors.New("the controller is starting")
	}
	if !n.IsReady(true) {
		return errors.New("joining the controller's group: " + n.Status().Problem)
	}
	return nil
}

func (n *Node) describe(status *messages.ControllerStatus) {
	if !n.isOpen() {
		status.Raft = &messages.RaftStatus{Role: messages.RaftWaiting, Problem: "this node is starting"}
		return
	}
	if status.Raft = n.Status(); status.Raft.CannotWrite {
		status.Absent = append(status.Absent, n.layout.Self.Addr)
	}
	for _, server := range n.servers() {
		if !server.IsLive || server.Status.CannotWrite {
			status.Absent = append(status.Absent, server.Addr)
		}
	}
	if status.Raft.Role == messages.RaftLeader {
		status.Leader = n.layout.Self
	} else if i := slices.IndexFunc(n.others, func(o *other) bool { return o.Addr == status.Raft.Leader }); i >= 0 {
		status.Leader = n.others[i].ControllerNode
	}
}

func (n *Node) servers() (servers []consensus.Server) {
	for _, o := range n.others {
		servers = append(servers, *o.server.Load())
	}
	return servers
}
