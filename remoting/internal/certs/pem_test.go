package certs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUnreadableKeySaysHowToConvertIt(t *testing.T) {
	block := func(kind, headers string) string {
		return "-----BEGIN " + kind + "-----\n" + headers + "AAAA\n-----END " + kind + "-----\n"
	}
	for content, want := range map[string]string{
		"\x30\x82": "openssl pkey -inform DER",
		block("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n"): "openssl pkcs8 -topk8",
		block("ENCRYPTED PRIVATE KEY", ""):                                               "check tls.server.keyPassword",
	} {
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := readKey(path, "password")
		require.ErrorContains(t, err, want)
	}
}
