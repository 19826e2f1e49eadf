package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"sync"
	"time"
)

// Each is made at its first use. Most servers need neither, and an RSA key takes
// a tenth of a second.
var (
	selfSignedECDSA = sync.OnceValues(func() (*tls.Certificate, error) {
		return certify(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	})
	selfSignedRSA = sync.OnceValues(func() (*tls.Certificate, error) {
		return certify(rsa.GenerateKey(rand.Reader, 2048))
	})
)

// selfSigned returns the ECDSA certificate if the client supports it, and otherwise the RSA one.
func selfSigned(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	anyName := *hello
	anyName.ServerName = ""
	certificate, err := selfSignedECDSA()
	if err != nil || anyName.SupportsCertificate(certificate) == nil {
		return certificate, err
	}
	return selfSignedRSA()
}

func certify(key crypto.Signer, keyErr error) (*tls.Certificate, error) {
	if keyErr != nil {
		return nil, keyErr
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "namesrv"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
