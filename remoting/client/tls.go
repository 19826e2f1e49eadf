package client

import (
	"cmp"
	"crypto/tls"

	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
)

// TLSFiles names PEM files, in any form that the server takes for its own.
type TLSFiles struct {
	Authorities string // If it is empty, the system's authorities are trusted.
	Certificate string // If it and Key are empty, the client shows no certificate.
	Key         string // It may be empty if the key is in the Certificate's file.
	KeyPassword string
}

// Load returns a configuration for [Config.TLS].
func (f TLSFiles) Load() (config *tls.Config, err error) {
	config = &tls.Config{}
	if f.Authorities != "" {
		if config.RootCAs, err = certs.LoadAuthorities(f.Authorities); err != nil {
			return nil, err
		}
	}
	if f.Certificate != "" || f.Key != "" {
		password := certs.Password{Text: f.KeyPassword, Setting: "the key's password"}
		pair, err := certs.LoadPair(cmp.Or(f.Certificate, f.Key), cmp.Or(f.Key, f.Certificate), password)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
