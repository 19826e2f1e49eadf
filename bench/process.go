package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	idleSeconds  = 7 * 24 * 3600 // No connection or broker may time out during a run.
	startTimeout = time.Minute
)

// process is a running contender.
type process struct {
	cmd         *exec.Cmd
	exited      context.Context
	dir, addr   string
	startMillis float64 // Until its first answer.
}

func (c contender) start(ctx context.Context) (*process, error) {
	addr, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	return c.startAt(ctx, addr)
}

func (c contender) startAt(ctx context.Context, addr string) (_ *process, err error) {
	p := &process{addr: addr}
	if p.dir, err = os.MkdirTemp("", "namesrv-bench"); err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(p.addr)
	settings := fmt.Sprintf("bindAddress=127.0.0.1\nlistenPort=%s\nkvConfigPath=%s\nscanAvailableNameSrv=false\nserverChannelMaxIdleTimeSeconds=%d\n",
		port, filepath.Join(p.dir, "kvConfig.json"), idleSeconds)
	if c.settings != nil {
		settings += c.settings(p.dir)
	}
	log, err := os.Create(filepath.Join(p.dir, "output"))
	if err = errors.Join(err, os.WriteFile(configIn(p.dir), []byte(settings), 0o600)); err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	args := c.command(p.dir, port)
	p.cmd = exec.CommandContext(ctx, args[0], args[1:]...)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), "ROCKETMQ_HOME="+p.dir, "HOME="+p.dir), log, log
	if c.procs > 0 {
		p.cmd.Env = append(p.cmd.Env, fmt.Sprint("GOMAXPROCS=", c.procs))
	}
	began := time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	exited, markExited := context.WithCancel(context.WithoutCancel(ctx))
	p.exited = exited
	go func() {
		defer markExited()
		_ = p.cmd.Wait() // It is killed in the end.
	}()
	for !p.answers(ctx) {
		if time.Sleep(time.Millisecond); p.exited.Err() != nil || time.Since(began) > startTimeout {
			output, _ := os.ReadFile(log.Name())
			p.stop()
			return nil, fmt.Errorf("it did not start; its output ends with %q", output[max(0, len(output)-2000):])
		}
	}
	p.startMillis = millis(time.Since(began))
	return p, nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := listen(ctx, "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func freeAddresses(ctx context.Context, count int) (addresses []string, err error) {
	for len(addresses) < count {
		addr, err := freeAddress(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, addr) {
			addresses = append(addresses, addr)
		}
	}
	return addresses, nil
}

func (p *process) answers(ctx context.Context) bool {
	c, err := dial(ctx, p.addr, largeBuffer)
	if err != nil {
		return false
	}
	defer c.close()
	_, err = c.exchange(clusterInfoFrame())
	return err == nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // It may have exited.
	<-p.exited.Done()
	_ = os.RemoveAll(p.dir)
}

func (p *process) residentMB(ctx context.Context) (float64, error) {
	output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(p.cmd.Process.Pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return kibibytes * 1024 / 1e6, err
}
