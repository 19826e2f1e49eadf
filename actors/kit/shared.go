package kit

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// adoption asks the Supervisor to spawn a member, unless it has one of that name.
type adoption struct {
	Task
	member *Ref
}

// Shared returns the handle of the member with that name, and first starts the member if
// the running family lacks it. That is how a package which imports ours, such as remoting,
// gets an actor that all of a server's ports share.
//
// build returns the actor, and the handle through which others use it. It must start
// nothing, since its results are dropped if another caller gets there first. Do not call
// Shared from the Supervisor.
func Shared[H any](f *Family, name string, build func(self *Ref) (actor.Actor, *H)) (*H, error) {
	if f.Stopping() {
		return nil, messages.ErrStopped
	}
	if f.Member(name) == nil {
		r := f.newRef(name)
		r.instance, r.handle = build(r)
		if err := f.Supervisor().Do(context.Background(), &adoption{member: r}); err != nil {
			return nil, err
		}
	}
	handle, _ := f.Member(name).handle.(*H) // Each name is used with one type.
	return handle, nil
}

func (f *Family) adopt(supervisor actor.Context, a *adoption) {
	if f.Stopping() {
		a.Finish(messages.ErrStopped)
		return
	}
	if f.Member(a.member.name) == nil {
		a.member.spawn(supervisor)
		f.addMember(a.member)
	}
	a.Finish(nil)
}
