// Package certs turns the tls.* settings into a TLS server configuration.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Load reads the files that the settings name.
func Load(s *messages.Settings) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: clientAuth(s)}
	switch {
	case s.TLSServerCertPath != "" && s.TLSServerKeyPath != "":
		certificate, err := loadPair(s.TLSServerCertPath, s.TLSServerKeyPath, s.TLSServerKeyPassword)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	case s.TLSServerCertPath != "" || s.TLSServerKeyPath != "":
		return nil, errors.New("tls.server.certPath and tls.server.keyPath must be set together")
	case s.TLSTestModeEnable:
		certificate := sync.OnceValues(selfSigned) // Most servers never need it.
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() }
	default:
		return nil, errors.New("with tls.test.mode.enable=false, set tls.server.certPath and tls.server.keyPath, or tls.server.mode=disabled")
	}
	var err error
	if s.TLSServerAuthClient && s.TLSServerTrustCertPath != "" {
		config.ClientCAs, err = LoadAuthorities(s.TLSServerTrustCertPath)
	}
	return config, err
}

// Paths returns the files that Load reads.
func Paths(s *messages.Settings) (paths []string) {
	for _, path := range []string{s.TLSServerCertPath, s.TLSServerKeyPath, s.TLSServerTrustCertPath} {
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// Loophole describes how settings that look like mutual TLS let anyone in, or
// returns "". They mean the same to Java's server, so they are not refused.
func Loophole(s *messages.Settings) string {
	switch asks := s.TLSServerNeedClientAuth != "none"; {
	case asks && !s.TLSServerAuthClient:
		return "any client certificate is accepted; set tls.server.authClient=true to verify them"
	case !asks && s.TLSServerAuthClient:
		return "clients are not asked for a certificate; set tls.server.need.client.auth=require"
	case s.TLSServerNeedClientAuth == "require" && s.TLSServerMode != "enforcing":
		return "clients can still connect without TLS; set tls.server.mode=enforcing"
	}
	return ""
}

func clientAuth(s *messages.Settings) tls.ClientAuthType {
	switch need := s.TLSServerNeedClientAuth; {
	case need == "require" && s.TLSServerAuthClient:
		return tls.RequireAndVerifyClientCert
	case need == "require":
		return tls.RequireAnyClientCert
	case need == "optional" && s.TLSServerAuthClient:
		return tls.VerifyClientCertIfGiven
	case need == "optional":
		return tls.RequestClientCert
	}
	return tls.NoClientCert
}

func selfSigned() (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "namesrv"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
