package embed

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

const (
	// A server is asked this often whether it is ready, until it first is.
	readyInterval = 20 * time.Millisecond
	// [Server.Ready] waits this long for the other members of a Raft group to start.
	groupTimeout = 5 * time.Second
)

// monitor feeds the channels of [Server.Ready] and [Server.Err].
func (s *Server) monitor() {
	defer close(s.err)
	if err := s.awaitFailure(); err != nil {
		s.hasFailed = true
		s.err <- err
	}
}

// awaitFailure returns the error of the first part that ends, or nil once Close is called.
// Meanwhile it looks for the moment at which the server becomes ready.
func (s *Server) awaitFailure() error {
	started, look := time.Now(), time.NewTimer(0)
	defer look.Stop()
	var gatewayDone <-chan struct{}
	if s.gateway != nil {
		gatewayDone = s.gateway.Done()
	}
	for {
		select {
		case <-look.C:
			haveGroupsSettled := s.isKVCurrent() && s.hasControllerALeader() || time.Since(started) > groupTimeout
			if haveGroupsSettled && s.NameServer.Ready() == nil {
				close(s.ready)
			} else {
				look.Reset(readyInterval)
			}
		case <-s.closing:
			return nil
		case <-s.NameServer.Done():
			return actors.ErrStopped
		case <-doneOf(s.port):
			return listenerError("listenPort", s.Addr, s.port.Err())
		case <-doneOf(s.controller):
			return listenerError("the controller", s.ControllerAddr, s.controller.Err())
		case <-gatewayDone:
			return listenerError("gatewayAddress", s.GatewayAddr, s.gateway.Err())
		case cause := <-s.httpFailed:
			return listenerError("httpAddress", s.HTTPAddr, cause)
		}
	}
}

// doneOf returns a channel that is never closed for a port that is off.
func doneOf(port *remoting.Server) <-chan struct{} {
	if port == nil {
		return nil
	}
	return port.Done()
}

// isKVCurrent is false while a replica may lack writes of its group. /readyz does not wait for
// that without a majority, but it can fail again later, and [Server.Ready] cannot.
func (s *Server) isKVCurrent() bool {
	if !s.settings.ReplicateKV {
		return true
	}
	status, _ := s.NameServer.Query(&messages.GetStatus{}).(*messages.Status)
	return status != nil && status.KV != nil && status.KV.Problem == ""
}

// hasControllerALeader is false while brokers would be refused. A node is Raft's leader a moment before it serves.
func (s *Server) hasControllerALeader() bool {
	if s.controller == nil {
		return true
	}
	status, _ := s.NameServer.Query(&messages.GetControllerStatus{Brief: true}).(*messages.ControllerStatus)
	return status != nil && (status.IsLeader || status.Leader.ID != "" && status.Leader.ID != status.Self)
}

func listenerError(name, address string, cause error) error {
	// Nobody else has the listeners, so only a name server that is stopping can have closed one.
	if errors.Is(cause, net.ErrClosed) {
		return actors.ErrStopped
	}
	return fmt.Errorf("the listener for %s, on %s, has died: %w", name, address, cause)
}

func (s *Server) reportNotReady() {
	if s.handler != nil {
		s.handler.Drain()
	}
}
