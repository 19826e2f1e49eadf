package addresses

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func load(t *testing.T, content string) (*Book, error) {
	path := filepath.Join(t.TempDir(), "addresses")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Load(path)
}

func TestMap(t *testing.T) {
	book, err := load(t, "o.port=1\no.map = 10.0.0.5:1 > mq.example.com:2, 10.0.0.5>203.0.113.5;\\\n"+
		"  Broker-0:1>gate [2001:db8::1]>[2001:db8::2]")
	require.NoError(t, err)
	for addr, want := range map[string]string{
		"10.0.0.5:1":             "mq.example.com:2",
		"10.0.0.5:3":             "203.0.113.5:3",
		"broker-0:1":             "gate:1",
		"broker-0:2":             "broker-0:2",
		"2001:db8:0:0:0:0:0:1:7": "[2001:db8::2]:7",
		"[2001:db8::1]:7":        "[2001:db8::2]:7",
		"10.0.0.50:1":            "10.0.0.50:1",
		"":                       "",
	} {
		got, isMapped := book.Audiences()[0].Map(addr)
		require.Equal(t, want, got)
		require.Equal(t, want != addr, isMapped, addr)
	}
}

func TestThePortCountsFirstAndThenTheNarrowestNetwork(t *testing.T) {
	book, err := load(t, "all.clients=10.0.0.0/8\nall.map=a>b\n"+
		"few.clients=10.1.0.0/16\nfew.map=a>c\n"+
		"gate.port=9976\ngate.map=a>d")
	require.NoError(t, err)
	require.Equal(t, "gate", book.For(OwnPort{Port: 9976}, netip.MustParseAddr("10.1.0.1")).Name)
	require.Equal(t, "few", book.For(OwnPort{}, netip.MustParseAddr("10.1.0.1")).Name)
	require.Equal(t, "all", book.For(OwnPort{}, netip.MustParseAddr("10.2.0.1")).Name)
	formerPort := OwnPort{Port: 1, Audience: "gate"}
	require.Equal(t, "gate", book.For(formerPort, netip.MustParseAddr("10.1.0.1")).Name, "its port has changed")
	require.Nil(t, book.For(OwnPort{}, netip.MustParseAddr("192.0.2.1")))
}

func TestMistakesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"o.port=1":                                 "needs a line o.map",
		"o.map=a>b":                                "needs a line o.clients or o.port",
		"o.port=1\no.maps=a>b":                     `:2: the key is "o.maps"`,
		"o.port=1\no.map=a>b,\nc:1>d:2":            `end this one with \`,
		"o.port=1\no.map=a>b\no.map=c>d":           "is on line 2 too",
		"o.port=1\no.map=a=b":                      "must be HOST:PORT>HOST:PORT",
		"o.port=1\no.map=a>m:1,b>M:1":              `gives m:1 to both "a" and "b"`,
		"o.port=1\no.map=a>m:1,a>m:2":              "an earlier entry",
		"o.port=1\no.map=10.0.0.1>b:1":             "a whole host cannot go to one port",
		"o.port=1\no.map=a>b,a>c":                  "an earlier entry",
		"o.port=1\no.map=10.0.0.256>b":             "neither an IP address nor a host name",
		"o.port=1\no.map=a:1>b:70000":              "from 1 to 65535",
		"o.port=1\no.map=a>b\np.port=1\np.map=a>c": "both o and p have the port 1",
	} {
		_, err := load(t, content)
		require.ErrorContains(t, err, want, content)
	}
}

func TestARouteHasOnlyTheAddressOfAGroupThatHasOne(t *testing.T) {
	book, err := load(t, "o.port=1\no.map=a>mq:1, 10.0.0.1>gate")
	require.NoError(t, err)
	groupOf := func(name string, isActing bool) []messages.Group {
		members := []messages.Member{{Addr: "10.0.0.2:7", IsActing: isActing}, {ID: 1, Addr: "10.0.0.1:7"}}
		return []messages.Group{{Name: name, Members: members}}
	}
	for _, test := range []struct {
		groups         []messages.Group
		want, unmapped []string
	}{
		{groupOf("a", false), []string{"mq:1"}, nil},
		{groupOf("a", true), []string{"10.0.0.2:7"}, nil},
		{[]messages.Group{{Name: "a", Members: []messages.Member{{ID: 1, Addr: "10.0.0.1:7"}}}}, []string{"mq:1"}, nil},
		{groupOf("A", false), []string{"10.0.0.2:7", "gate:7"}, []string{"10.0.0.2:7"}},
	} {
		report := &messages.RouteReport{}
		report.Groups = test.groups
		book.Audiences()[0].Rewrite(report)
		var got []string
		for _, m := range report.Groups[0].Members {
			got = append(got, m.Addr)
		}
		require.Equal(t, test.want, got)
		require.Equal(t, test.unmapped, report.Unmapped)
	}

	clusters := &messages.Clusters{Groups: groupOf("a", false)}
	book.Audiences()[0].Rewrite(clusters)
	require.Equal(t, []messages.Member{{Addr: "mq:1"}, {ID: 1, Addr: "gate:7"}}, clusters.Groups[0].Members)
}
