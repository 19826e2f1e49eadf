package peers

import (
	"context"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

type (
	// join counts a listener. Its set is the result.
	join struct {
		kit.Task
		dialer *outbound.Dialer
		log    *zap.Logger
		set    *Set
	}
	leave struct{ kit.Task }
)

// peersActor runs one [Set] for as long as the server has any listener. Without a listener the
// peers cannot reach the server, so it must not go on leading their Raft group.
type peersActor struct {
	ns        *actors.NameServer
	listeners int
	set       *Set
	stop      func()
}

// Join returns the server's links to its peers, and starts them for its first listener. The
// listener must call done when it closes, and may do so more than once.
func Join(ns *actors.NameServer, dialer *outbound.Dialer, log *zap.Logger) (set *Set, done func(), err error) {
	self, err := kit.Shared(ns.Backend().Family, "peers", func(self *kit.Ref) (actor.Actor, *kit.Ref) {
		return &peersActor{ns: ns}, self
	})
	if err != nil {
		return nil, nil, err
	}
	task := &join{dialer: dialer, log: log}
	if err := self.Do(context.Background(), task); err != nil {
		return nil, nil, err
	}
	// If the actor has stopped, its Release ends the links.
	return task.set, sync.OnceFunc(func() { _ = self.Do(context.Background(), &leave{}) }), nil
}

func (a *peersActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *join:
		message.Finish(a.join(message))
	case *leave:
		a.listeners--
		if a.listeners == 0 {
			a.Release()
		}
		message.Finish(nil)
	}
}

func (a *peersActor) join(task *join) error {
	if a.set == nil {
		set, err := open(a.ns, task.dialer, task.log)
		if err != nil {
			return err
		}
		a.set, a.stop = set, kit.Background(set.run)
	}
	a.listeners++
	task.set = a.set
	return nil
}

// Release ends the links.
func (a *peersActor) Release() {
	if a.set != nil {
		a.stop()
		a.set = nil
	}
}
