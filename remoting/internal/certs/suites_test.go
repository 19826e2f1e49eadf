package certs

import (
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func load(t *testing.T, protocols, ciphers string) (*Configs, []string, error) {
	t.Helper()
	settings := messages.DefaultSettings()
	settings.TLSProtocols, settings.TLSCiphers, settings.UseTLS = protocols, ciphers, true
	return Load(settings)
}

// agreed returns the suite that both sides accept, or "none".
func agreed(t *testing.T, server, client *tls.Config) string {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if socket, err := listener.Accept(); err == nil {
			_, _ = socket.Write([]byte{0})
			_ = socket.Close()
		}
	}()
	socket, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer socket.Close()
	session := tls.Client(socket, client)
	if _, err := io.ReadFull(session, []byte{0}); err != nil {
		return "none"
	}
	return tls.CipherSuiteName(session.ConnectionState().CipherSuite)
}

func TestProtocolsAndCiphersAreEnforced(t *testing.T) {
	const (
		ecdsa     = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
		rsa       = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"
		staticRSA = "TLS_RSA_WITH_AES_128_CBC_SHA"
		aes256    = "TLS_AES_256_GCM_SHA384"
		chacha    = "TLS_CHACHA20_POLY1305_SHA256"
	)
	for _, c := range []struct{ protocols, ciphers, offered, want string }{
		{"", "", ecdsa, ecdsa},
		{"", "", rsa, rsa},
		{"", "", staticRSA, staticRSA},
		{"", "", staticRSA + "," + rsa, rsa},
		{"TLSv1.3", "", ecdsa, "none"},
		{"TLSv1.3", ecdsa + "," + chacha, "", chacha},
		{"TLSv1.2", "", chacha, "none"},
		{"TLSv1.2, TLSv1.3", "", ecdsa, ecdsa},
		{"", rsa, "", rsa},
		{"", rsa, ecdsa + "," + aes256, "none"},
		{"", aes256, "", aes256},
		{"", aes256, rsa, "none"},
		{"", aes256, chacha, "none"},
	} {
		server, warnings, err := load(t, c.protocols, c.ciphers)
		require.NoError(t, err)
		require.Empty(t, warnings)
		client, _, err := load(t, "", c.offered)
		require.NoError(t, err)
		client.Dialling.ServerName = "namesrv.example"
		require.Equal(t, c.want, agreed(t, server.Accepting, client.Dialling), "%+v", c)
	}
}

func TestWhatCannotBeOfferedIsNamed(t *testing.T) {
	_, warnings, err := load(t, "TLSv1,TLSv1.2",
		"TLS_DHE_RSA_WITH_AES_128_GCM_SHA256,TLS_RSA_WITH_RC4_128_SHA,TLS_RSA_WITH_AES_128_CBC_SHA")
	require.NoError(t, err)
	require.Regexp(t, "offered: TLS_DHE_RSA_WITH_AES_128_GCM_SHA256, TLS_RSA_WITH_RC4_128_SHA\n.*TLSv1 is not",
		strings.Join(warnings, "\n"))
	for _, c := range [][3]string{
		{"TLSv1.1", "", "nothing to offer"}, {"TLSv1.2", "TLS_AES_128_GCM_SHA256", "nothing to offer"},
		{"1.3", "", `has "1.3"`},
	} {
		_, _, err := load(t, c[0], c[1])
		require.ErrorContains(t, err, c[2])
	}
}
