package remoting_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

const viaLoopback = "trustedProxies=127.0.0.1"

// lineIn returns the setting that a refusal ends with.
func lineIn(remark string) string { return remark[strings.LastIndexByte(remark, ' ')+1:] }

func TestByDefaultOnlyNearbyAddressesAndPeersAreTrusted(t *testing.T) {
	settings := []string{viaLoopback, "enableControllerInNamesrv=true", "controllerStorePath=" + t.TempDir(),
		"controllerDLegerPeers=n0-127.0.0.1:1;n1-198.51.100.2:1", "controllerDLegerSelfId=n0"}
	r := start(t, setup{settings: settings}) // The controller is not served, so nobody dials its nodes.
	for role, sources := range map[string]string{
		"admin":  "127.0.0.9 ::1 10.1.2.3 172.31.0.1 192.168.0.1 100.127.0.1 169.254.0.9 fd12::1 fe80::1 198.51.100.2",
		"lookup": "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 198.51.100.3",
	} {
		for source := range strings.FieldsSeq(sources) {
			require.Equal(t, role, r.connectFrom(source).role(), source)
		}
	}
}

func TestAStrangerIsRefusedAllButLookupsOnBothPorts(t *testing.T) {
	r := start(t, setup{settings: append(controllerSettings(t.TempDir()), viaLoopback)})
	ports := map[*rig][]protocol.Entry{r: protocol.Entries(), r.serveController(): protocol.ControllerEntries()}
	for port, entries := range ports {
		stranger := port.connectFrom("203.0.113.7")
		for _, entry := range entries {
			reply := stranger.ask(&messages.GetClusters{}, bare(entry.Code))
			require.Equal(t, entry.Code != protocol.CodeGetRoute, reply.Code == int64(messages.ErrDenied), entry.Code)
		}
		onlyForServers := map[bool]int64{true: protocol.CodeWatch, false: protocol.CodeRaft}[port == r]
		requireRefusal(t, stranger.ask(&messages.GetClusters{}, bare(onlyForServers)),
			messages.ErrDenied, "203.0.113.7")
	}
}

func TestTheLineOfARefusalLetsItsCallerInAndKeepsTheOthers(t *testing.T) {
	settings := []string{viaLoopback, "trustedNetworks=local; private 198.51.100.0/24"}
	trusted := []string{"127.0.0.1", "10.0.0.1", "198.51.100.9"}
	for _, source := range []string{"203.0.113.7", "2001:db8::7"} {
		r := start(t, setup{settings: settings})
		reply := r.connectFrom(source).ask(master("a"))
		requireRefusal(t, reply, messages.ErrDenied, source+" is not in trustedNetworks")
		r.await("the warning", func() bool { return r.logs.Len() > 0 })
		require.Contains(t, fmt.Sprint(r.logs.All()[0].ContextMap()), lineIn(reply.Remark))

		settings, trusted = append(settings, lineIn(reply.Remark)), append(trusted, source)
		r = start(t, setup{settings: settings})
		for _, source := range trusted {
			require.Equal(t, "admin", r.connectFrom(source).role(), source)
		}
		require.Equal(t, "lookup", r.connectFrom("203.0.113.8").role())
	}
}

func TestAProxysClientsDoNotInheritItsTrust(t *testing.T) {
	p := start(t, setup{settings: []string{"trustedProxies=10.0.0.0/8"}}).connectFrom("10.0.0.5")
	require.Equal(t, "lookup", p.role())
	line := lineIn(p.ask(master("a")).Remark)
	require.Equal(t, "trustedProxies=10.0.0.0/8,127.0.0.1", line)

	r := start(t, setup{settings: []string{line}})
	require.Equal(t, "admin", r.connectFrom("10.0.0.5").role())
	nameless := r.connect()
	nameless.send([]byte("PROXY UNKNOWN\r\n"))
	requireRefusal(t, nameless.ask(master("a")), messages.ErrDenied, "has no client's address")

	everyone := start(t, setup{settings: []string{"trustedNetworks=0.0.0.0/0,::/0"}})
	require.Equal(t, "admin", everyone.connectFrom("203.0.113.7").role())
}

func TestAnAccessFileAloneDecides(t *testing.T) {
	accessFile := "accessFile=" + writeFile(t, "access", rules+"anonymous=lookup")
	r := start(t, setup{settings: []string{viaLoopback, accessFile}})
	require.Equal(t, "lookup", r.connect().role())
	require.Equal(t, "lookup", r.connectFrom("10.0.0.1").role())
	require.Equal(t, "broker", r.connectFrom("192.0.2.7").role())
}

func TestStrangersCannotFloodTheLogOrTheList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, setup{pipes: true, settings: []string{viaLoopback}})
		for i := range 100 {
			r.connectFrom(fmt.Sprint("203.0.113.", i/2)).ask(master("a"))
		}
		synctest.Wait()
		require.Equal(t, 8, r.logs.Len())
		require.InDelta(t, 100, r.metric("refusals_total", "access"), 0)

		time.Sleep(time.Minute)
		r.connectFrom("198.51.100.1").ask(master("a"))
		strangers := r.policy().Strangers()
		require.Len(t, strangers, 8)
		require.Equal(t, "trustedNetworks=local,private,198.51.100.1", strangers[0].Line)

		time.Sleep(5 * time.Minute)
		require.Empty(t, r.policy().Strangers())
	})
}

func TestAnAddressFileThatBecomesEmptyIsABadEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := writeFile(t, "addresses", "")
		r := start(t, setup{pipes: true, settings: []string{viaLoopback, "addressFile=" + path}})
		r.connect().ask(brokerAt("a", "127.0.0.5:10911"))
		for failing, content := range []string{"outside.clients=198.51.100.0/24\n" + outsideMap, "# Generated.\n"} {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
			time.Sleep(2 * time.Second)
			require.Contains(t, r.connectFrom("198.51.100.9").routeOfT(), "mq.example.com")
			require.InDelta(t, failing, r.metric("reload_failing", "addresses"), 0)
		}
	})
}
