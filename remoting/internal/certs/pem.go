package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

// LoadAuthorities reads a file of PEM certificates.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	data, err := readCertificates(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s has no valid certificate", path)
	}
	return pool, nil
}

// Password opens an encrypted key. Setting says where the user gives it, for error messages.
type Password struct{ Text, Setting string }

// LoadPair reads a PEM certificate chain and its key.
func LoadPair(certPath, keyPath string, password Password) (tls.Certificate, error) {
	chain, err := readCertificates(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readKey(keyPath, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return pair, fmt.Errorf("cannot use %s with %s: %w", certPath, keyPath, err)
	}
	return pair, nil
}

func readCertificates(path string) ([]byte, error) {
	data, block, err := readPEM(path, "CERTIFICATE")
	if err == nil && block == nil {
		err = fmt.Errorf("%s has no PEM certificate; "+
			"if it is DER, convert it with: openssl x509 -inform DER -in %[1]s -out cert.pem", path)
	}
	return data, err
}

// readKey returns the key as unencrypted PEM.
func readKey(path string, password Password) ([]byte, error) {
	data, block, err := readPEM(path, "PRIVATE KEY")
	convert := "openssl pkcs8 -topk8 -v2 aes-256-cbc -in " + path + " -out key.pem"
	switch {
	case err != nil:
		return nil, err
	case block == nil:
		return nil, fmt.Errorf("%s has no PEM private key; "+
			"convert DER with: openssl pkey -inform DER -in %[1]s -out key.pem, "+
			"or PKCS#12 with: openssl pkcs12 -nocerts -nodes -in %[1]s -out key.pem", path)
	case block.Headers["DEK-Info"] != "":
		return nil, fmt.Errorf("%s is encrypted in OpenSSL's old form; convert it with: %s", path, convert)
	case block.Type != "ENCRYPTED PRIVATE KEY":
		return data, nil
	case password.Text == "":
		return nil, fmt.Errorf("%s is encrypted; set %s", path, password.Setting)
	}
	der, err := decrypt(block.Bytes, password.Text)
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s (%w); check %s, "+
			"or convert an older cipher with: %s -provider legacy -provider default",
			path, err, password.Setting, convert)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

// boundary matches the start or end of a PEM block. Java finds one anywhere, and Go only on a line of its own, so
// readPEM puts each on its own line.
var boundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// readPEM returns a file's content, and its first block of a kind, if any.
func readPEM(path, kind string) ([]byte, *pem.Block, error) {
	data, err := configfile.Read(path)
	// A file that was joined from several may have a BOM in the middle.
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	data = []byte(boundary.ReplaceAllString(text, "\n$1\n"))
	block, rest := pem.Decode(data)
	for block != nil && !strings.HasSuffix(block.Type, kind) {
		block, rest = pem.Decode(rest)
	}
	return data, block, err
}
