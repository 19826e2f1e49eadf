// Package owner is what the name server's actors are made of: published state,
// calls, recovery from panics, timers and a dispatcher.
package kit

import (
	"runtime"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// An actor is late once a message has waited for it this long.
const lateAfter = time.Second

// Family is one name server's actors, by name. It holds none of their state.
type Family struct {
	Log *zap.Logger

	system  *actor.ActorSystem
	members []*Ref // The head first.
	started chan struct{}
	done    chan struct{}
	drain   drain
}

// NewFamily returns a family with no members.
func NewFamily(system *actor.ActorSystem, log *zap.Logger) *Family {
	f := &Family{Log: log, system: system, started: make(chan struct{}), done: make(chan struct{})}
	f.drain.open()
	return f
}

// Add lists an actor, to be spawned after those that were added before it. The
// first is the head, the parent of the rest. If requests name the actor as their owner,
// read answers those that do not write; otherwise it is nil.
func (f *Family) Add(name string, instance actor.Actor, read ReadFunc) *Ref {
	r := &Ref{
		family: f, name: name, instance: instance, read: read,
		turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), passing: make(chan *Call, maxPassing),
	}
	f.members = append(f.members, r)
	return r
}

// Members returns the actors in the order in which they were added.
func (f *Family) Members() []*Ref { return f.members }

// Owner returns nil if no member has that name.
func (f *Family) Owner(name messages.Owner) *Ref {
	for _, r := range f.members {
		if r.name == string(name) {
			return r
		}
	}
	return nil
}

// OwnerOf returns a request's owner and its declaration, or the reply that
// refuses it.
func (f *Family) OwnerOf(request messages.Request) (*Ref, messages.Declaration, *messages.Error) {
	declaration, _ := messages.DeclarationOf(request) // One that is not declared names no owner.
	if r := f.Owner(declaration.Owner); r != nil && (declaration.Writes || r.read != nil) {
		return r, declaration, nil
	}
	switch declaration.Owner {
	case messages.OwnerController:
		return nil, declaration, ControllerIsOff()
	case messages.OwnerPort:
		return nil, declaration, messages.ErrFailed.With("only the name server's TCP port knows of its clients")
	default:
		return nil, declaration, NotARequest(request)
	}
}

// Send sends a message from outside any actor.
func (f *Family) Send(to *actor.PID, message any) { f.system.Root.Send(to, message) }

// Done is closed once every member has stopped.
func (f *Family) Done() <-chan struct{} { return f.done }

// measureLateness keeps one probe in each mailbox, and counts the seconds for
// which it stays there.
func (f *Family) measureLateness() {
	if f.Stopping() {
		return
	}
	for _, r := range f.members {
		if r.probing.Swap(true) {
			r.late.Add(int64(lateAfter))
		} else {
			r.Probe(func() { r.probing.Store(false) })
		}
	}
	time.AfterFunc(lateAfter, f.measureLateness)
}
