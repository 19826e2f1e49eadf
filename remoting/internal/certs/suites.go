package certs

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// suites is the cipher suites that tls.protocols and tls.ciphers leave. A version
// of TLS that has none is not offered.
type suites struct{ tls12, tls13 []uint16 }

// Java's server offers these by default, and Go does not. Go chooses them only if a client has no other.
var withoutForwardSecrecy = []uint16{
	tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
}

func items(list string) []string {
	return strings.FieldsFunc(strings.ToUpper(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func parseSuites(protocols, ciphers string) (allowed suites, warnings []string, err error) {
	allowed, lacking := suitesNamed(items(ciphers))
	if len(lacking) > 0 {
		warnings = append(warnings, "tls.ciphers: these are unknown, broken or not in Go, and are not offered: "+
			strings.Join(lacking, ", "))
	}
	if protocols != "" {
		all := allowed
		allowed = suites{}
		for _, name := range items(protocols) {
			switch name {
			case "TLSV1.2":
				allowed.tls12 = all.tls12
			case "TLSV1.3":
				allowed.tls13 = all.tls13
			case "TLSV1.1", "TLSV1", "SSLV3", "SSLV2", "SSLV2HELLO":
				warnings = append(warnings, "tls.protocols: "+strings.Replace(name, "V", "v", 1)+
					" is not offered, as in today's Java; clients need TLSv1.2")
			default:
				return allowed, warnings, fmt.Errorf("tls.protocols has %q, but takes TLSv1.2 and TLSv1.3", name)
			}
		}
	}
	if allowed.tls12 == nil && allowed.tls13 == nil {
		err = errors.New("tls.protocols and tls.ciphers leave nothing to offer; " +
			"allow TLSv1.3 with a suite such as TLS_AES_128_GCM_SHA256, " +
			"or TLSv1.2 with one such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
	}
	return allowed, warnings, err
}

// suitesNamed returns the suites with these names, and the names that cannot be offered. Without any name, it
// returns the default suites.
func suitesNamed(names []string) (found suites, lacking []string) {
	lacking = slices.Clone(names)
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		isDefault := !suite.Insecure || slices.Contains(withoutForwardSecrecy, suite.ID)
		isWanted := slices.Contains(names, suite.Name) || len(names) == 0 && isDefault
		// Java disables the broken ciphers too.
		isBroken := strings.Contains(suite.Name, "_RC4_") || strings.Contains(suite.Name, "_3DES_")
		if isBroken || !isWanted {
			continue
		}
		lacking = slices.DeleteFunc(lacking, func(name string) bool { return name == suite.Name })
		if slices.Contains(suite.SupportedVersions, tls.VersionTLS13) {
			found.tls13 = append(found.tls13, suite.ID)
		} else {
			found.tls12 = append(found.tls12, suite.ID)
		}
	}
	return found, lacking
}

func (s suites) config() *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS12, CipherSuites: s.tls12,
		VerifyConnection: s.verify, GetConfigForClient: s.hideForbidden,
	}
	if s.tls12 == nil {
		config.MinVersion = tls.VersionTLS13
	}
	if s.tls13 == nil {
		config.MaxVersion = tls.VersionTLS12
	}
	return config
}

// forbids reports whether id is a suite of TLS 1.3 that the settings leave out.
func (s suites) forbids(id uint16) bool {
	const tls13Family = 0x13
	return id>>8 == tls13Family && !slices.Contains(s.tls13, id)
}

// verify enforces the suites of TLS 1.3, for which Go has no setting.
func (s suites) verify(state tls.ConnectionState) error {
	if s.forbids(state.CipherSuite) {
		return fmt.Errorf("%s is not in tls.ciphers", tls.CipherSuiteName(state.CipherSuite))
	}
	return nil
}

// hideForbidden blanks the forbidden suites in a client's hello, so that Go does not choose one that verify would
// refuse while the client also offers one that is allowed. This works because Go chooses from this very slice, and
// signs the hello as it arrived. Should Go ever copy the slice, a test fails, and verify still refuses the suite.
func (s suites) hideForbidden(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	for i, id := range hello.CipherSuites {
		// A hello that is changed cannot be retried, so suites that Go lacks are left alone.
		if s.forbids(id) && s.tls13 != nil && id <= tls.TLS_CHACHA20_POLY1305_SHA256 {
			hello.CipherSuites[i] = 0
		}
	}
	return nil, nil
}
