package remoting_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	// The runtime's own, seen while it works after a GC.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.runCleanups"))
}

type rig struct {
	*remoting.Server
	t    *testing.T
	ns   *actors.NameServer
	logs *observer.ObservedLogs
	dial func() (net.Conn, error)
}

type setup struct {
	settings []string // As key=value.
	pipes    bool     // In place of sockets, for the fake clock.
	standIn  func(*actors.NameServer) remoting.StandIn
	listener func(net.Listener) net.Listener
}

func start(t *testing.T, s setup) *rig {
	t.Helper()
	settings := messages.DefaultSettings()
	for _, line := range s.settings {
		key, value, _ := strings.Cut(line, "=")
		require.NoError(t, settings.Set(key, value))
	}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ns.Stop(context.Background())) })

	core, logs := observer.New(zap.InfoLevel)
	r := &rig{t: t, ns: ns, logs: logs}
	var listener net.Listener
	if s.pipes {
		pipes := newPipeListener()
		listener, r.dial = pipes, pipes.dial
	} else {
		listener = listen(t)
		r.dial = dialer(listener.Addr())
	}
	if s.listener != nil {
		listener = s.listener(listener)
	}
	var standIn remoting.StandIn
	if s.standIn != nil {
		standIn = s.standIn(ns)
	}
	r.Server, err = remoting.ServeStandIn(listener, ns, standIn, zap.New(core))
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func (r *rig) policy() *policy.Policy {
	p, err := policy.Open(r.ns, policy.AllFiles, nil)
	require.NoError(r.t, err)
	return p
}

// metric adds up the series that have a label's value, or all of them.
func (r *rig) metric(name, labelValue string) (sum float64) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r.Metrics())
	families, err := registry.Gather()
	require.NoError(r.t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "namesrv_"+name && (labelValue == "" || m.GetLabel()[0].GetValue() == labelValue) {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, patience, time.Millisecond, what)
}

// peer is a connection that is driven frame by frame.
type peer struct {
	net.Conn
	t *testing.T
}

func (r *rig) connect() *peer {
	r.t.Helper()
	socket, err := r.dial()
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = socket.Close() })
	require.NoError(r.t, socket.SetDeadline(time.Now().Add(10*patience)))
	return &peer{socket, r.t}
}

func frameOf(t *testing.T, request messages.Request, changes ...func(*wire.Frame)) []byte {
	t.Helper()
	frame, _, err := protocol.WriteRequest(request)
	require.NoError(t, err)
	for _, change := range changes {
		change(frame)
	}
	data, err := frame.Append(nil)
	require.NoError(t, err)
	return data
}

func (p *peer) send(data []byte) {
	p.t.Helper()
	_, err := p.Write(data)
	require.NoError(p.t, err)
}

func (p *peer) read() *wire.Frame {
	p.t.Helper()
	frame, err := wire.ReadFrame(p, 1<<30)
	require.NoError(p.t, err)
	return frame
}

func (p *peer) ask(request messages.Request, changes ...func(*wire.Frame)) *wire.Frame {
	p.t.Helper()
	p.send(frameOf(p.t, request, changes...))
	return p.read()
}

func (p *peer) requireServed() {
	p.t.Helper()
	require.Zero(p.t, p.ask(&messages.GetClusters{}).Code)
}

func (p *peer) requireClosed() {
	p.t.Helper()
	n, err := io.Copy(io.Discard, p)
	require.NotErrorIs(p.t, err, os.ErrDeadlineExceeded)
	require.Zero(p.t, n)
}

func requireRefusal(t *testing.T, reply *wire.Frame, code messages.Code, cause string) {
	t.Helper()
	require.EqualValues(t, code, reply.Code, reply.Remark)
	require.Contains(t, reply.Remark, cause)
}

func master(name string) *messages.RegisterBroker {
	return &messages.RegisterBroker{
		Cluster: "c", Group: name, Addr: name,
		Topics: []messages.TopicConfig{{Name: "t", Perm: 6}, {Name: "u", Perm: 6}},
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// pipeListener's connections are in memory, and seem to come from 127.0.0.1.
type pipeListener struct {
	accepted chan net.Conn
	closed   context.Context
	close    context.CancelFunc
}

type loopbackPipe struct{ net.Conn }

func (loopbackPipe) RemoteAddr() net.Addr { return (*pipeListener)(nil).Addr() }

func newPipeListener() *pipeListener {
	l := &pipeListener{accepted: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

func (l *pipeListener) dial() (net.Conn, error) {
	near, far := net.Pipe()
	l.accepted <- loopbackPipe{far}
	return near, nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case socket := <-l.accepted:
		return socket, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.close()
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

func dialer(addr net.Addr) func() (net.Conn, error) {
	return func() (net.Conn, error) { return net.Dial("tcp", addr.String()) }
}
