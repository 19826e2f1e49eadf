package policy

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
)

// files is the three kinds of file, as they were last read. It belongs to one goroutine.
type files struct {
	log      *zap.Logger
	settings *messages.Settings

	rules     followed[access.Rules]
	addresses followed[addresses.Book]
	tls       followed[certs.Configs]
	hosts     *trustedHosts // It gives the rules if there is no access file.
	proxies   access.Networks

	sourceFails bool // The settings could not be read again, which a new certificate does not mend.
	portFails   bool
}

func newFiles(settings *messages.Settings, log *zap.Logger) *files {
	f := &files{log: log, settings: settings}
	f.rules = followed[access.Rules]{
		name:  "the access rules",
		paths: func() []string { return []string{settings.AccessFile} },
		parse: func() (*access.Rules, []string, error) { return access.Load(settings.AccessFile) },
	}
	f.addresses = followed[addresses.Book]{
		name:  "the address maps",
		paths: func() []string { return []string{settings.AddressFile} },
		parse: func() (*addresses.Book, []string, error) { return loadAddresses(settings, f.addresses.value) },
	}
	f.tls = followed[certs.Configs]{
		name:  "the TLS certificates",
		paths: func() []string { return certs.Paths(f.settings) },
		parse: func() (*certs.Configs, []string, error) { return certs.Load(f.settings) },
	}
	return f
}

// load returns all that is wrong.
func (f *files) load(scope Scope) error {
	badRules := f.loadRules()
	if scope == AccessOnly {
		return badRules
	}
	var badProxies, badAddresses error
	f.proxies, badProxies = access.ParseNetworks(f.settings.TrustedProxies)
	if f.settings.AddressFile != "" {
		badAddresses = f.addresses.start(f.log)
	}
	return errors.Join(
		about(fmt.Sprintf("trustedProxies is %q", f.settings.TrustedProxies), badProxies), badRules,
		about("addressFile", badAddresses), about("TLS", f.tls.start(f.log)))
}

func (f *files) loadRules() error {
	if f.settings.AccessFile != "" {
		return about("accessFile", f.rules.start(f.log))
	}
	if f.hosts != nil {
		return nil
	}
	trust, err := access.ParseTrust(f.settings)
	if err != nil {
		return about("trustedNetworks", err)
	}
	f.hosts = newTrustedHosts(trust, f.settings)
	f.rules.value = f.hosts.update(f.hosts.resolved)
	return nil
}

func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

func (f *files) poll() {
	f.rules.poll(f.log)
	f.addresses.poll(f.log)
	f.tls.poll(f.log)
}

func (f *files) logReloads() {
	f.rules.logReload(f.log)
	f.addresses.logReload(f.log)
	f.tls.logReload(f.log)
}

func (f *files) reload(source Source) {
	f.rules.reload(f.log)
	f.addresses.reload(f.log)

	read, err := source()
	if err == nil && weakensTLS(f.settings, read) {
		err = errors.New("the new settings drop the certificate or a check of clients, " +
			"as a half-saved file would; if that is meant, restart")
	}
	f.sourceFails = err != nil
	if err != nil {
		f.tls.noteReload(err)
		return
	}
	next, old := *read, f.settings
	if next.TLSServerMode != old.TLSServerMode { // The default of useTLS follows the mode.
		next.UseTLS = old.UseTLS
	}
	next.TLSServerMode, next.AccessFile, next.AddressFile = old.TLSServerMode, old.AccessFile, old.AddressFile
	next.TrustedProxies, next.TrustedNetworks = old.TrustedProxies, old.TrustedNetworks
	if next != *read {
		f.log.Warn("a change of tls.server.mode, accessFile, addressFile, trustedNetworks or trustedProxies " +
			"takes a restart")
	}
	f.settings = &next
	f.tls.reload(f.log)
}

func weakensTLS(old, next *messages.Settings) bool {
	checks := func(s *messages.Settings) []bool {
		return []bool{
			s.TLSServerCertPath != "", s.TLSServerTrustCertPath != "",
			s.TLSServerAuthClient, s.TLSServerNeedClientAuth == "require",
		}
	}
	return !slices.EqualFunc(checks(old), checks(next), func(had, has bool) bool { return has || !had })
}
