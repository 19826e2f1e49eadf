package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// process is the namesrv command, which TestMain puts on the path.
type process struct {
	*exec.Cmd
	t     *testing.T
	lines *bufio.Scanner // Of both outputs.
	seen  string
}

func run(t *testing.T, args ...string) *process {
	t.Helper()
	return runCommand(t, exec.CommandContext(t.Context(), "namesrv", args...))
}

func runCommand(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, t: t}
	output, err := p.StdoutPipe()
	require.NoError(t, err)
	p.Stderr = p.Stdout
	p.lines = bufio.NewScanner(output)
	p.Env = append(p.Environ(), "GORACE=atexit_sleep_ms=0")
	require.NoError(t, p.Start())
	// The kill makes await fail, where it would hang.
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = p.Process.Kill() })
	t.Cleanup(func() {
		_ = p.Wait()
		watchdog.Stop()
	})
	return p
}

// await returns what the pattern's group matches, once the output has it.
func (p *process) await(pattern string) string {
	p.t.Helper()
	for {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.seen); match != nil {
			return match[len(match)-1]
		}
		require.True(p.t, p.lines.Scan(), "the output ended without %s:\n%s", pattern, p.seen)
		p.seen += p.lines.Text() + "\n"
	}
}

func (p *process) signal(signal syscall.Signal) { require.NoError(p.t, p.Process.Signal(signal)) }

func serveFlags(dir string, more ...string) []string {
	kvConfigPath := filepath.Join(dir, "kvConfig.json")
	return append([]string{"--bindAddress", "127.0.0.1", "--listenPort", "0", "--kvConfigPath", kvConfigPath}, more...)
}

type server struct {
	*process
	*client.Client
	addr string
}

func startServer(t *testing.T, dir string, flags ...string) server {
	t.Helper()
	return awaitServer(t, run(t, serveFlags(dir, flags...)...))
}

func awaitServer(t *testing.T, p *process) server {
	t.Helper()
	s := server{process: p}
	s.addr = s.await(`The Name Server boot success.* (\S+)\n`)
	var err error
	s.Client, err = client.New(s.addr, client.Config{Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func (s server) url() string { return s.await(`(http://[\d.:]+)`) }

func (s server) status(path string) int {
	response, err := http.Get(s.url() + path)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return response.StatusCode
}

func (s server) register(addr string, timeout time.Duration) {
	_, err := s.RegisterBroker(s.t.Context(), &messages.RegisterBroker{
		Cluster: "c", Group: "a", Addr: addr, Timeout: timeout,
		Topics: []messages.TopicConfig{{Name: "t"}, {Name: "u"}},
	})
	require.NoError(s.t, err)
}

func TestTheFirstLookupAfterARestartGetsTheRoute(t *testing.T) {
	dir := t.TempDir()
	s := startServer(t, dir)
	s.register("127.0.0.1:1", time.Hour)
	s.signal(syscall.SIGTERM)
	require.NoError(t, s.Wait())
	_, err := startServer(t, dir).GetRoute(t.Context(), "t")
	require.NoError(t, err)
}

// The client repeats such a command on its next server, and may then overwrite it.
func TestACommandThatItsClientHasGivenUpIsNotCarriedOutLater(t *testing.T) {
	s := startServer(t, t.TempDir())
	hasty, err := client.New(s.addr, client.Config{Timeout: 100 * time.Millisecond})
	require.NoError(t, err)
	defer hasty.Close()
	s.signal(syscall.SIGSTOP)
	var stopped syscall.WaitStatus
	_, err = syscall.Wait4(s.Process.Pid, &stopped, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	require.ErrorIs(t, hasty.PutKV(t.Context(), "n", "given up", "v"), client.ErrUnavailable)
	hasty.Close()
	s.signal(syscall.SIGCONT)

	// The list has this client alone once the server is done with the other's connection.
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "v"))
	require.Eventually(t, func() bool {
		list, err := s.ListClients(t.Context(), messages.Page{})
		return err == nil && len(list.Clients) == 1
	}, time.Minute, time.Millisecond)
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "w"))
	values, err := s.ListKV(t.Context(), "n")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"k": "w"}, values)
}

func TestAGracefulShutdownServesUntilASecondSignal(t *testing.T) {
	s := startServer(t, t.TempDir(), "--enableShutdownGracefully", "--shutdownWaitTimeSeconds", "3600", "--enablePprof")
	require.Equal(t, []int{200, 200, 404},
		[]int{s.status("/readyz"), s.status("/debug/pprof/heap"), s.status("/debug/pprof/cmdline")})
	s.signal(syscall.SIGINT)
	s.await("still serving")
	require.Equal(t, 503, s.status("/readyz"))
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "v"))
	s.signal(syscall.SIGINT)
	require.EqualError(t, s.Wait(), "exit status 1")
}

func TestWhatIsTakenStopsTheStart(t *testing.T) {
	s := startServer(t, t.TempDir())
	_, port, _ := strings.Cut(s.addr, ":")
	for want, flags := range map[string][]string{
		"already in use.*listenPort":  serveFlags(t.TempDir(), "--listenPort", port),
		"already in use.*httpAddress": serveFlags(t.TempDir(), "--httpAddress", s.addr),
		"or change gatewayAddress":    serveFlags(t.TempDir(), "--gatewayAddress", s.addr),
	} {
		p := run(t, flags...)
		p.await("(?m)^namesrv: .*" + want)
		require.Error(t, p.Wait())
	}
}

func TestLogsAndWatchKeepPeersTextAsText(t *testing.T) {
	for _, format := range []string{"console", "json"} {
		s := startServer(t, t.TempDir(), "--logFormat", format)
		watch := run(t, "watch", "--httpAddress", s.url())
		watch.await("empty")
		s.register("\x1b[2J\u009b\nforged", time.Hour)
		s.await(`broker joined.*"\\u001b\[2J\\u009b\\nforged"`)
		watch.await(`at \\u001b\[2J\\u009b\\nforged`)
		s.Close()
		watch.await("left: disconnected")
		watch.signal(syscall.SIGINT)
		require.NoError(t, watch.Wait())
	}
}

func TestWatchFollowsThePortAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	s := startServer(t, dir, "--httpAddress", "off")
	s.register("a", time.Hour)
	text := run(t, "watch", "-n", s.addr, "--tlsInsecure", "kv", "n")
	asJSON := run(t, "watch", "-n", s.addr, "--json", "topics")
	var state messages.Event
	require.NoError(t, json.Unmarshal([]byte(asJSON.await(`(.*)\n`)), &state))
	require.Equal(t, "a", state.Routes[0].Route.Groups[0].Members[0].Addr)
	text.await("empty")

	s.signal(syscall.SIGTERM)
	require.NoError(t, s.Wait())
	text.await("fell behind")
	s = startServer(t, dir, "--httpAddress", "off", "--listenPort", strings.TrimPrefix(s.addr, "127.0.0.1:"))
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "v"))
	text.await("key k = v")
}

func TestNoAcknowledgedWriteIsLostToKill9(t *testing.T) {
	const kills, writers, mostWrites = 200, 3, 1000
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var acknowledged [writers]int
	for range kills {
		s := startServer(t, dir, "--httpAddress", "off", "--logLevel", "warn")
		var writing sync.WaitGroup
		progress := make(chan error, writers*mostWrites)
		for w := range writers {
			key := strconv.Itoa(w)
			if acknowledged[w] > 0 {
				value, err := s.GetKV(t.Context(), "n", key)
				require.NoError(t, err)
				// The write that the kill interrupted may have been stored.
				require.Contains(t, []string{fmt.Sprint(acknowledged[w]), fmt.Sprint(acknowledged[w] + 1)}, value)
			}
			writing.Go(func() {
				for range mostWrites {
					err := s.PutKV(t.Context(), "n", key, fmt.Sprint(acknowledged[w]+1))
					progress <- err
					if err != nil {
						return
					}
					acknowledged[w]++
				}
			})
		}
		for range 1 + random.IntN(10) {
			require.NoError(t, <-progress)
		}
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond) // To land at any point of a write.
		s.signal(syscall.SIGKILL)
		writing.Wait()
		require.EqualError(t, s.Wait(), "signal: killed")
	}
}

func TestTheLogLevelChangesWithoutARestart(t *testing.T) {
	s := startServer(t, t.TempDir(), "--logLevel", "warn")
	require.NoError(t, s.PutKV(t.Context(), "n", "unseen", "v"))
	_, err := s.UpdateSettings(t.Context(), map[string]string{"logLevel": "info"})
	require.NoError(t, err)
	require.NoError(t, s.PutKV(t.Context(), "n", "seen", "v"))
	require.Equal(t, "seen", s.await(`put KV.*"key": "(\w+)"`))
}
