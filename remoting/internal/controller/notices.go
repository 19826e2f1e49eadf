package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// The rules offer a notice again each second. So one that gets no socket by then is
// dropped, and none goes out long after its broker was last known to be alive.
const socketPatience, noticeTimeout = time.Second, 2 * time.Second

// notifier dials brokers to tell them of their group's master.
type notifier struct {
	closed     context.Context
	dialer     outbound.Dialer // It does not sign: a broker could replay that to a node.
	sockets    chan struct{}   // Has an item for each that is open.
	log        *zap.Logger
	wasRefused atomic.Bool
}

func newNotifier(closed context.Context, dialer *outbound.Dialer, maxSockets int, log *zap.Logger) *notifier {
	return &notifier{closed: closed, dialer: outbound.Dialer{TLS: dialer.TLS}, sockets: make(chan struct{}, maxSockets), log: log}
}

func (n *notifier) offer(notice messages.RoleNotice, answered func()) {
	go func() {
		select {
		case n.sockets <- struct{}{}:
			defer func() { <-n.sockets }()
		case <-time.After(socketPatience):
			return
		case <-n.closed.Done():
			return
		}
		if n.send(notice) {
			answered()
		}
	}()
}

func (n *notifier) send(notice messages.RoleNotice) (isAnswered bool) {
	ctx, cancel := context.WithTimeout(n.closed, noticeTimeout)
	defer cancel()
	socket, _, err := n.dialer.Open(ctx, wire.DialAddress(notice.To.Addr), protocol.WriteRoleNotice(notice))
	if err == nil {
		_ = socket.Close() // The reply has been read.
		return true
	}
	refusal, isRefusal := errors.AsType[*messages.Error](err)
	if !isRefusal || refusal.Code == messages.ErrBusy {
		n.log.Debug("cannot tell a broker of its master; trying again", zap.String("addr", notice.To.Addr), zap.Error(err))
		return false
	}
	if !n.wasRefused.Swap(true) {
		n.log.Warn("a broker has refused the notice of its master, as those do that require signatures; such brokers learn of it within 5 s",
			zap.String("addr", notice.To.Addr), zap.Error(err))
	}
	return true
}
