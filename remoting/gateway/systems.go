package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// callingSystem is what the gateway's actor keeps for an actor system that it replies to.
type callingSystem struct {
	writer *actor.PID
	hangUp func(error) // It ends the system's latest stream to us. It is nil on a host's remote.
}

// systemLost tells the gateway's actor that a system's writer can send no more.
type systemLost struct {
	kit.Internal
	address string
	cause   error
}

// writerFor returns the writer for a call's replies. It returns nil if the call has no sender, and beyond
// maxGatewayConnections, since one caller can name any number of addresses.
func (a *gatewayActor) writerFor(c *call) *actor.PID {
	if c.sender == nil {
		return nil
	}
	address, most := c.sender.GetAddress(), a.settings.MaxGatewayConnections
	if a.systems[address] == nil {
		if !a.isHosted && most > 0 && len(a.systems) >= most {
			a.reportLoss(address, c.hangUp, fmt.Errorf("it has maxGatewayConnections (%d) already", most))
			return nil
		}
		a.systems[address] = &callingSystem{writer: a.spawnWriter(address)}
	}
	s := a.systems[address]
	if c.hangUp != nil {
		s.hangUp = c.hangUp
	}
	return s.writer
}

// spawnWriter makes no child, so that the writer outlives a restart by the host.
func (a *gatewayActor) spawnWriter(address string) *actor.PID {
	w := a.newWriter()
	w.link = a.newLink(address, w.end)
	context.AfterFunc(w.ended, func() { a.tell(&systemLost{address: address, cause: context.Cause(w.ended)}) })
	a.writers.Add(1)
	return a.root.Spawn(actor.PropsFromProducer(func() actor.Actor { return w }))
}

// forgetSystem ends the brokers and watches of a system's actors, which may have missed replies.
func (a *gatewayActor) forgetSystem(lost *systemLost) {
	s := a.systems[lost.address]
	delete(a.systems, lost.address)
	a.ctx.Poison(s.writer)
	a.reportLoss(lost.address, s.hangUp, lost.cause)
	for _, c := range a.callers {
		if !c.isOwner || c.pid.GetAddress() != lost.address {
			continue
		}
		a.callerStopped(c.pid)
		if a.isHosted && errors.Is(lost.cause, errStalled) { // We cannot hang up, but the host's remote still works.
			notice, _ := Encode(messages.ErrBusy.With( // An error always encodes.
				"the gateway has ended this actor's brokers and watches, because its system did not read its replies"))
			a.ctx.Request(c.pid, notice)
			a.ctx.Unwatch(c.pid)
		}
	}
}

// reportLoss also ends the system's own stream. Its calls then fail at once, and its actors that
// watch the gateway's PID get a Terminated.
func (a *gatewayActor) reportLoss(address string, hangUp func(error), cause error) {
	address = fmt.Sprintf("%.100s", address) // The caller has written it.
	if !errors.Is(cause, errGone) {
		a.log.Warn("the gateway cannot reply to a system", zap.String("address", address), zap.Error(cause))
	}
	if hangUp != nil {
		hangUp(fmt.Errorf("namesrv's gateway cannot reply to %q: %w", address, cause))
	}
}
