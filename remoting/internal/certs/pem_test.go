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
	const oldHeaders = "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n"
	for content, want := range map[string]string{
		"\x30\x82":                           "openssl pkey -inform DER",
		block("RSA PRIVATE KEY", oldHeaders): "openssl pkcs8 -topk8",
		block("ENCRYPTED PRIVATE KEY", ""):   "check tls.server.keyPassword",
	} {
		path := filepath.Join(t.TempDir(), "key")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := readKey(path, Password{"password", "tls.server.keyPassword"})
		require.ErrorContains(t, err, want)
	}
}

// The files are testdata/plain.pem after: openssl pkcs8 -topk8 -v1 NAME -passout pass:123456
func TestEncryptedKeysAreRead(t *testing.T) {
	want, err := os.ReadFile("testdata/plain.pem")
	require.NoError(t, err)
	for _, name := range []string{"PBE-SHA1-RC4-128", "PBE-SHA1-3DES", "PBE-MD5-DES", "PBES2"} {
		key, err := readKey("testdata/"+name+".pem", Password{Text: "123456"})
		require.NoError(t, err, name)
		require.Equal(t, string(want), string(key))
		_, err = readKey("testdata/"+name+".pem", Password{"654321", "the setting"})
		require.ErrorContains(t, err, "check the setting")
	}
	_, err = readKey("testdata/PBE-SHA1-RC2-40.pem", Password{Text: "123456"})
	require.ErrorContains(t, err, "openssl pkcs8 -topk8 -v2")
}
