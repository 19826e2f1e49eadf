// Package ports is the PortsActor, which knows a server's open ports. It closes them when the
// server stops, keeps the server from counting as ready while one has failed, and opens and
// closes the further ports that the addressFile names.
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
	// further ones, at its own host.
	Host string
	// Accept serves a further port in the background, and calls ended once that accepts no more.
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
	fitDue struct{ kit.Internal }
	// furtherEnded names a further port's listener, which has failed or which we have closed.
	furtherEnded struct {
		kit.Internal
		listener net.Listener
	}
)

// Add lists a port. Call remove before you close it. After an error, the port is not listed.
func Add(ns *actors.NameServer, rules *policy.Policy, port *Port) (remove func(), err error) {
	self, err := kit.Shared(ns.Backend().Family, "ports", func(self *kit.Ref) (actor.Actor, *kit.Ref) {
		a := &portsActor{self: self, policy: rules, hasAddressFile: ns.Settings().AddressFile != ""}
		a.further = map[int]net.Listener{}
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

	open      kit.Writer[[]*Port]  // The oldest comes first.
	further   map[int]net.Listener // These are the audiences' listeners, by port.
	portFails bool
}

func (a *portsActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started, *fitDue:
		if a.hasAddressFile {
			a.report(a.fitFurtherPorts())
			kit.After(ctx, policy.PollInterval, &fitDue{})
		}
	case *furtherEnded: // If it is still wanted, the next fit opens it again.
		maps.DeleteFunc(a.further, func(_ int, listener net.Listener) bool { return listener == message.listener })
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
		return a.fitFurtherPorts()
	}
	return nil
}

func (a *portsActor) remove(port *Port) {
	wasMain := port == a.mainPort()
	open := slices.DeleteFunc(slices.Clone(*a.open.Load()), func(p *Port) bool { return p == port })
	a.open.Publish(&open)
	if wasMain { // The next port, if there is one, takes the further ones over.
		a.closeFurtherPorts(nil)
		a.report(a.fitFurtherPorts())
	}
}

// mainPort returns the port that serves the further ones, or nil.
func (a *portsActor) mainPort() *Port {
	for _, port := range *a.open.Load() {
		if port.Accept != nil {
			return port
		}
	}
	return nil
}

func (a *portsActor) fitFurtherPorts() (failures error) {
	main := a.mainPort()
	if main == nil {
		return nil
	}
	var wanted []int
	for _, audience := range a.policy.Addresses().Audiences() {
		wanted = append(wanted, audience.Port)
		if audience.Port != 0 && a.further[audience.Port] == nil {
			failures = errors.Join(failures, a.listenFor(audience, main))
		}
	}
	if failures == nil { // Until the new ports are open, the old ones serve.
		a.closeFurtherPorts(wanted)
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
	a.further[audience.Port] = listener
	ended := func() { a.self.Offer(&furtherEnded{listener: listener}) }
	main.Accept(listener, addresses.OwnPort{Port: audience.Port, Audience: audience.Name}, ended)
	main.Log.Info("serving an audience", zap.String("audience", audience.Name), zap.String("address", address))
	return nil
}

func (a *portsActor) closeFurtherPorts(except []int) {
	for port, listener := range a.further {
		if !slices.Contains(except, port) {
			_ = listener.Close()
			delete(a.further, port)
		}
	}
}

// report logs only the first of a series of failures.
func (a *portsActor) report(err error) {
	if a.portFails == (err != nil) {
		return
	}
	a.portFails = err != nil
	a.policy.SetPortFails(a.portFails)
	if err != nil {
		a.mainPort().Log.Error("cannot open a port of the addressFile; trying again", zap.Error(err))
	}
}
