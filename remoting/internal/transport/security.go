package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
	"github.com/actor-namesrv/namesrv/remoting/internal/reload"
)

const filePollInterval = 500 * time.Millisecond

// security is the access rules and certificates, as their files now stand.
type security struct {
	log            *zap.Logger
	trustedProxies access.Networks
	rules          *reload.Value[access.Rules] // Nil without an access file.
	tls            *reload.Value[tls.Config]   // Nil when TLS is disabled.
}

func newSecurity(settings *messages.Settings, log *zap.Logger) (s *security, err error) {
	s = &security{log: log}
	if s.trustedProxies, err = access.ParseNetworks(settings.TrustedProxies); err != nil {
		return nil, fmt.Errorf("trustedProxies is %q: %w", settings.TrustedProxies, err)
	}
	if path := settings.AccessFile; path != "" {
		if s.rules, err = reload.New(func() (*access.Rules, error) { return access.Load(path) }, path); err != nil {
			return nil, fmt.Errorf("accessFile: %w", err)
		}
	}
	if settings.TLSServerMode == "disabled" {
		return s, nil
	}
	if s.tls, err = reload.New(func() (*tls.Config, error) { return certs.Load(settings) }, certs.Paths(settings)...); err != nil {
		return nil, fmt.Errorf("TLS: %w", err)
	}
	if loophole := certs.Loophole(settings); loophole != "" {
		log.Warn(loophole)
	}
	return s, nil
}

func (s *security) currentRules() *access.Rules {
	if s.rules == nil {
		return nil
	}
	return s.rules.Get()
}

func (s *security) followFiles(ctx context.Context) {
	ticker := time.NewTicker(filePollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if s.rules != nil {
			s.poll("the access rules", s.rules.Poll)
		}
		if s.tls != nil {
			s.poll("the TLS certificates", s.tls.Poll)
		}
	}
}

func (s *security) poll(what string, poll func() (bool, error)) {
	if reloaded, err := poll(); err != nil {
		s.log.Error("cannot reload "+what+"; the old ones stay in force", zap.Error(err))
	} else if reloaded {
		s.log.Info("reloaded " + what)
	}
}

// AllowRead reports whether a client at remoteAddr, given as host:port, may read
// without a signature. It counts and logs a refusal.
func (s *Server) AllowRead(remoteAddr string) bool {
	addr, _ := netip.ParseAddrPort(remoteAddr) // An unknown address has no role of its own.
	role := s.security.currentRules().RoleAt(addr.Addr())
	if role < messages.RoleRead {
		s.refuse(refusedAccess, remoteAddr, fmt.Errorf("reading needs the role %v", messages.RoleRead))
	}
	return role >= messages.RoleRead
}

// ipOf returns the zero address for a client that has none.
func ipOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
