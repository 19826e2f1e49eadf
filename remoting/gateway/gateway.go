// Package gateway offers a name server's requests and watches to actor systems
// in other processes, over protoactor's remote.
//
// A caller sends [Encode]d requests to [PID] and gets encoded replies and events;
// plain Go code can use [Dial]. The gateway trusts its network: it has no
// authentication or encryption, and it connects to whatever address a caller
// gives as its own. With the setting accessFile, it only reads.
package gateway

import (
	"context"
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
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/actor-namesrv/namesrv/actors"
)

const (
	actorName = "namesrv"
	// On one connection; protoactor uses one.
	maxStreams = 4
)

// Gateway is a listener for remote actor systems. It has an actor system of its
// own, so that no caller can address the name server's actors or its host's.
type Gateway struct {
	addr  string
	close func()
}

// Listen serves ns on address, a host:port, until [Gateway.Close]. The logger
// may be nil. As any use of protoactor's remote does, it silences gRPC's global
// logger.
func Listen(address string, ns *actors.NameServer, log *zap.Logger) (*Gateway, error) {
	if log == nil {
		log = zap.NewNop()
	}
	log = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0) // Callers must not flood the log.
	}))
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler) // It would log callers' payloads.
	}))
	closing, beginClose := context.WithCancel(context.Background())
	relay := newRelay(closing, ns, log)
	filter := &inboundFilter{system: system, requests: relay.requests, log: log, open: make(chan struct{})}
	endpoint, err := startRemote(system, address,
		grpc.Creds(&door{
			TransportCredentials: insecure.NewCredentials(), closing: closing, most: int64(relay.settings.MaxGatewayConnections),
			requests: relay.requests, turn: make(chan struct{}, 1), log: log,
		}),
		grpc.ConnectionTimeout(relay.stallTimeout()), grpc.MaxConcurrentStreams(maxStreams),
		grpc.StreamInterceptor(filter.intercept), grpc.UnaryInterceptor(refuseUnary),
		grpc.MaxRecvMsgSize(relay.settings.MaxFrameBytes), grpc.WaitForHandlers(true))
	if err != nil {
		beginClose()
		system.Shutdown()
		return nil, fmt.Errorf("the gateway cannot listen on %s: %w", address, err)
	}
	pid, _ := system.Root.SpawnNamed(actor.PropsFromProducer(func() actor.Actor { return relay }), actorName) // The name is free.
	close(filter.open)

	// The library's graceful shutdown has data races, so its work is done here.
	return &Gateway{addr: system.Address(), close: sync.OnceFunc(func() {
		beginClose()
		endpoint.Shutdown(false)
		system.Root.Stop(pid)
		<-relay.stopped
		for remoteAddress := range relay.links {
			system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: remoteAddress})
		}
		system.Shutdown()
	})}, nil
}

func startRemote(system *actor.ActorSystem, address string, options ...grpc.ServerOption) (endpoint *remote.Remote, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, err
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	config := remote.Configure(host, port, remote.WithServerOptions(options...))
	config.DialOptions = append(config.DialOptions, grpc.WithStreamInterceptor(followLinks(system)))
	config.MaxRetryCount = 1
	config.EndpointWriterQueueSize = 256 // Its first size; the default costs 16 MB for each caller.
	config.EndpointWriterBatchSize = 1   // A batch of replies could exceed what the caller accepts at once.
	defer func() {
		if cause := recover(); cause != nil { // That is how it reports a port in use.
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
func (g *Gateway) Close() { g.close() }
