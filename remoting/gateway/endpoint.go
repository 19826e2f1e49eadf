package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

const endpointPrefix = "namesrv-endpoint$"

// endpoint is what a calling system knows of a gateway's address. protoactor's remote tells a sender
// nothing: it dials a wrong port for ten seconds, leaks those connections, and drops the messages. So
// the address is probed before the first call, and again after each loss of the connection.
//
// An endpoint is kept in its system's registry of processes, so that all results of Dial share it.
type endpoint struct {
	ignoringProcess
	system  *actor.ActorSystem
	address string
	probed  chan struct{}
	lost    context.Context // Its cause says why calls must fail.
}

// awaitEndpoint returns the endpoint of an address once that has been probed.
func awaitEndpoint(ctx context.Context, system *actor.ActorSystem, address string) (*endpoint, error) {
	if isLocal(system, address) {
		return &endpoint{system: system, address: address, lost: context.Background()}, nil
	}
	if system.Address() == withoutRemote {
		return nil, fmt.Errorf("%w: this system has not started protoactor's remote", ErrUnavailable)
	}
	e := endpointOf(system, address)
	select {
	case <-e.probed:
		return e, nil
	case <-e.lost.Done():
		return nil, context.Cause(e.lost)
	case <-ctx.Done():
		return nil, e.nameInTimeout(ctx.Err())
	}
}

func endpointOf(system *actor.ActorSystem, address string) *endpoint {
	for {
		process, _ := system.ProcessRegistry.GetLocal(endpointPrefix + address)
		if e, isKnown := process.(*endpoint); isKnown {
			return e
		}
		lost, fail := context.WithCancelCause(context.Background())
		e := &endpoint{system: system, address: address, probed: make(chan struct{}), lost: lost}
		if pid, isFirst := system.ProcessRegistry.Add(e, endpointPrefix+address); isFirst {
			go e.probeAndFollow(func(cause error) {
				system.ProcessRegistry.Remove(pid) // This comes first, so that a caller who tries again gets a new one.
				fail(cause)
			})
			return e
		}
		fail(nil)
	}
}

// probeAndFollow has end called once: if the probe fails, or when the connection is lost.
func (e *endpoint) probeAndFollow(end func(error)) {
	if err := probe(e.address); err != nil {
		end(fmt.Errorf("%w: %w", ErrUnavailable, err))
		return
	}
	unsubscribe := onLoss(e.system, e.address, sync.OnceFunc(func() { end(e.lossError()) }))
	context.AfterFunc(e.lost, unsubscribe)
	close(e.probed)
}

func (e *endpoint) lossError() error {
	return fmt.Errorf("%w: the connection to %s was lost; most often the gateway has stopped, or cannot reply to "+
		"this system at %s", ErrUnavailable, e.address, e.system.Address())
}

// nameInTimeout names the gateway in the error of a context whose deadline has passed.
func (e *endpoint) nameInTimeout(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("the gateway at %s has not answered: %w", e.address, err)
}

// ignoringProcess is an actor.Process that ignores all that it is sent.
type ignoringProcess struct{}

func (ignoringProcess) SendUserMessage(*actor.PID, any)   {}
func (ignoringProcess) SendSystemMessage(*actor.PID, any) {}
func (ignoringProcess) Stop(*actor.PID)                   {}
