// Package gateway offers a name server's requests and watches to actor systems
// in other processes, over protoactor's remote.
//
// A caller sends [Encode]d requests to [PID] and gets encoded replies and events;
// plain Go code can use [Dial]. [Listen] opens a port for it, and [Props] puts it on
// the host's own remote or cluster.
//
// The gateway has no signatures or encryption. A caller has the role that its address
// has over TCP, by trustedNetworks or the accessFile. With an accessFile, it only reads.
package gateway

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/ports"
)

const (
	actorName = "namesrv"
	// One connection may have so many streams. protoactor uses only one.
	maxStreams = 4
)

// Gateway is a listener for remote actor systems. It has an actor system of its
// own, so that no caller can address the name server's actors or its host's.
type Gateway struct {
	addr          string
	unlist, close func()
}

// Listen serves ns on address, a host:port, until [Gateway.Close] or until ns
// stops. The host may be 0.0.0.0: to each caller, the gateway goes by the address
// that the caller dialled. The logger may be nil. As any use of protoactor's remote
// does, it silences gRPC's global logger. It fails if the accessFile cannot be read, and
// with tls.server.mode=enforcing.
func Listen(address string, ns *actors.NameServer, log *zap.Logger) (*Gateway, error) {
	if err := Check(ns.Settings()); err != nil {
		return nil, err
	}
	a, err := newGatewayActor(ns, log)
	if err != nil {
		return nil, err
	}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler) // It would log callers' payloads.
	}))
	p := &port{
		shared: a.shared, TransportCredentials: insecure.NewCredentials(), system: system,
		connections: limits.NewConnections(a.settings.MaxGatewayConnections, 0), open: make(chan struct{}),
	}
	endpoint, err := startRemote(system, address,
		grpc.Creds(p), grpc.StreamInterceptor(p.intercept), grpc.UnaryInterceptor(refuseUnary),
		grpc.ConnectionTimeout(limits.StallTimeout(a.settings)), grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxRecvMsgSize(a.settings.MaxFrameBytes), grpc.WaitForHandlers(true))
	if err != nil {
		a.beginClose()
		system.Shutdown()
		return nil, fmt.Errorf("the gateway cannot listen on %s: %w", address, err)
	}
	pid, _ := system.Root.SpawnNamed(actor.PropsFromProducer(a.producer), actorName) // The name is free.
	system.EventStream.Subscribe(func(event any) {
		if lost, ok := event.(*remote.EndpointTerminatedEvent); ok {
			tell(system, lost)
		}
	})
	close(p.open)

	// protoactor's graceful shutdown has data races, so its work is done here.
	g := &Gateway{addr: system.Address(), close: sync.OnceFunc(func() {
		if ns.Backend().Family.Stopping() {
			a.awaitLastReplies()
		}
		a.beginClose()
		endpoint.Shutdown(false)
		system.Root.Stop(pid)
		<-a.stopped
		for remoteAddress := range a.outboxes {
			system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: remoteAddress})
		}
		system.Shutdown()
	})}
	g.unlist, err = ports.Add(ns, a.policy, &ports.Port{Close: g.close})
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// Props is the gateway for a host that has started protoactor's remote or cluster
// itself, and so needs no further port:
//
//	pid, err := system.Root.SpawnNamed(gateway.Props(ns, log), "namesrv")
//
// Under that name, [PID] and [Dial] find it at the host's address; under any other,
// use [DialPID]. A restart by the host loses nothing. Stopping it is like closing a
// port: requests in flight may take effect unanswered, so stop ns first, after which
// it answers [messages.ErrStopped]. The port's limits and its defence against other
// systems are the host's business, and so is TLS. The host's remote does not tell who
// has sent a message, so a caller is judged by the address in its PID, which it can forge.
// The spawn fails if the accessFile cannot be read. The logger may be nil.
func Props(ns *actors.NameServer, log *zap.Logger) *actor.Props {
	return actor.PropsFromProducer(nil, actor.WithSpawnFunc(func(
		system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext,
	) (*actor.PID, error) {
		a, err := newGatewayActor(ns, log)
		if err != nil {
			return nil, err
		}
		a.isHosted = true
		if Check(a.settings) != nil {
			a.log.Warn("tls.server.mode=enforcing cannot reach the host's remote; give that TLS of its own")
		}
		return actor.DefaultSpawner(system, id, props.Clone(actor.WithProducer(a.producer)), parent)
	}))
}

// awaitLastReplies gives a stopped server's last replies the time to leave. gRPC does not
// tell when they have, so it waits until there have been none for a while.
func (s *shared) awaitLastReplies() {
	const interval, quietChecks, mostChecks = 10 * time.Millisecond, 5, 100
	for checks, quiet := 0, 0; checks < mostChecks && quiet < quietChecks; checks++ {
		time.Sleep(interval)
		quiet++
		if s.requests.Used()+s.replies.Used() > 0 {
			quiet = 0
		}
	}
}

func startRemote(
	system *actor.ActorSystem, address string, options ...grpc.ServerOption,
) (endpoint *remote.Remote, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	number, err := strconv.Atoi(portText)
	if err != nil {
		return nil, err
	}
	if strings.Contains(host, ":") { // protoactor joins host and port without the brackets of IPv6.
		host = "[" + host + "]"
	}
	config := remote.Configure(host, number, remote.WithServerOptions(options...))
	config.DialOptions = append(config.DialOptions, grpc.WithStreamInterceptor(reportingInterceptor(system)))
	config.MaxRetryCount = 1
	config.EndpointWriterQueueSize = 256 // The queue starts at this size. The default takes 16 MB for each system.
	config.EndpointWriterBatchSize = 1   // A batch of replies could exceed what the caller accepts at once.
	defer func() {
		if cause := recover(); cause != nil { // That is how protoactor reports a port in use.
			err = fmt.Errorf("%v", cause)
		}
	}()
	endpoint = remote.NewRemote(system, config)
	endpoint.Start()
	return endpoint, nil
}

// Addr returns the host:port that the gateway listens on.
func (g *Gateway) Addr() string { return g.addr }

// Close disconnects the callers and ends their watches. Their brokers stay in the
// routes until their timeouts.
func (g *Gateway) Close() {
	g.unlist()
	g.close()
}
