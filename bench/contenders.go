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
	oursName      = "namesrv"
	baselineName  = "baseline"
	tenfoldSuffix = ", 10× topics"
	tenfoldName   = oursName + tenfoldSuffix
	agedSuffix    = ", aged"
	twinName      = "lock twin"
	mailboxName   = "mailbox only"
	javaLargeName = "Java 4 GB"
	javaSmallName = "Java 512 MB"
	rustName      = "Rust"
	floorName     = "floor"

	idleSeconds  = 3600 // No connection or broker may time out during a run.
	startTimeout = time.Minute
)

// contender is a kind of server.
type contender struct {
	name    string
	version string
	isJava  bool
	// command gets an empty folder that has the file namesrv.properties.
	command func(dir, port string) []string
	// settings, if set, returns further lines for that file.
	settings func(dir string) string
}

func configIn(dir string) string { return filepath.Join(dir, "namesrv.properties") }

func ourContender(name, binary string, flags ...string) contender {
	return contender{name: name, command: func(dir, _ string) []string {
		return append([]string{binary, "-c", configIn(dir), "--httpAddress", "127.0.0.1:0"}, flags...)
	}}
}

// findContenders also says which are missing, and why.
func findContenders(ctx context.Context, o *options) (found []contender, skipped []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	variant := func(name string) contender {
		return contender{name: name, command: func(_, port string) []string { return []string{self, "serve", name, port} }}
	}
	for _, build := range o.builds() {
		binary := build.command("", "")[0]
		if build.version = firstLine(ctx, binary, "version"); build.version == "" {
			return nil, nil, fmt.Errorf("cannot run %s; run make build", binary)
		}
		found = append(found, build)
	}
	found = append(found, variant(twinName), variant(mailboxName))

	jars, _ := filepath.Glob(filepath.Join(o.jars, "rocketmq-namesrv-*.jar"))
	if jvm := firstLine(ctx, "java", "-version"); jvm != "" && len(jars) > 0 {
		found = append(found, javaContender(javaLargeName, o.jars, "-Xms4g", "-Xmx4g"), javaContender(javaSmallName, o.jars, "-Xmx512m"))
		found[len(found)-2].version = strings.TrimSuffix(filepath.Base(jars[0]), ".jar") + " on " + jvm
	} else {
		skipped = append(skipped, "Java: it needs java, and RocketMQ's jars in "+o.jars)
	}
	if version := firstLine(ctx, o.rust, "--version"); version != "" {
		found = append(found, contender{name: rustName, version: version, command: func(dir, port string) []string {
			return []string{o.rust, "--bindAddress", "127.0.0.1", "--listenPort", port, "--rocketmqHome", dir, "--kvConfigPath", filepath.Join(dir, "kv.json")}
		}})
	} else {
		skipped = append(skipped, "Rust: "+o.rust+" was not found; cargo install rocketmq-namesrv provides it")
	}
	return append(found, variant(floorName)), skipped, nil
}

// javaContender has the flags of RocketMQ's runserver.sh.
func javaContender(name, jars string, heap ...string) contender {
	return contender{name: name, isJava: true, command: func(dir, _ string) []string {
		return slices.Concat([]string{"java", "-server"}, heap, []string{
			"-XX:MetaspaceSize=128m", "-XX:MaxMetaspaceSize=320m", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=16m", "-XX:G1ReservePercent=25",
			"-XX:InitiatingHeapOccupancyPercent=30", "-XX:SoftRefLRUPolicyMSPerMB=0", "-XX:-OmitStackTraceInFastThrow", "-XX:-UseLargePages",
			"-Duser.home=" + dir, "-Drocketmq.namesrv.domain=127.0.0.1", "-cp", filepath.Join(jars, "*"),
			"org.apache.rocketmq.namesrv.NamesrvStartup", "-c", configIn(dir),
		})
	}}
}

func firstLine(ctx context.Context, program string, args ...string) string {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return ""
	}
	line, _, _ := strings.Cut(string(output), "\n")
	return line
}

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
	const clusterInfo = 106
	_, err = c.exchange(requestFrame(clusterInfo, 0, ""))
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
