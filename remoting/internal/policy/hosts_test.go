package policy

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

func loaded(t *testing.T, key, value string) (*files, *messages.Settings) {
	t.Helper()
	settings := messages.DefaultSettings()
	require.NoError(t, settings.Set(key, value))
	f := newFiles(settings, zap.NewNop())
	require.NoError(t, f.load(AccessOnly))
	return f, settings
}

func (f *files) trusts(addr string) bool {
	return f.hosts.rules.RoleAt(access.OriginAt(addr)) == messages.RoleAdmin
}

func TestEveryFormOfAnAddressIsJudgedAlike(t *testing.T) {
	a, _ := loaded(t, "peers", "[::ffff:198.51.100.1]:9876;[2001:db8::1]:9876")
	for addr, want := range map[string]bool{
		"[::ffff:10.0.0.1]:1": true, "[fe80::1%eth0]:1": true, "198.51.100.1:2": true,
		"[2001:db8::1]:2": true, "@": true,
		"[::ffff:203.0.113.7]:1": false, "[2001:db8::2%eth0]:1": false, "203.0.113.7": false, "0.0.0.0:0": false,
	} {
		require.Equal(t, want, a.trusts(addr), addr)
	}
}

func TestTheHostsOwnAddressesAreLocal(t *testing.T) {
	local, _ := loaded(t, "trustedNetworks", "local")
	listed, _ := loaded(t, "trustedNetworks", "203.0.113.7")
	own, err := outwardAddresses()
	require.NoError(t, err)
	require.NotEmpty(t, own)
	for _, ip := range own {
		require.True(t, local.trusts(ip.String()), ip)
		require.False(t, listed.trusts(ip.String()), ip)
	}
}

func TestTrustFollowsAPeersName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := loaded(t, "peers", "b.example:9876")
		answers := make(chan string, 1)
		a.hosts.resolve = func(ctx context.Context, _, _ string) ([]netip.Addr, error) {
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case answer := <-answers:
				ip, err := netip.ParseAddr(answer)
				if err != nil {
					return nil, &net.DNSError{IsNotFound: true}
				}
				return []netip.Addr{ip}, nil
			}
		}
		answer := func(text string) {
			answers <- text
			for range 3 { // After the answer, DNS hangs.
				a.hosts.update(a.hosts.resolveNames(t.Context()))
			}
		}
		require.False(t, a.trusts("198.51.100.1"))
		answer("198.51.100.1")
		require.True(t, a.trusts("198.51.100.1"))

		before := a.hosts.rules
		answer("198.51.100.1")
		require.Same(t, before, a.hosts.rules)

		answer("198.51.100.2")
		require.Equal(t, []bool{false, true}, []bool{a.trusts("198.51.100.1"), a.trusts("198.51.100.2")})
		answer("no such host")
		require.False(t, a.trusts("198.51.100.2"))
	})
}

func TestWarningsOfTrust(t *testing.T) {
	for _, c := range []struct{ setting, own, want string }{
		{"local,private", "203.0.113.7", "only public addresses, such as 203.0.113.7"},
		{"local,private", "10.0.0.1", ""},
		{"local,private", "127.0.0.1", ""},
		{"local,private,198.51.100.1", "203.0.113.7", ""},
		{"198.51.100.1", "10.0.0.1", "trustedNetworks=198.51.100.1,local"},
		{"0.0.0.0/0", "10.0.0.1", "anyone who can reach"},
		{"local,203.0.113.7/2", "10.0.0.1", "much of the internet"},
		{"local,0.0.0.0", "10.0.0.1", ""},
	} {
		a, settings := loaded(t, "trustedNetworks", c.setting)
		own := []netip.Addr{netip.IPv6Loopback(), netip.MustParseAddr("fe80::1"), netip.MustParseAddr(c.own)}
		warning := trustWarning(a.hosts.trust, settings.HasDefaultTrust(), own)
		require.Contains(t, warning, c.want)
		require.Equal(t, c.want == "", warning == "", warning)
	}
}
