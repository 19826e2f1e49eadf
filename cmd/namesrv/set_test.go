package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/admin"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const longestWait = time.Minute

// set is servers that reach each other only through cables, one for each direction.
type set struct {
	t       *testing.T
	flags   []string // For each start from now on.
	members []*member
}

type member struct {
	*client.Client
	set       *set
	addr, dir string
	flags     []string // They are for this member alone.
	cables    map[*member]*cable
	cmd       *exec.Cmd // Nil while it is down.
	logFile   string
}

func newSet(t *testing.T, count int, flags ...string) *set {
	s := &set{t: t, flags: flags}
	for range count {
		m := &member{
			set: s, addr: reusableAddress(t), dir: t.TempDir(),
			cables: map[*member]*cable{}, logFile: filepath.Join(t.TempDir(), "log"),
		}
		m.Client = connect(t, m.addr, client.Config{})
		s.members = append(s.members, m)
		t.Cleanup(func() {
			m.kill()
			if t.Failed() {
				log := regexp.MustCompile(`.*put KV.*\n`).ReplaceAllString(m.log(), "")
				t.Logf("%s:\n%s", m.addr, log[max(0, len(log)-3000):])
			}
		})
	}
	for _, from := range s.members {
		for _, to := range s.members {
			from.cables[to] = newCable(t, to.addr)
		}
	}
	return s
}

func connect(t *testing.T, addr string, config client.Config) *client.Client {
	config.Timeout = longestWait
	c, err := client.New(addr, config)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

var portsTried atomic.Int32

// reusableAddress is below the ports that the system hands out, so that nothing takes
// it while its server is down.
func reusableAddress(t *testing.T) string {
	for range 1000 {
		addr := fmt.Sprint("127.0.0.1:", 20000+(os.Getpid()*100+int(portsTried.Add(1)))%9000)
		if listener, err := net.Listen("tcp", addr); err == nil {
			require.NoError(t, listener.Close())
			return addr
		}
	}
	require.FailNow(t, "no free port")
	return ""
}

func (s *set) start() *set {
	for _, m := range s.members {
		m.start()
	}
	return s.awaitWhole()
}

func (s *set) kill() {
	for _, m := range s.members {
		m.kill()
	}
}

func (s *set) await(what string, holds func() bool) {
	s.t.Helper()
	require.Eventually(s.t, holds, longestWait, 5*time.Millisecond, what)
}

// awaitEach waits for the members that are up.
func (s *set) awaitEach(what string, holds func(*member) bool) {
	s.t.Helper()
	for _, m := range s.members {
		s.await(m.addr+": "+what, func() bool { return m.cmd == nil || holds(m) })
	}
}

func (s *set) awaitWhole() *set {
	s.t.Helper()
	s.awaitEach("all well", func(m *member) bool {
		status, err := m.GetStatus(s.t.Context())
		return err == nil && admin.ProblemOf(status) == nil
	})
	return s
}

func (s *set) leader() (leader *member) {
	s.await("a leader", func() bool {
		for _, m := range s.members {
			if status, err := m.GetStatus(s.t.Context()); err == nil && status.KV.Role == messages.RaftLeader {
				leader = m
			}
		}
		return leader != nil
	})
	return leader
}

// start returns once the server has said that it is serving.
func (m *member) start() {
	t := m.set.t
	t.Helper()
	var peers []string
	for _, other := range m.set.members {
		peers = append(peers, m.cables[other].Addr().String())
	}
	_, port, _ := net.SplitHostPort(m.addr)
	log, err := os.OpenFile(m.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	boots := strings.Count(m.log(), "boot success")
	common := []string{"--listenPort", port, "--httpAddress", "off", "--peers", strings.Join(peers, ";")}
	flags := slices.Concat(common, m.set.flags, m.flags)
	m.cmd = exec.Command("namesrv", serveFlags(m.dir, flags...)...)
	m.cmd.Stdout, m.cmd.Stderr = log, log
	require.NoError(t, m.cmd.Start())
	require.NoError(t, log.Close())
	m.set.await("the start", func() bool { return strings.Count(m.log(), "boot success") > boots })
}

func (m *member) kill() {
	if m.cmd != nil {
		m.signal(syscall.SIGKILL)
		_ = m.cmd.Wait()
		m.cmd = nil
		require.NotContains(m.set.t, m.log(), "DATA RACE")
	}
}

func (m *member) replace() {
	m.kill()
	require.NoError(m.set.t, os.RemoveAll(m.dir))
	m.start()
}

func (m *member) signal(signal syscall.Signal) {
	require.NoError(m.set.t, m.cmd.Process.Signal(signal))
}

func (m *member) log() string {
	text, _ := os.ReadFile(m.logFile) // There is none before the first start.
	return string(text)
}

// isolate cuts, or restores, the cables to and from the other members.
func (m *member) isolate(isCut bool) {
	for _, other := range m.set.members {
		m.cables[other].isCut.Store(isCut && other != m)
		other.cables[m].isCut.Store(isCut && other != m)
	}
}

func isReady(t *testing.T, httpAddress string) bool {
	response, err := http.Get("http://" + httpAddress + "/readyz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode == http.StatusOK
}

// command runs a subcommand, and returns what it printed.
func command(args ...string) (string, error) {
	output, err := exec.Command("namesrv", args...).CombinedOutput()
	return string(output), err
}

// cable is a TCP proxy. While it is cut it holds the data back, as a network does.
type cable struct {
	net.Listener
	isCut atomic.Bool
	delay atomic.Int64 // It is the latency in each direction, in nanoseconds.
	ended context.Context
}

func newCable(t *testing.T, to string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	c := &cable{Listener: listener, ended: t.Context()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				go c.carry(near, far)
				go c.carry(far, near)
			} else {
				_ = near.Close()
			}
		}
	}()
	return c
}

func (c *cable) carry(from io.Reader, to io.WriteCloser) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		if n < len(buffer) { // A full buffer has more behind it, which travels at the same time.
			time.Sleep(time.Duration(c.delay.Load()))
		}
		for c.isCut.Load() && c.ended.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
