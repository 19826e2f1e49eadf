package remoting

import (
	"net"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
	"github.com/actor-namesrv/namesrv/remoting/internal/notify"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// ServeController is [Serve] for the controller of a name server that has
// Settings.EnableControllerInNamesrv. The listener must be the one that this node's
// address in [messages.Settings.ControllerLayout] leads to.
//
// It opens the controller's store and joins the other nodes, but does not wait for
// them. The names of its Metrics start with namesrv_controller_.
func ServeController(listener net.Listener, ns *actors.NameServer, log *zap.Logger) (*Server, error) {
	s := newServer(listener, ns, controllerPort, StandIn{}, log)
	return s.start(func() error {
		notifier, err := notify.Start(ns, s.kind.notifyActor, s.policy.Dialling, s.log)
		if err != nil {
			return err
		}
		group, leave, err := cluster.OpenController(ns, s.dialer(), notifier, s.log)
		if err != nil {
			return err
		}
		s.leave, s.handOver = leave, group.HandOver
		s.table = s.controllerTable()
		s.table[protocol.CodeRaft] = raftHandler(group)
		return nil
	})
}

// DetachController does the work of "namesrv controller detach", which a host should run instead.
// It is for a controller that has lost a majority of its nodes for good. It makes a stopped node
// the only member of a new group, with all its state. The other listed nodes then join that with
// empty folders.
func DetachController(settings *messages.Settings) error { return cluster.DetachController(settings) }

// ChooseControllerStore returns a value for an empty Settings.ControllerStorePath. It is for this
// module's own use; package embed calls it for a settings file. The result is in the data folder,
// unless one of the former places has this node's state, or files that must keep it from starting
// empty.
func ChooseControllerStore(settings *messages.Settings, former ...string) (string, error) {
	return cluster.ChooseControllerStore(settings, former)
}

func (s *Server) controllerTable() table {
	t := table{}
	for _, entry := range protocol.ControllerEntries() {
		e := s.newEndpoint(entry)
		// A broker's heartbeats share its connection, and must not wait for a majority.
		e.repliesLater = entry.Owner == messages.OwnerController && entry.Code != protocol.CodeHeartbeat
		if forBrokers, isShared := t[entry.Code]; isShared {
			t[entry.Code] = orDesignation(forBrokers, e)
		} else {
			t[entry.Code] = handler{role: entry.Role, serve: e.serve}
		}
	}
	logClock := &access.LogClock{}
	for code, h := range t {
		t[code] = unlessOldForm(h, logClock)
	}
	return t
}

// unlessOldForm refuses what brokers and mqadmin of 5.0.0 and 5.1.0 send. A heartbeat gets no reply, and a broker
// shows a refusal only in its own log file, so our log and health name the broker too.
func unlessOldForm(h handler, logClock *access.LogClock) handler {
	return handler{role: h.role, serve: func(c *caller, b *transport.Batch, f *wire.Frame) {
		refusal := protocol.RefuseOldForm(f)
		if refusal == nil {
			h.serve(c, b, f)
			return
		}
		b.Refuse(f.Ticket(), refusal)
		// A caller that may only read must not make the set count as failing.
		if addr := protocol.BrokerOfOldForm(f); addr != "" && h.role >= messages.RoleBroker {
			c.server.ns.Backend().Health.NoteRefusal(messages.ProblemRefused, addr, refusal.Error())
		}
		if logClock.TakeTurn() {
			c.server.log.Warn("refused a peer",
				zap.String("reason", "old_release"), zap.String("peer", c.conn.Addr), zap.Error(refusal))
		}
	}}
}

// orDesignation serves the code that a broker's election shares with an operator's choice of a
// master, which needs a higher role.
func orDesignation(forBrokers handler, designation *endpoint) handler {
	return handler{role: forBrokers.role, serve: func(c *caller, b *transport.Batch, f *wire.Frame) {
		if !protocol.Designates(f) {
			forBrokers.serve(c, b, f)
		} else if c.authorize(b, f, designation.Role) {
			designation.serve(c, b, f)
		}
	}}
}
