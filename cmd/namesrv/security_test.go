package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// listenAs serves TLS with a certificate for that address, which it makes one of the
// system's authorities for the commands that the test starts from now on.
func listenAs(t *testing.T, ip string) net.Listener {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	t.Setenv("SSL_CERT_FILE", write(t, filepath.Join(t.TempDir(), "ca.pem"), string(authority)))
	certificates := []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certificates})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func isTakenFor(t *testing.T, listener net.Listener) bool {
	t.Helper()
	socket, err := listener.Accept()
	require.NoError(t, err)
	defer socket.Close()
	return socket.(*tls.Conn).HandshakeContext(t.Context()) == nil
}

func TestWithTheSystemsAuthoritiesTheNameIsChecked(t *testing.T) {
	flags := []string{"--useTLS", "--tls.client.authServer", "--notifyMinBrokerIdChanged"}
	for named, want := range map[string]bool{"127.0.0.1": true, "127.0.0.2": false} {
		peer := listenAs(t, named)
		run(t, serveFlags(t.TempDir(), append(flags, "--peers", peer.Addr().String())...)...)
		require.Equal(t, want, isTakenFor(t, peer), "a peer with a certificate for %s", named)

		slave := listenAs(t, named)
		s := startServer(t, t.TempDir(), flags...)
		for _, broker := range []*messages.RegisterBroker{
			{Cluster: "c", Group: "a", ID: 1, Addr: slave.Addr().String()},
			{Cluster: "c", Group: "a", Addr: "127.0.0.1:1"},
		} {
			_, err := s.RegisterBroker(t.Context(), broker)
			require.NoError(t, err)
		}
		require.Equal(t, want, isTakenFor(t, slave), "a broker with a certificate for %s", named)
	}
}

func TestCommandsWithLittleAccess(t *testing.T) {
	dir := t.TempDir()
	access := write(t, filepath.Join(dir, "access"), "anonymous=lookup\nkey.ops.role=read\nkey.ops.secret=s")
	s := startServer(t, dir, "--accessFile", access)
	output, _ := command("route", "-n", s.addr, "orders")
	require.Contains(t, output, "No topic route info")

	require.Equal(t, 401, s.status("/metrics"))
	secured := strings.Replace(s.url(), "http:", "https:", 1)
	run(t, "watch", "--json", "--httpAddress", secured, "--tlsInsecure", "--accessKey=ops",
		"--secretKey=s").await(`"state"`)
}

func TestTheCommandsOwnSettingsBeatTheTLSFile(t *testing.T) {
	dir := t.TempDir()
	tlsFile := write(t, filepath.Join(dir, "tls.properties"), "tls.server.mode=enforcing\ntls.protocols=TLSv1.3")
	flags := []string{"--tls.config.file", tlsFile, "--tls.server.mode=permissive", "--tls.protocols=TLSv1.2"}
	run(t, append([]string{"check"}, serveFlags(dir, flags...)...)...).await("(?m)^ok$")
	s := startServer(t, dir, flags...)
	s.signal(syscall.SIGHUP)
	s.await("reloaded the TLS")
	_, err := s.GetClusters(t.Context())
	require.NoError(t, err)
	require.True(t, s.servesTLS(tls.VersionTLS12))
}

// A broker that the controller refuses never gets as far as the name server's port.
func TestTheConsoleNamesAStrangerAtTheControllersPort(t *testing.T) {
	t.Parallel()
	httpAddress := reusableAddress(t)
	c := newControlled(t, 1, "--trustedProxies", "127.0.0.1", "--httpAddress", httpAddress)
	stranger, err := net.Dial("tcp", c.addrs[0])
	require.NoError(t, err)
	defer stranger.Close()
	const header = `{"code":1005}`
	_, err = fmt.Fprintf(stranger, "PROXY TCP4 203.0.113.7 127.0.0.1 1 1\r\n\x00\x00\x00%c\x00\x00\x00%c%s",
		4+len(header), len(header), header)
	require.NoError(t, err)
	_, err = stranger.Read(make([]byte, 1)) // The refusal has begun to arrive.
	require.NoError(t, err)

	reply, err := http.Get("http://" + httpAddress + "/api/v1/overview")
	require.NoError(t, err)
	defer reply.Body.Close()
	overview, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.Contains(t, string(overview), "trustedNetworks=local,private,203.0.113.7")
}
