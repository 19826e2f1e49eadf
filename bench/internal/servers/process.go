package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
)

const idleSeconds = int(load.IdleTimeout / time.Second)

// Process is a running Program.
type Process struct {
	load.Server
	Dir       string        // A temporary folder with its settings, data and output.
	StartTime time.Duration // From its start to its first answer.

	kill   context.CancelFunc
	exited chan struct{}
}

// Start is StartAt with a free port.
func (p *Program) Start(ctx context.Context) (*Process, error) {
	addresses, err := FreeAddresses(ctx, 1)
	if err != nil {
		return nil, err
	}
	return p.StartAt(ctx, addresses[0])
}

// StartAt starts a server with an empty folder, and returns once it answers at addr, which must be
// on loopback. The server is killed if ctx ends, and the caller must call Stop in any case.
func (p *Program) StartAt(ctx context.Context, addr string) (*Process, error) {
	dir, err := os.MkdirTemp("", "namesrv-bench")
	if err != nil {
		return nil, err
	}
	process, err := p.startIn(ctx, dir, addr)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return process, nil
}

func (p *Program) startIn(ctx context.Context, dir, addr string) (*Process, error) {
	_, port, _ := net.SplitHostPort(addr)
	if err := p.writeSettings(dir, port); err != nil {
		return nil, err
	}
	output, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()

	running, kill := context.WithCancel(ctx)
	args := p.command(dir, port)
	cmd := exec.CommandContext(running, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Env = append(os.Environ(), "ROCKETMQ_HOME="+dir, "HOME="+dir)
	if p.Procs > 0 {
		cmd.Env = append(cmd.Env, fmt.Sprint("GOMAXPROCS=", p.Procs))
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	server := load.Server{Addr: addr, PID: cmd.Process.Pid}
	process := &Process{Server: server, Dir: dir, kill: kill, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // It always fails, because the server is killed.
		kill()         // If the server has exited by itself, this ends the wait below.
		close(process.exited)
	}()
	answers := func() (bool, error) { return load.Answers(running, addr), nil }
	if err := load.Until(running, "an answer", answers); err != nil {
		text, _ := os.ReadFile(output.Name())
		process.Stop()
		return nil, fmt.Errorf("it did not start; its output ends with %q", text[max(0, len(text)-2000):])
	}
	process.StartTime = time.Since(began)
	return process, nil
}

func settingsPath(dir string) string { return filepath.Join(dir, "namesrv.properties") }

func (p *Program) writeSettings(dir, port string) error {
	const form = `bindAddress=127.0.0.1
listenPort=%s
kvConfigPath=%s
scanAvailableNameSrv=false
serverChannelMaxIdleTimeSeconds=%d
`
	settings := fmt.Sprintf(form, port, filepath.Join(dir, "kvConfig.json"), idleSeconds)
	if p.Settings != nil {
		settings += p.Settings(dir)
	}
	return os.WriteFile(settingsPath(dir), []byte(settings), 0o600)
}

// Stop kills the server, waits for it to exit, and deletes its folder. It may be called twice.
func (p *Process) Stop() {
	p.kill()
	<-p.exited
	_ = os.RemoveAll(p.Dir)
}

// ResidentMB returns the server's resident memory in megabytes.
func (p *Process) ResidentMB(ctx context.Context) (float64, error) {
	output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(p.PID)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return kibibytes * 1024 / 1e6, err
}
