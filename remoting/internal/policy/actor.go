package policy

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

// PollInterval is how often the files are looked at.
const PollInterval = 500 * time.Millisecond

type (
	// load reads the files of a scope, and has them followed from then on.
	load struct {
		kit.Task
		scope Scope
		log   *zap.Logger
	}
	reload struct {
		kit.Internal
		source Source
	}
	portFails struct {
		kit.Internal
		fails bool
	}
	pollDue    struct{ kit.Internal }
	resolveDue struct{ kit.Internal }
	// resolved brings the addresses of each of the trusted hosts' names.
	resolved struct {
		kit.Internal
		addrs [][]netip.Addr
	}
)

type policyActor struct {
	self      *kit.Ref
	state     kit.Writer[view]
	files     *files
	strangers []refusedStranger
}

func (a *policyActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		kit.After(ctx, PollInterval, &pollDue{})
	case *load:
		a.load(message)
	case *pollDue:
		a.files.poll()
		kit.After(ctx, PollInterval, message)
	case *reload:
		a.files.reload(message.source)
	case *portFails:
		a.files.portFails = message.fails
	case *resolveDue:
		a.resolve()
	case *resolved:
		a.files.rules.value = a.files.hosts.update(message.addrs)
		kit.After(ctx, hostsInterval, &resolveDue{})
	case *refused:
		a.noteStranger(message)
	}
	a.publish()
	a.files.logReloads() // Whoever reads of a reload in the log must find it in force.
}

func (a *policyActor) load(task *load) {
	a.files.log = cmp.Or(task.log, a.files.log)
	hadHosts := a.files.hosts != nil
	err := a.files.load(task.scope)
	if !hadHosts && a.files.hosts != nil {
		a.resolve()
	}
	a.publish()
	task.Finish(err)
}

// resolve asks DNS away from the actor, so that slow DNS delays no reload.
func (a *policyActor) resolve() {
	hosts := *a.files.hosts
	result := &resolved{addrs: hosts.resolved}
	a.self.Go(func(ctx context.Context) { result.addrs = hosts.resolveNames(ctx) }, result)
}

func (a *policyActor) publish() {
	f := a.files
	a.state.Publish(&view{
		log: f.log, rules: f.rules.value, addresses: f.addresses.value, tls: f.tls.value, proxies: f.proxies,
		strangers: a.strangers,
		failing: map[string]bool{
			"access":    f.rules.fails,
			"addresses": f.addresses.fails || f.portFails,
			"tls":       f.tls.fails || f.sourceFails,
		},
	})
}
