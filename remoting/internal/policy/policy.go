// Package policy is the PolicyActor, which owns the access rules, the address maps and the
// TLS certificates, and keeps them in step with their files. A server has one, which TCP,
// HTTP and the gateway share.
package policy

import (
	"cmp"
	"context"
	"crypto/tls"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
)

// Scope is the files that a way in needs.
type Scope int

// The scopes.
const (
	AccessOnly Scope = iota
	AllFiles
)

// Source returns the settings as they would be read now.
type Source func() (*messages.Settings, error)

// view is what the actor publishes. A pointer is nil until its file has been loaded.
type view struct {
	log       *zap.Logger
	rules     *access.Rules
	addresses *addresses.Book
	tls       *certs.Configs
	proxies   access.Networks
	failing   map[string]bool
	strangers []refusedStranger // The oldest comes first.
}

// Policy is the PolicyActor as others see it. It may be used from any goroutine.
type Policy struct {
	actor *kit.Ref
	state kit.Reader[view]

	refusals, controllerRefusals atomic.Uint64
	logClock                     access.LogClock // It is for the refusals that name no known key.
}

// Open returns the server's Policy, once that has loaded the files of the scope. From then on
// the Policy writes to log, unless that is nil.
//
// The error has all that is wrong in the files. There is a Policy even then. If it has
// never loaded the access file, it refuses everybody until that is mended.
func Open(ns *actors.NameServer, scope Scope, log *zap.Logger) (*Policy, error) {
	family := ns.Backend().Family
	writer, reader := kit.NewState(&view{log: family.Log})
	p, err := kit.Shared(family, "policy", func(self *kit.Ref) (actor.Actor, *Policy) {
		a := &policyActor{self: self, state: writer, files: newFiles(ns.Settings(), family.Log)}
		return a, &Policy{actor: self, state: reader}
	})
	if err != nil {
		return &Policy{state: reader}, err
	}
	return p, p.actor.Do(context.Background(), &load{scope: scope, log: log})
}

// Check reads the files as Open would, and returns or logs what is wrong in them.
func Check(settings *messages.Settings, log *zap.Logger) error {
	return newFiles(settings, log).load(AllFiles)
}

// Reload has all files read again, whether or not they have changed. Reloads happen in the
// background, in the order in which they were asked for.
func (p *Policy) Reload(source Source) { p.actor.Offer(&reload{source: source}) }

// SetPortFails says whether a port of the addressFile cannot be opened.
func (p *Policy) SetPortFails(fails bool) { p.actor.Offer(&portFails{fails: fails}) }

// HasRules reports whether the access rules have ever been read without an error.
func (p *Policy) HasRules() bool { return p.state.Load().rules != nil }

var noRules access.Rules

// Rules returns the same pointer for as long as the rules stay the same.
func (p *Policy) Rules() *access.Rules { return cmp.Or(p.state.Load().rules, &noRules) }

// Addresses returns nil without an address file.
func (p *Policy) Addresses() *addresses.Book { return p.state.Load().addresses }

// TrustedProxies returns the networks whose PROXY headers are believed. It needs AllFiles.
func (p *Policy) TrustedProxies() access.Networks { return p.state.Load().proxies }

// Accepting returns nil if clients may not use TLS. It needs AllFiles.
func (p *Policy) Accepting() *tls.Config { return p.state.Load().tls.Accepting }

// Dialling returns nil if the server's own connections do not use TLS. It needs AllFiles.
func (p *Policy) Dialling() *tls.Config { return p.state.Load().tls.Dialling }

// Failing reports, for each kind of file, whether its latest content is not in force. The
// caller must not write to the map.
func (p *Policy) Failing() map[string]bool { return p.state.Load().failing }
