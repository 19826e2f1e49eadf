//go:build interop

package interop

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// forward passes connections on, as a NAT would, and returns its own address.
func forward(t *testing.T, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(dst, src net.Conn) {
		_, _ = io.Copy(dst, src)
		_ = dst.Close()
	}
	go func() {
		for outside, err := listener.Accept(); err == nil; outside, err = listener.Accept() {
			if inside, err := net.Dial("tcp", to); err == nil {
				go pipe(inside, outside)
				go pipe(outside, inside)
			} else {
				_ = outside.Close()
			}
		}
	}()
	return listener.Addr().String()
}

func TestAClientReachesABrokerOnlyThroughAForwarder(t *testing.T) {
	const hiddenHost = "127.0.0.77" // The broker gives this address, and does not listen on it.
	r, path, port := release(t, "5"), filepath.Join(t.TempDir(), "addresses"), freePorts(t, 1)
	writeLines(t, path, fmt.Sprint("outside.port=", port), "outside.map=127.0.0.78>127.0.0.79")
	ns, outside := startOurs(t, "addressFile="+path), fmt.Sprint("127.0.0.1:", port)
	b := r.startBroker(ns.addr, 0, "brokerIP1="+hiddenHost)
	hidden, forwarder := strings.Replace(b.addr, "127.0.0.1", hiddenHost, 1), forward(t, b.addr)
	ns.awaitMembers(group, 1)
	if socket, err := net.Dial("tcp", hidden); err == nil {
		_ = socket.Close()
		t.Fatal("the broker can be reached without the forwarder")
	}
	contains(t, ourCommand(t, "brokers", "-n", ns.addr), "not mapped for outside: "+hidden)

	writeLines(t, path, fmt.Sprint("outside.port=", port), "outside.map="+hidden+">"+forwarder)
	eventually(t, "the new map", func() bool {
		return strings.Contains(ourCommand(t, "route", group, "--as", "outside", "-n", ns.addr), forwarder)
	})
	contains(t, r.admin(outside, "updateTopic -c "+cluster+" -t orders"), "success")
	ns.awaitMembers("orders", 1)
	java := r.startClient(outside)
	java.do("send", "orders", 100)
	java.do("receive", "orders", 100)
	contains(t, ns.members("orders")[0], hidden)
	contains(t, ourCommand(t, "clients", "-n", ns.addr), "client (outside)", "broker", "JAVA", " 5.")
}

func TestADrainAndARestartFailNoSend(t *testing.T) {
	r, ns := release(t, "5"), startOurs(t)
	drained := r.startBroker(ns.addr, 0)
	r.startBroker(ns.addr, 0, "brokerName=broker-b")
	ns.awaitMembers("broker-b", 1)
	r.createTopic(ns, "orders")
	awaitBoth := func() {
		eventually(t, "the topic on both groups", func() bool {
			route, err := ns.GetRoute(t.Context(), "orders")
			return err == nil && len(route.Queues) == 2
		})
	}
	awaitBoth()
	java := r.startClient(ns.addr)
	java.do("stream", "orders", 0)
	java.do("reach", group, 10)

	ourCommand(t, "drain", group, "-n", ns.addr)
	java.do("avoid", group, 100)
	r.createTopic(ns, "created-meanwhile") // Creating a topic would undo a wipe of the write permission.
	drained.stop(syscall.SIGTERM)
	drained.boot(t)
	awaitBoth()
	contains(t, ourCommand(t, "route", "orders", "-n", ns.addr), "no: drained")
	java.do("avoid", group, 200)

	ourCommand(t, "undrain", group, "-n", ns.addr)
	java.do("reach", group, 10)
	t.Log(java.output()[strings.LastIndex(java.output(), "sent "):])
}
