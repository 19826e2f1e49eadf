// Package ports is the PortsActor, which knows a server's open ports. It closes them when the
// server stops, keeps the server from counting as ready while one has failed, and opens and
// closes the ports that the addressFile gives to its audiences.
package ports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

// Port is a way into the server.
type Port struct {
	// Close must return once the port is free, and may be called more than once.
	Close func()
	// Err returns why the port accepts no more connections, or nil. It may be nil itself.
	Err func() error

	// A port of the name server's protocol also sets these. The oldest such port serves the
	// audiences' ports, at its own host.
	Host string
	// Accept serves an audience's port in the background, and calls ended once that accepts no more.
	Accept func(listener net.Listener, port addresses.OwnPort, ended func())
	Log    *zap.Logger
}

type (
	opened struct {
		kit.Task
		port *Port
	}
	closing struct {
		kit.Task
		port *Port
	}
	updateDue struct{ kit.Internal }
	// audiencePortEnded names the listener of an audience, which has failed or which we have closed.
	audiencePortEnded struct {
		kit.Internal
		listener net.Listener
	}
)

// Add lists a port. Call remove before you close it. After an error, the port is not listed.
func Add(ns *actors.NameServer, rules *policy.Policy, port *Port) (remove func(), err error) {
	self, err := kit.Shared(ns.Backend().Family, "ports", func(self *kit.Ref) (actor.Actor, *kit.Ref) {
		a := &portsActor{self: self, policy: rules, hasAddressFile: ns.Settings().AddressFile != ""}
		a.audiences = map[int]net.Listener{}
		a.open, _ = kit.NewState(new([]*Port))
		return a, self
	})
	if err != nil {
		return nil, err
	}
	remove = func() { _ = self.Do(context.Background(), &closing{port: port}) } // A stopped actor needs no telling.
	if err := self.Do(context.Background(), &opened{port: port}); err != nil {
		remove()
		return nil, err
	}
	return remove, nil
}

type portsActor struct {
	self           *kit.Ref
	policy         *policy.Policy
	hasAddressFile bool

	open           kit.Writer[[]*Port]  // The oldest comes first.
	audiences      map[int]net.Listener // These are the audiences' listeners, by port.
	cannotOpenPort bool
}

func (a *portsActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started, *updateDue:
		if a.hasAddressFile {
			a.report(a.updateAudiencePorts())
			kit.After(ctx, policy.PollInterval, &updateDue{})
		}
	case *audiencePortEnded: // If it is still wanted, the next update opens it again.
		maps.DeleteFunc(a.audiences, func(_ int, listener net.Listener) bool { return listener == message.listener })
	case *opened:
		message.Finish(a.add(message.port))
	case *closing:
		a.remove(message.port)
		message.Finish(nil)
	}
}

// Ready returns the error of a port that has failed, until its host closes it.
func (a *portsActor) Ready() error {
	for _, port := range *a.open.Load() {
		if port.Err != nil && port.Err() != nil {
			return port.Err()
		}
	}
	return nil
}

// Release closes the ports together, since each may give its clients half a second.
func (a *portsActor) Release() {
	var closes sync.WaitGroup
	for _, port := range *a.open.Load() {
		closes.Go(port.Close)
	}
	closes.Wait()
}

func (a *portsActor) add(port *Port) error {
	open := append(slices.Clone(*a.open.Load()), port)
	a.open.Publish(&open)
	if port == a.mainPort() {
		return a.updateAudiencePorts()
	}
	return nil
}

func (a *portsActor) remove(port *Port) {
	wasMain := port == a.mainPort()
	open := slices.DeleteFunc(slices.Clone(*a.open.Load()), func(p *Port) bool { return p == port })
	a.open.Publish(&open)
	if wasMain { // The next port, if there is one, takes the audiences' ports over.
		a.closeAudiencePorts(nil)
		a.report(a.updateAudiencePorts())
	}
}

// mainPort returns the port that serves the audiences' ports, or nil.
func (a *portsActor) mainPort() *Port {
	for _, port := range *a.open.Load() {
		if port.Accept != nil {
			return port
		}
	}
	return nil
}

func (a *portsActor) updateAudiencePorts() (failures error) {
	main := a.mainPort()
	if main == nil {
		return nil
	}
	var wanted []int
	for _, audience := range a.policy.Addresses().Audiences() {
		wanted = append(wanted, audience.Port)
		if audience.Port != 0 && a.audiences[audience.Port] == nil {
			failures = errors.Join(failures, a.listenFor(audience, main))
		}
	}
	if failures == nil { // Until the new ports are open, the old ones serve.
		a.closeAudiencePorts(wanted)
	}
	return failures
}

func (a *portsActor) listenFor(audience *addresses.Audience, main *Port) error {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // No RocketMQ program uses it.
	address := net.JoinHostPort(main.Host, strconv.Itoa(audience.Port))
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return fmt.Errorf("addressFile: %s.port: %w", audience.Name, err)
	}
	a.audiences[audience.Port] = listener
	ended := func() { a.self.Offer(&audiencePortEnded{listener: listener}) }
	main.Accept(listener, addresses.OwnPort{Port: audience.Port, Audience: audience.Name}, ended)
	main.Log.Info("serving an audience", zap.String("audience", audience.Name), zap.String("address", address))
	return nil
}

func (a *portsActor) closeAudiencePorts(except []int) {
	for port, listener := range a.audiences {
		if !slices.Contains(except, port) {
			_ = listener.Close()
			delete(a.audiences, port)
		}
	}
}

// report logs only the first of a series of failures.
func (a *portsActor) report(err error) {
	if a.cannotOpenPort == (err != nil) {
		return
	}
	a.cannotOpenPort = err != nil
	a.policy.SetPortFails(a.cannotOpenPort)
	if err != nil {
		a.mainPort().Log.Error("cannot open a port of the addressFile; trying again", zap.Error(err))
	}
}
