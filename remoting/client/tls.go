package client

import (
	"cmp"
	"crypto/tls"

	"github.com/actor-namesrv/namesrv/remoting/internal/certs"
)

// TLSFiles names PEM files, in any form that the server takes for its own.
type TLSFiles struct {
	Authorities string // Empty is the system's.
	Certificate string // Empty shows none.
	Key         string // Empty if it is in the Certificate's file.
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
		pair, err := certs.LoadPair(cmp.Or(f.Certificate, f.Key), cmp.Or(f.Key, f.Certificate), certs.Password{Text: f.KeyPassword, Setting: "the key's password"})
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
