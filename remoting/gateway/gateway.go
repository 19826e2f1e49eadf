// Package gateway offers a name server's requests and watches to actor systems in other
// processes, over protoactor's remote.
//
// # Serving
//
// [Listen] and [Serve] give the gateway a port of its own, as the setting gatewayAddress does.
// [Props] puts it on the host's own remote or cluster instead.
//
// The gateway has no signatures or encryption. A caller has the role that its address has over
// TCP, by trustedNetworks or the accessFile. With an accessFile, it only reads. The gateway
// replies by dialling the address that the caller's system gives as its own.
//
// # Calling
//
// The calling system must have started protoactor's remote. Plain Go code uses [Dial], which
// has the methods of [messages.API], and takes replies of any length.
//
// An actor sends what [Encode] returns to [PID], and passes each *wrapperspb.BytesValue that it
// gets to [Decode]. Replies come from that PID, with their requests' headers. The actor owns
// the brokers that it registers, with the name server or the controller, and its watches: they end
// when it stops, or when the connection is lost. It learns of that loss by watching the PID.
// A reply beyond gRPC's limit of 4 MiB is replaced by an error; see [MaxBytesHeader].
//
// # Versions of protoactor
//
// The wire protocol of protoactor's remote changed between 2024 and 2026, and neither version can
// read the other. A gateway with its own port serves both. One from Props serves only its host's
// version, and for a caller with the other, Dial returns an error that says so.
package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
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

// Gateway is a port for remote actor systems. It speaks the protocol of protoactor's remote
// itself, so no caller can address the name server's actors or its host's.
type Gateway struct {
	addr          string
	ended         context.Context
	unlist, close func()
}

// Listen is [Serve] on address, a host:port. The host may be 0.0.0.0: to each caller, the gateway
// goes by the address that the caller has dialled.
func Listen(address string, ns *actors.NameServer, log *zap.Logger) (*Gateway, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot listen on %s: %w", address, err)
	}
	return Serve(listener, ns, log)
}

// Serve serves ns in the background, until [Gateway.Close] or until ns stops. It serves callers
// with either version of protoactor, whichever one the host is built with. The logger may be nil.
//
// It fails, and closes the listener, if the accessFile cannot be read, and with tls.server.mode=enforcing.
func Serve(listener net.Listener, ns *actors.NameServer, log *zap.Logger) (*Gateway, error) {
	if err := Check(ns.Settings()); err != nil {
		_ = listener.Close()
		return nil, err
	}
	a, err := newGatewayActor(ns, log)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	g := &Gateway{addr: listener.Addr().String()}
	a.newLink = func(address string, lose func(error)) link {
		return &ownLink{address: address, ownAddress: g.addr, lose: lose}
	}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler) // It would log callers' payloads.
	}))
	_, _ = a.spawn(system, actorName, actor.PropsFromProducer(nil), system.Root) // The name is free.
	p := &port{
		shared: a.shared, TransportCredentials: insecure.NewCredentials(), address: g.addr, systemID: system.ID,
		connections: limits.NewConnections(a.settings.MaxGatewayConnections, 0),
	}
	server := p.newServer()
	var end context.CancelCauseFunc
	g.ended, end = context.WithCancelCause(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { end(server.Serve(listener)) })

	g.close = sync.OnceFunc(func() {
		if ns.Backend().Family.Stopping() {
			a.awaitLastReplies()
		}
		end(net.ErrClosed)
		a.beginClose()
		server.Stop()
		serving.Wait()
		p.readers.Wait()
		system.Root.Stop(a.self)
		<-a.stopped
		a.writers.Wait()
		system.Shutdown()
	})
	g.unlist, err = ports.Add(ns, a.policy, &ports.Port{Close: g.close, Err: g.Err})
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (p *port) newServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(p), grpc.ForceServerCodec(frameCodec{}), grpc.ConnectionTimeout(limits.StallTimeout(p.settings)),
		grpc.MaxConcurrentStreams(maxStreams), grpc.MaxRecvMsgSize(p.settings.MaxFrameBytes),
		grpc.WaitForHandlers(true))
	streams := []grpc.StreamDesc{describeStream(p.serveStream)}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: serviceName, Streams: streams}, nil)
	return server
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
// systems are the host's business, and so are TLS and the version of protoactor. The host's remote
// does not tell who has sent a message, so a caller is judged by the address in its PID, which it can forge.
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
		a.newLink = func(address string, lose func(error)) link { return newHostLink(system, address, lose) }
		if Check(a.settings) != nil {
			a.log.Warn("tls.server.mode=enforcing cannot reach the host's remote; give that TLS of its own")
		}
		return a.spawn(system, id, props, parent)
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

// Addr returns the host:port that the gateway listens on.
func (g *Gateway) Addr() string { return g.addr }

// Done is closed once the port accepts no more connections.
func (g *Gateway) Done() <-chan struct{} { return g.ended.Done() }

// Err returns why the port accepts no more connections, or nil while it does. After Close that is
// [net.ErrClosed]. If the listener has failed, the name server is not ready until you call Close.
func (g *Gateway) Err() error { return context.Cause(g.ended) }

// Close disconnects the callers and ends their watches. Their brokers stay in the
// routes until their timeouts.
func (g *Gateway) Close() {
	g.unlist()
	g.close()
}
