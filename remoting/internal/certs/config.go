// Package certs turns the tls.* settings and PEM files into TLS configurations.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Configs is TLS in both directions. Either is nil if that direction has none.
type Configs struct{ Accepting, Dialling *tls.Config }

// Load reads the files that the settings name.
func Load(s *messages.Settings) (c *Configs, warnings []string, err error) {
	c = &Configs{}
	accepts := s.TLSServerMode != "disabled"
	if !accepts && !s.UseTLS {
		return c, checksWithoutEffect(s), nil
	}
	allowed, warnings, err := parseSuites(s.TLSProtocols, s.TLSCiphers)
	warnings = append(warnings, checksWithoutEffect(s)...)
	if err == nil && accepts {
		warnings = append(warnings, loopholes(s)...)
		if s.TLSServerAuthClient {
			warnings = append(warnings, doubtfulAuthorities(s.TLSServerTrustCertPath, time.Now())...)
		}
		c.Accepting, err = accepting(s, allowed)
	}
	if err == nil && s.UseTLS {
		c.Dialling, err = dialling(s, allowed)
	}
	return c, warnings, err
}

// Paths returns the files that Load may read.
func Paths(s *messages.Settings) (paths []string) {
	if s.TLSServerMode != "disabled" {
		paths = append(paths, s.TLSServerCertPath, s.TLSServerKeyPath, s.TLSServerTrustCertPath)
	}
	if s.UseTLS {
		paths = append(paths, s.TLSClientCertPath, s.TLSClientKeyPath, s.TLSClientTrustCertPath)
	}
	return paths
}

func accepting(s *messages.Settings, allowed suites) (config *tls.Config, err error) {
	config = allowed.config()
	config.ClientAuth = clientAuth(s)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		return errors.Join(checkKeyUsage(state), allowed.verify(state))
	}
	config.Certificates, err = loadPair("tls.server", s.TLSServerCertPath, s.TLSServerKeyPath, s.TLSServerKeyPassword)
	switch {
	case err != nil:
		return nil, err
	case config.Certificates == nil && s.TLSTestModeEnable:
		config.GetCertificate = selfSigned
	case config.Certificates == nil:
		return nil, errors.New("with tls.test.mode.enable=false, " +
			"set tls.server.certPath and tls.server.keyPath, or tls.server.mode=disabled")
	}
	if s.TLSServerAuthClient && s.TLSServerTrustCertPath != "" {
		config.ClientCAs, err = LoadAuthorities(s.TLSServerTrustCertPath)
	}
	return config, err
}

// dialling returns the configuration for connections that this server opens. It checks the name in a certificate
// only if the system's authorities are trusted, since they sign a certificate for anybody. Java never checks the
// name, so the certificates from a cluster's own authority seldom name the address that a broker registers.
func dialling(s *messages.Settings, allowed suites) (config *tls.Config, err error) {
	config = allowed.config()
	config.InsecureSkipVerify = !s.TLSClientAuthServer || s.TLSClientTrustCertPath != ""
	config.Certificates, err = loadPair("tls.client", s.TLSClientCertPath, s.TLSClientKeyPath, s.TLSClientKeyPassword)
	if err != nil || !s.TLSClientAuthServer || s.TLSClientTrustCertPath == "" {
		return config, err
	}
	authorities, err := LoadAuthorities(s.TLSClientTrustCertPath)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return errors.Join(err, allowed.verify(state))
	}
	return config, err
}

// loadPair returns nil if the settings that start with prefix name no pair.
func loadPair(prefix, certPath, keyPath, password string) ([]tls.Certificate, error) {
	if certPath == "" && keyPath == "" {
		return nil, nil
	}
	if certPath == "" || keyPath == "" {
		return nil, fmt.Errorf("%s.certPath and %[1]s.keyPath must be set together", prefix)
	}
	pair, err := LoadPair(certPath, keyPath, Password{password, prefix + ".keyPassword"})
	return []tls.Certificate{pair}, err
}
