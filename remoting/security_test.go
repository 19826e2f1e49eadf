package remoting_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pires/go-proxyproto"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const rules = `
key.ops.role=admin
key.ops.secret=ops-secret
key.producer.role=lookup
key.producer.secret=producer-secret
key.app.role=read
key.app.secret=app-secret
key.brokers.role=broker
key.brokers.secret=brokers-secret
network.brokers.role=broker
network.brokers.cidr=192.0.2.0/24, 2001:db8::/32
`

func signed(key, secret string) func(*wire.Frame) { return func(f *wire.Frame) { f.Sign(key, secret) } }

// role finds the highest role whose request is let through.
func (p *peer) role(changes ...func(*wire.Frame)) string {
	role := "none"
	for i, request := range []messages.Request{
		&messages.GetRoute{Topic: "t"}, &messages.GetClusters{}, &messages.Heartbeat{}, &messages.GetSettings{},
	} {
		if p.ask(request, changes...).Code != int64(messages.ErrDenied) {
			role = []string{"lookup", "read", "broker", "admin"}[i]
		}
	}
	return role
}

func TestSignaturesGiveRoles(t *testing.T) {
	r := start(t, setup{settings: []string{"accessFile=" + writeFile(t, "access", rules)}})
	p := r.connect()
	require.Equal(t, "admin", p.role(signed("ops", "ops-secret")))
	require.Equal(t, "broker", p.role(signed("brokers", "brokers-secret")))
	require.Equal(t, "read", p.role(signed("app", "app-secret")))
	require.Equal(t, "none", p.role(signed("ops", "app-secret")))
	require.Equal(t, "none", p.role())
	requireRefusal(t, p.ask(master("a"), func(f *wire.Frame) {
		f.Body = []byte("not decoded")
	}), messages.ErrDenied, "role broker")
	require.Empty(t, r.ns.View().Brokers())
	r.await("the warnings", func() bool { return r.logs.Len() >= 4 })
	require.Equal(t, 4, r.logs.Len(), "one line for each key that was refused, and one for no key")
	require.NotContains(t, fmt.Sprint(r.logs.All()), "-secret")
}

func TestAZoneThatIsAddedAfterSigningPassesOnlyInReads(t *testing.T) {
	p := start(t, setup{settings: []string{"accessFile=" + writeFile(t, "access", rules)}}).connect()
	zone := func(f *wire.Frame) {
		f.Fields = append(f.Fields, wire.Field{Key: "__ZONE_NAME", Value: "east"},
			wire.Field{Key: "__ZONE_MODE", Value: "true"})
	}
	require.Equal(t, "admin", p.role(zone, signed("ops", "ops-secret")))
	require.Equal(t, "read", p.role(signed("ops", "ops-secret"), zone))
	require.Equal(t, "lookup", p.role(signed("producer", "producer-secret"), zone))
	require.Equal(t, "none", p.role(signed("ops", "app-secret"), zone))
}

func TestAccessRulesAreReloaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := writeFile(t, "access", "anonymous=read")
		r := start(t, setup{pipes: true, settings: []string{"accessFile=" + path}})
		p := r.connect()
		require.Equal(t, "read", p.role(signed("unknown", "key")))
		for _, edit := range [][2]string{
			{"anonymous=broker", "broker"}, {"anonymous=root", "broker"}, {"", "broker"}, {"# Generated.", "broker"},
			{"anonymous=none", "none"},
		} {
			require.NoError(t, os.WriteFile(path, []byte(edit[0]), 0o600))
			time.Sleep(2 * time.Second)
			require.Equal(t, edit[1], p.role())
			require.Equal(t, edit[0] != "anonymous="+edit[1], r.metric("reload_failing", "access") == 1)
		}
		require.Equal(t, 3, r.logs.FilterMessageSnippet("the old ones stay").Len())
	})
}

func proxyHeader(t *testing.T, version byte, source string) []byte {
	t.Helper()
	addr := &net.TCPAddr{IP: net.ParseIP(source), Port: 1}
	header, err := proxyproto.HeaderProxyFromAddrs(version, addr, addr).Format()
	require.NoError(t, err)
	return header
}

func TestAProxyIsBelievedOnlyIfTrusted(t *testing.T) {
	accessFile := "accessFile=" + writeFile(t, "access", rules+"network.local.role=admin\nnetwork.local.cidr=127.0.0.1")
	for trusted, want := range map[string]string{"127.0.0.0/8": "broker", "": "none"} {
		r := start(t, setup{pipes: true, settings: []string{accessFile, "trustedProxies=" + trusted}})
		require.Equal(t, "admin", r.connect().role())
		for _, header := range [][]byte{
			proxyHeader(t, 1, "192.0.2.7"), proxyHeader(t, 2, "192.0.2.7"), proxyHeader(t, 2, "2001:db8::7"),
		} {
			for _, useTLS := range []bool{false, true} {
				p := r.connect()
				for _, b := range header {
					p.send([]byte{b})
				}
				if useTLS {
					p = p.secured(&tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12})
				}
				require.Equal(t, want, p.role())
			}
		}
	}
}

func (p *peer) secured(config *tls.Config) *peer { return &peer{tls.Client(p.Conn, config), p.t} }

func (p *peer) isServed() bool {
	_, _ = p.Write(frameOf(p.t, &messages.GetClusters{})) // The read fails too.
	_, err := wire.ReadFrame(p, 1<<20)
	return err == nil
}

func TestTLSModes(t *testing.T) {
	for mode, want := range map[string][2]bool{
		"disabled": {true, false}, "permissive": {true, true}, "enforcing": {false, true},
	} {
		r := start(t, setup{settings: []string{"tls.server.mode=" + mode}})
		require.Equal(t, want, [2]bool{
			r.connect().isServed(), r.connect().secured(&tls.Config{InsecureSkipVerify: true}).isServed(),
		}, mode)
	}
}

// identity is a self-signed certificate. Its key's password is "password".
type identity struct {
	certificate tls.Certificate
	pool        *x509.CertPool
	certPEM     string
	keyPEM      string
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(key, []byte("password"), nil)
	require.NoError(t, err)
	id := identity{
		tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, x509.NewCertPool(),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})),
	}
	require.True(t, id.pool.AppendCertsFromPEM([]byte(id.certPEM)))
	return id
}

func TestMutualTLSAndANewCertificate(t *testing.T) {
	server, renewed, client := newIdentity(t), newIdentity(t), newIdentity(t)
	pair := writeFile(t, "pair.pem", server.certPEM+server.keyPEM)
	r := start(t, setup{settings: []string{
		"tls.server.mode=enforcing", "tls.server.certPath=" + pair, "tls.server.keyPath=" + pair,
		"tls.server.keyPassword=password",
		"tls.server.need.client.auth=require", "tls.server.authClient=true",
		"tls.server.trustCertPath=" + writeFile(t, "ca.pem", client.certPEM),
	}})
	served := func(trusting identity, showing ...tls.Certificate) bool {
		return r.connect().secured(&tls.Config{
			ServerName: "localhost", RootCAs: trusting.pool, Certificates: showing,
		}).isServed()
	}
	require.True(t, served(server, client.certificate))
	require.False(t, served(server))
	require.False(t, served(server, renewed.certificate))

	require.NoError(t, os.WriteFile(pair, []byte(renewed.certPEM+renewed.keyPEM), 0o600))
	r.await("the reload", func() bool { return r.logs.FilterMessageSnippet("reloaded").Len() == 1 })
	require.True(t, served(renewed, client.certificate))
}

func TestNoticesGoOverTLS(t *testing.T) {
	broker, stranger, ours := newIdentity(t), newIdentity(t), newIdentity(t)
	pair := writeFile(t, "pair.pem", ours.certPEM+ours.keyPEM)
	for trusted, isSent := range map[string]bool{broker.certPEM: true, stranger.certPEM: false} {
		r := start(t, setup{settings: []string{
			"notifyMinBrokerIdChanged=true", "tls.server.mode=disabled", "useTLS=true",
			"tls.client.certPath=" + pair, "tls.client.keyPath=" + pair, "tls.client.keyPassword=password",
			"tls.client.authServer=true", "tls.client.trustCertPath=" + writeFile(t, "ca.pem", trusted),
		}})
		slavePort := tls.NewListener(listen(t), &tls.Config{
			Certificates: []tls.Certificate{broker.certificate}, ClientAuth: tls.RequireAndVerifyClientCert,
			ClientCAs: ours.pool,
		})
		p := r.connect()
		p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", ID: 1, Addr: slavePort.Addr().String()})
		p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "127.0.0.1:1"})
		socket, err := slavePort.Accept()
		require.NoError(t, err)
		notice, err := wire.ReadFrame(socket, 1<<20)
		_ = socket.Close()
		if isSent {
			require.NoError(t, err)
			require.EqualValues(t, 905, notice.Code)
		} else {
			require.Error(t, err)
			r.await("the warning", func() bool {
				return r.logs.FilterMessageSnippet("cannot tell a broker").Len() == 1
			})
		}
	}
}

func TestAServerThatEnforcesTLSReachesABrokerThatDoes(t *testing.T) {
	r := start(t, setup{settings: []string{"notifyMinBrokerIdChanged=true", "tls.server.mode=enforcing"}})
	slavePort := tls.NewListener(listen(t), &tls.Config{Certificates: []tls.Certificate{newIdentity(t).certificate}})
	p := r.connect().secured(&tls.Config{InsecureSkipVerify: true})
	p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", ID: 1, Addr: slavePort.Addr().String()})
	p.ask(&messages.RegisterBroker{Cluster: "c", Group: "a", Addr: "127.0.0.1:1"})
	socket, err := slavePort.Accept()
	require.NoError(t, err)
	defer socket.Close()
	notice, err := wire.ReadFrame(socket, 1<<20)
	require.NoError(t, err)
	require.EqualValues(t, 905, notice.Code)
}

func TestTheClientReadsPEMAsTheServerDoes(t *testing.T) {
	id := newIdentity(t)
	pair := writeFile(t, "pair.pem", "\ufeff"+id.certPEM+"\ufeff"+strings.ReplaceAll(id.keyPEM, "\n", "\r"))
	r := start(t, setup{settings: []string{
		"tls.server.certPath=" + pair, "tls.server.keyPath=" + pair, "tls.server.keyPassword=password",
		"tls.server.need.client.auth=require",
	}})
	config, err := client.TLSFiles{Authorities: pair, Certificate: pair, KeyPassword: "password"}.Load()
	require.NoError(t, err)
	config.ServerName = "localhost"
	require.True(t, r.connect().secured(config).isServed())
}

func TestAReloadDropsNoCheckOfClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		id := newIdentity(t)
		ca := writeFile(t, "ca.pem", id.certPEM)
		r := start(t, setup{
			pipes: true,
			settings: []string{
				"tls.server.need.client.auth=require", "tls.server.authClient=true", "tls.server.trustCertPath=" + ca,
			},
		})
		r.Reload(func() (*messages.Settings, error) { return messages.DefaultSettings(), nil })
		synctest.Wait()
		require.Equal(t, 1, r.logs.FilterMessageSnippet("cannot reload the TLS").Len())

		require.NoError(t, os.WriteFile(ca, []byte(id.certPEM+"\n"), 0o600))
		time.Sleep(2 * time.Second)
		require.Equal(t, 1, r.logs.FilterMessageSnippet("reloaded the TLS").Len())
		require.InDelta(t, 1, r.metric("reload_failing", "tls"), 0)

		r.Reload(func() (*messages.Settings, error) { return r.ns.Settings(), nil })
		synctest.Wait()
		require.Zero(t, r.metric("reload_failing", "tls"))
	})
}
