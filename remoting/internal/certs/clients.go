package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// loopholes describes how settings that look like mutual TLS let anyone in. They
// mean the same to Java's server, so they are not refused.
func loopholes(s *messages.Settings) []string {
	asks := s.TLSServerNeedClientAuth != "none"
	switch {
	case asks && !s.TLSServerAuthClient:
		return []string{"any client certificate is accepted; set tls.server.authClient=true to verify them"}
	case !asks && s.TLSServerAuthClient:
		return []string{"clients are not asked for a certificate; set tls.server.need.client.auth=require"}
	case s.TLSServerNeedClientAuth == "require" && s.TLSServerMode != "enforcing":
		return []string{"clients can still connect without TLS; set tls.server.mode=enforcing"}
	}
	return nil
}

// checksWithoutEffect describes the checks that are asked for, and that other settings leave without effect.
func checksWithoutEffect(s *messages.Settings) (warnings []string) {
	accepts := s.TLSServerMode != "disabled"
	if !accepts && (s.TLSServerAuthClient || s.TLSServerNeedClientAuth != "none") {
		warnings = append(warnings, "with tls.server.mode=disabled, no client shows a certificate; "+
			"set it to enforcing")
	}
	if accepts && s.TLSServerAuthClient && s.TLSServerTrustCertPath == "" {
		warnings = append(warnings, "any certificate of a public authority passes for a client; "+
			"set tls.server.trustCertPath")
	}
	if s.TLSClientAuthServer && !s.UseTLS {
		warnings = append(warnings, "tls.client.authServer verifies nobody while we dial without TLS; set useTLS=true")
	}
	if s.UseTLS && s.TLSClientTrustCertPath != "" && !s.TLSClientAuthServer {
		warnings = append(warnings, "tls.client.trustCertPath is not used, "+
			"so any certificate passes for a peer or broker; set tls.client.authServer=true")
	}
	return warnings
}

func clientAuth(s *messages.Settings) tls.ClientAuthType {
	need := s.TLSServerNeedClientAuth
	switch {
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

// checkKeyUsage refuses a client's certificate that may not be used to sign. Java checks that, and Go does not.
func checkKeyUsage(state tls.ConnectionState) error {
	for _, chain := range state.VerifiedChains {
		usage := chain[0].KeyUsage
		if usage != 0 && usage&x509.KeyUsageDigitalSignature == 0 {
			return errors.New("the client's certificate has a keyUsage without digitalSignature")
		}
	}
	return nil
}

// doubtfulAuthorities warns of each authority in a file whose clients Java accepts and Go may refuse.
func doubtfulAuthorities(path string, now time.Time) (warnings []string) {
	data, _ := readCertificates(path) // Loading it reports any error.
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		ca, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue
		}
		allowsClients := ca.ExtKeyUsage == nil ||
			slices.Contains(ca.ExtKeyUsage, x509.ExtKeyUsageClientAuth) ||
			slices.Contains(ca.ExtKeyUsage, x509.ExtKeyUsageAny)
		var doubt string
		switch {
		case now.After(ca.NotAfter):
			doubt = "has expired, so its clients are refused; renew it with the same key and name"
		case !allowsClients:
			doubt = "has an extendedKeyUsage without clientAuth, so its clients are refused; " +
				"issue it again with the same key and name"
		case ca.SignatureAlgorithm == x509.SHA1WithRSA || ca.SignatureAlgorithm == x509.ECDSAWithSHA1:
			doubt = "is signed with SHA-1; clients whose own certificates are, too, " +
				"are refused until those are signed with SHA-256"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf("%s: the authority %q %s", path, ca.Subject.String(), doubt))
	}
	return warnings
}
