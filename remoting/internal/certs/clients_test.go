package certs

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestClientsThatJavaJudgesOtherwise(t *testing.T) {
	tomorrow := time.Now().AddDate(0, 0, 1)
	serversOnly := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, c := range []struct {
		template x509.Certificate
		isServed bool
		warning  string
	}{
		{x509.Certificate{NotAfter: tomorrow, KeyUsage: x509.KeyUsageDigitalSignature}, true, ""},
		{x509.Certificate{NotAfter: tomorrow, KeyUsage: x509.KeyUsageKeyEncipherment}, false, ""},
		{x509.Certificate{NotAfter: time.Unix(1, 0)}, false, "has expired"},
		{x509.Certificate{NotAfter: tomorrow, ExtKeyUsage: serversOnly}, false, "without clientAuth"},
	} {
		key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
		der, err := x509.CreateCertificate(rand.Reader, &c.template, &c.template, key.Public(), key)
		require.NoError(t, err)
		s := messages.DefaultSettings()
		s.TLSServerMode, s.TLSServerNeedClientAuth, s.TLSServerAuthClient = "enforcing", "require", true
		s.TLSServerTrustCertPath = filepath.Join(t.TempDir(), "ca.pem")
		encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
		oneLine := strings.ReplaceAll(string(encoded), "\n", " ")
		require.NoError(t, os.WriteFile(s.TLSServerTrustCertPath, []byte(oneLine), 0o600))

		server, warnings, err := Load(s)
		require.NoError(t, err)
		require.Len(t, warnings, min(1, len(c.warning)))
		require.Contains(t, strings.Join(warnings, ""), c.warning)
		client := &tls.Config{
			InsecureSkipVerify: true, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		}
		require.Equal(t, c.isServed, agreed(t, server.Accepting, client) != "none", "%+v", c.template)
	}
}
