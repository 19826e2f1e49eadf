// Package outbound holds the connections that the server opens itself.
package outbound

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	noticeTimeout   = 3 * time.Second
	maxNotices      = 4096
	maxNoticesToOne = 16
)

// Notifier dials brokers to tell them that their group's lowest id has changed.
// Each broker gets its notices in order, and an unreachable one delays no other
// while there are sockets to spare.
type Notifier struct {
	log     *zap.Logger
	sockets chan struct{} // Has an item for each that is open.
	offered chan *messages.LowestIDChanged
}

// NewNotifier returns a Notifier that sends nothing until it is run.
func NewNotifier(log *zap.Logger, maxSockets int) *Notifier {
	return &Notifier{log: log, sockets: make(chan struct{}, maxSockets), offered: make(chan *messages.LowestIDChanged, maxNotices)}
}

// Offer never blocks. Brokers also poll for their group's members, so a dropped
// notice only delays them.
func (n *Notifier) Offer(notice *messages.LowestIDChanged) {
	select {
	case n.offered <- notice:
	default:
	}
}

// Run sends what is offered until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	queues := map[string][]*messages.LowestIDChanged{} // By address; the first of each is being sent.
	sent := make(chan string)
	start := func(notice *messages.LowestIDChanged) {
		senders.Go(func() {
			if err := n.send(ctx, notice); err != nil && ctx.Err() == nil {
				n.log.Warn("cannot tell a broker of its group's new lowest id", zap.String("addr", notice.To), zap.Error(err))
			}
			select {
			case sent <- notice.To:
			case <-ctx.Done():
			}
		})
	}
	for {
		select {
		case <-ctx.Done():
			return
		case notice := <-n.offered:
			switch queue := queues[notice.To]; {
			case len(queue) == maxNoticesToOne:
				queue[len(queue)-1] = notice // The newest matters most.
			case len(queue) > 0:
				queues[notice.To] = append(queue, notice)
			case len(queues) < maxNotices:
				queues[notice.To] = append(queue, notice)
				start(notice)
			}
		case addr := <-sent:
			if queues[addr] = queues[addr][1:]; len(queues[addr]) > 0 {
				start(queues[addr][0])
			} else {
				delete(queues, addr)
			}
		}
	}
}

func (n *Notifier) send(ctx context.Context, notice *messages.LowestIDChanged) error {
	n.sockets <- struct{}{} // Once ctx has ended, those ahead fail at once.
	defer func() { <-n.sockets }()
	frame, err := protocol.WriteNotice(notice).Append(nil)
	if err != nil {
		return err
	}
	socket, err := (&net.Dialer{Timeout: noticeTimeout}).DialContext(ctx, "tcp", wire.DialAddress(notice.To))
	if err != nil {
		return err
	}
	_ = socket.SetWriteDeadline(time.Now().Add(noticeTimeout))
	_, err = socket.Write(frame)
	return errors.Join(err, socket.Close())
}
