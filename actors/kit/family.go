package kit

import (
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// An actor is late once a message has waited for it this long.
const lateAfter = time.Second

// Notifier is the name of the member that dials brokers to give them a
// [messages.LowestIDChanged]. Only a server with a port has one.
const Notifier = "notify"

// Family is one name server's actors, by name. It holds none of their state.
type Family struct {
	Log *zap.Logger

	system    *actor.ActorSystem
	members   Writer[[]*Ref] // The Supervisor comes first. Once it runs, it alone adds to them.
	listeners []func(Event)
	started   chan struct{}
	stopState
}

// NewFamily returns a family with no members.
func NewFamily(system *actor.ActorSystem, log *zap.Logger) *Family {
	members, _ := NewState(new([]*Ref))
	f := &Family{Log: log, system: system, members: members, started: make(chan struct{})}
	f.done = make(chan struct{})
	f.unfinished.Store(1)
	f.calls, f.endCalls = context.WithCancel(context.Background())
	f.actors, f.endActors = context.WithCancel(context.Background())
	return f
}

// Add lists an actor before the family starts. The first is the Supervisor. If requests
// name the actor as their owner, read answers those that do not write; otherwise it is nil.
func (f *Family) Add(name string, instance actor.Actor, read ReadFunc) *Ref {
	r := f.newRef(name)
	r.instance, r.read = instance, read
	f.addMember(r)
	return r
}

func (f *Family) addMember(r *Ref) {
	members := append(slices.Clone(f.Members()), r)
	f.members.Publish(&members)
}

// Members returns the actors in the order in which they were added.
func (f *Family) Members() []*Ref { return *f.members.Load() }

// Supervisor returns the parent of the other members.
func (f *Family) Supervisor() *Ref { return f.Members()[0] }

// Member returns nil if no member has that name.
func (f *Family) Member(name string) *Ref {
	for _, r := range f.Members() {
		if r.name == name {
			return r
		}
	}
	return nil
}

// Owner returns the member that owns a piece of state, or nil.
func (f *Family) Owner(name messages.Owner) *Ref { return f.Member(string(name)) }

// OwnerOf returns a request's owner and its declaration, or the reply that refuses it.
func (f *Family) OwnerOf(request messages.Request) (*Ref, messages.Declaration, *messages.Error) {
	declaration, _ := messages.DeclarationOf(request) // One that is not declared names no owner.
	owner := f.Owner(declaration.Owner)
	switch {
	case owner != nil && (declaration.Writes || owner.read != nil):
		return owner, declaration, nil
	case declaration.Owner == messages.OwnerController:
		return nil, declaration, ControllerIsOff()
	}
	return nil, declaration, NotARequest(request)
}

// Ready returns the first error of the members that are a [ReadinessChecker], or nil.
func (f *Family) Ready() error {
	for _, r := range f.Members() {
		if checker, ok := r.instance.(ReadinessChecker); ok {
			if err := checker.Ready(); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadinessChecker is a member that can keep the server from counting as ready.
type ReadinessChecker interface {
	// Ready runs on its caller's goroutine, so it must read only published state.
	Ready() error
}

// Send sends a message from outside any actor.
func (f *Family) Send(to *actor.PID, message any) { f.system.Root.Send(to, message) }

// measureLateness keeps one probe in each mailbox, and counts the seconds for which it
// stays there.
func (f *Family) measureLateness() {
	if f.Stopping() {
		return
	}
	for _, r := range f.Members() {
		r.isLate.Store(r.isProbed.Load())
		if r.isProbed.Swap(true) {
			r.late.Add(int64(lateAfter))
		} else {
			r.Offer(&probe{Task{finish: func(error) { r.isProbed.Store(false) }}})
		}
	}
	time.AfterFunc(lateAfter, f.measureLateness)
}
