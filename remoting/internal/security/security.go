// Package security is a server's access rules, address maps and TLS, as their files now stand.
package security

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
)

// PollInterval is how often the files are looked at.
const PollInterval = 500 * time.Millisecond

// Source returns the settings as they would be read now.
type Source func() (*messages.Settings, error)

// Policy may be used from any goroutine.
type Policy struct {
	TrustedProxies access.Networks
	// PortFails says that a port of the addressFile cannot be opened.
	PortFails atomic.Bool

	log         *zap.Logger
	settings    *messages.Settings // It belongs to Follow.
	sourceFails atomic.Bool        // A new certificate does not mend that.
	rules       *followed[access.Rules]
	addresses   followed[addresses.Book]
	tls         followed[certs.Configs]
	reloads     chan Source
}

// Load reads the files that the settings name, and returns all that is wrong.
func Load(settings *messages.Settings, log *zap.Logger) (*Policy, error) {
	p := &Policy{log: log, settings: settings, rules: followRules(settings.AccessFile, log), reloads: make(chan Source, 1)}
	p.tls = followed[certs.Configs]{
		name: "the TLS certificates", log: log,
		paths: func() []string { return certs.Paths(p.settings) },
		load:  func() (*certs.Configs, []string, error) { return certs.Load(p.settings) },
	}
	p.addresses = followed[addresses.Book]{
		name: "the address maps", log: log,
		paths: func() []string { return []string{settings.AddressFile} },
		load: func() (*addresses.Book, []string, error) {
			book, err := addresses.Load(settings.AddressFile)
			return book, nil, cmp.Or(err, book.CheckPorts(ownPorts(settings)...))
		},
	}
	var badProxies, badRules, badAddresses error
	if settings.AddressFile != "" {
		badAddresses = p.addresses.read()
	}
	p.TrustedProxies, badProxies = access.ParseNetworks(settings.TrustedProxies)
	if settings.AccessFile != "" {
		badRules = p.rules.read()
	}
	return p, errors.Join(
		about(fmt.Sprintf("trustedProxies is %q", settings.TrustedProxies), badProxies), about("accessFile", badRules),
		about("addressFile", badAddresses), about("TLS", p.tls.read()))
}

// ownPorts returns those that the settings give to other uses.
func ownPorts(s *messages.Settings) []int {
	ports := []int{s.ListenPort}
	if s.HTTPAddress == "" {
		ports = append(ports, s.ListenPort+10000)
	}
	for _, address := range []string{s.HTTPAddress, s.GatewayAddress} {
		if _, text, err := net.SplitHostPort(address); err == nil {
			port, _ := strconv.Atoi(text) // The setting has been checked.
			ports = append(ports, port)
		}
	}
	return ports
}

func followRules(path string, log *zap.Logger) *followed[access.Rules] {
	return &followed[access.Rules]{
		name: "the access rules", log: log,
		paths: func() []string { return []string{path} },
		load:  func() (*access.Rules, []string, error) { return access.Load(path) },
	}
}

func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// Rules returns nil without an access file.
func (p *Policy) Rules() *access.Rules { return p.rules.current.Load() }

// Addresses returns nil without an address file.
func (p *Policy) Addresses() *addresses.Book { return p.addresses.current.Load() }

// Accepting returns nil if clients may not use TLS.
func (p *Policy) Accepting() *tls.Config { return p.tls.current.Load().Accepting }

// Dialling returns nil if the server's own connections do not use TLS.
func (p *Policy) Dialling() *tls.Config { return p.tls.current.Load().Dialling }

// Failing reports, for each kind of file, whether its last reload failed.
func (p *Policy) Failing() map[string]bool {
	return map[string]bool{
		"access": p.rules.failing.Load(), "addresses": p.addresses.failing.Load() || p.PortFails.Load(), "tls": p.tls.failing.Load() || p.sourceFails.Load(),
	}
}

// Reload asks Follow to read all files again, whether or not they have changed.
func (p *Policy) Reload(source Source) {
	select {
	case p.reloads <- source:
	default: // One is still to come.
	}
}

// Follow reloads what changes, until ctx ends.
func (p *Policy) Follow(ctx context.Context) {
	ticker := time.NewTicker(PollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			p.rules.poll()
			p.addresses.poll()
			p.tls.poll()
		case source := <-p.reloads:
			if p.settings.AccessFile != "" {
				p.rules.report(p.rules.read())
			}
			if p.settings.AddressFile != "" {
				p.addresses.report(p.addresses.read())
			}
			p.tls.report(p.reloadTLS(source))
		}
	}
}

func (p *Policy) reloadTLS(source Source) error {
	read, err := source()
	if err == nil && drops(p.settings, read) {
		err = errors.New("the new settings drop the certificate or a check of clients, as a half-saved file would; if that is meant, restart")
	}
	if p.sourceFails.Store(err != nil); err != nil {
		return err
	}
	next, old := *read, p.settings
	next.TLSServerMode, next.AccessFile, next.AddressFile, next.TrustedProxies = old.TLSServerMode, old.AccessFile, old.AddressFile, old.TrustedProxies
	if next != *read {
		p.log.Warn("a change of tls.server.mode, accessFile, addressFile or trustedProxies takes a restart")
	}
	p.settings = &next
	return p.tls.read()
}

func drops(old, next *messages.Settings) bool {
	kept := func(s *messages.Settings) []bool {
		return []bool{s.TLSServerCertPath != "", s.TLSServerTrustCertPath != "", s.TLSServerAuthClient, s.TLSServerNeedClientAuth == "require"}
	}
	return !slices.EqualFunc(kept(old), kept(next), func(had, has bool) bool { return has || !had })
}
