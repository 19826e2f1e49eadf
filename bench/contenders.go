package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	classicName   = "classic"
	twinName      = "lock twin"
	viewsName     = "mutex and Views"
	mailboxName   = "mailbox only"
	batchesName   = "mailbox in batches"
	oursName      = "namesrv"
	baselineName  = "baseline"
	javaLargeName = "Java 4 GB"
	javaSmallName = "Java 512 MB"
	rustName      = "Rust"
	floorName     = "floor"
	targetName    = "target" // Of bench load.

	tenfoldSuffix = ", 10× topics"
	agedSuffix    = ", aged"
)

var (
	designNames = []string{classicName, twinName, viewsName, mailboxName, batchesName, oursName}
	serverNames = slices.Concat(designNames, []string{baselineName, javaLargeName, javaSmallName, rustName, floorName})
)

// compareServers keeps the order of serverNames, with each one's variants after it.
func compareServers(a, b string) int {
	rank := func(name string) uint {
		return uint(slices.IndexFunc(serverNames, func(known string) bool { return strings.HasPrefix(name, known) }))
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// contender is a kind of server.
type contender struct {
	endpoint // It has an address only if somebody else runs it.
	name     string
	isJava   bool
	procs    int // Its GOMAXPROCS, if set.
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

// findContenders notes their versions, and which are missing.
func (r *run) findContenders(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, name := range variantNames {
		r.enter(contender{name: name, endpoint: endpoint{isFloor: name == floorName}, command: func(_, port string) []string { return []string{self, "serve", name, port} }}, "")
	}
	for _, build := range [][2]string{{oursName, r.binary}, {baselineName, r.baseline}} {
		if name, binary := build[0], build[1]; binary != "" {
			version := firstLine(ctx, binary, "version")
			if version == "" {
				return fmt.Errorf("cannot run %s; run make build", binary)
			}
			r.enter(ourContender(name, binary), version)
		}
	}
	r.findOthers(ctx)
	return nil
}

func (r *run) findOthers(ctx context.Context) {
	jars, _ := filepath.Glob(filepath.Join(r.jars, "rocketmq-namesrv-*.jar"))
	if jvm := firstLine(ctx, "java", "-version"); jvm != "" && len(jars) > 0 {
		version := strings.TrimSuffix(filepath.Base(jars[0]), ".jar") + " on " + jvm
		r.enter(javaContender(javaLargeName, r.jars, "-Xms4g", "-Xmx4g"), version)
		r.enter(javaContender(javaSmallName, r.jars, "-Xmx512m"), version)
	} else if r.includes(javaLargeName) || r.includes(javaSmallName) {
		r.skip("Java, which needs java, and RocketMQ's jars in " + r.jars)
	}
	if version := strings.Join(strings.Fields(outputOf(ctx, r.rust, "--version")), " "); version != "" {
		r.enter(contender{name: rustName, command: func(dir, port string) []string {
			return []string{r.rust, "--bindAddress", "127.0.0.1", "--listenPort", port, "--rocketmqHome", dir, "--kvConfigPath", filepath.Join(dir, "kv.json")}
		}}, version)
	} else if r.includes(rustName) {
		r.skip("Rust, which needs " + r.rust + "; cargo install rocketmq-namesrv provides it")
	}
}

func (r *run) enter(c contender, version string) {
	if !r.includes(c.name) {
		return
	}
	if r.contenders = append(r.contenders, c); version != "" {
		r.results.note("version", version)
	}
}

func (r *run) skip(what string) {
	progress("skipping %s", what)
	r.results.note(skippedNote, what)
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

// outputOf is empty if the program fails.
func outputOf(ctx context.Context, program string, args ...string) string {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return ""
	}
	return string(output)
}

func firstLine(ctx context.Context, program string, args ...string) string {
	line, _, _ := strings.Cut(outputOf(ctx, program, args...), "\n")
	return line
}
