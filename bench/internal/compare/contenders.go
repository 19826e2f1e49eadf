package compare

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// contender is a server to measure.
type contender struct {
	name    string
	program *servers.Program // Nil if somebody else runs the server.
	server  load.Server      // It has an address only if program is nil.
}

func (c contender) isJava() bool {
	return strings.HasPrefix(c.name, servers.JavaLarge) || strings.HasPrefix(c.name, servers.JavaSmall)
}

// findContenders finds the servers that are wanted. It notes their versions, and which are missing.
func (r *run) findContenders(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, name := range servers.BuiltIn {
		r.addContender(name, "", servers.BuiltInProgram(self, name))
	}

	for _, build := range []struct{ name, binary string }{{servers.Ours, r.binary}, {servers.Baseline, r.baseline}} {
		if build.binary == "" {
			continue
		}
		version := firstLine(outputOf(ctx, build.binary, "version"))
		if version == "" {
			return fmt.Errorf("cannot run %s; run make build", build.binary)
		}
		r.addContender(build.name, version, servers.OurProgram(build.binary))
	}

	jars, _ := filepath.Glob(filepath.Join(r.jars, "rocketmq-namesrv-*.jar"))
	jvm := firstLine(outputOf(ctx, "java", "-version"))
	if jvm != "" && len(jars) > 0 {
		version := strings.TrimSuffix(filepath.Base(jars[0]), ".jar") + " on " + jvm
		r.addContender(servers.JavaLarge, version, servers.JavaProgram(r.jars, "-Xms4g", "-Xmx4g"))
		r.addContender(servers.JavaSmall, version, servers.JavaProgram(r.jars, "-Xmx512m"))
	} else if r.includes(servers.JavaLarge) || r.includes(servers.JavaSmall) {
		r.noteSkipped("Java, which needs java, and RocketMQ's jars in " + r.jars)
	}

	rustVersion := strings.Join(strings.Fields(outputOf(ctx, r.rust, "--version")), " ")
	if rustVersion != "" {
		r.addContender(servers.Rust, rustVersion, servers.RustProgram(r.rust))
	} else if r.includes(servers.Rust) {
		r.noteSkipped("Rust, which needs " + r.rust + "; cargo install rocketmq-namesrv provides it")
	}
	return nil
}

// addContender does nothing if -only leaves the server out.
func (r *run) addContender(name, version string, program *servers.Program) {
	if !r.includes(name) {
		return
	}
	r.contenders = append(r.contenders, contender{name, program, load.Server{IsFloor: name == servers.Floor}})
	if version != "" {
		r.results.Note("version", version)
	}
}

func (r *run) noteSkipped(what string) {
	log.Printf("skipping %s", what)
	r.results.Note("skipped", what)
}

func (r *run) contendersExcept(names ...string) []contender {
	isNamed := func(c contender) bool { return slices.Contains(names, c.name) }
	return slices.DeleteFunc(slices.Clone(r.contenders), isNamed)
}

// largeFleetContenders leaves out the floor, Rust, and Java with its small heap.
func (r *run) largeFleetContenders() []contender {
	all := r.contendersExcept(servers.JavaSmall, servers.Rust)
	return slices.DeleteFunc(all, func(c contender) bool { return c.server.IsFloor })
}

// withTenfold returns the contenders. With -growth, it adds a second copy of ours and of the floor,
// which standardFleet gives ten times the topics.
func (r *run) withTenfold() []contender {
	all := slices.Clone(r.contenders)
	for _, c := range r.contenders {
		if r.growth && (c.name == servers.Ours || c.name == servers.Baseline || c.server.IsFloor) {
			c.name += report.TenfoldSuffix
			all = append(all, c)
		}
	}
	return all
}

func (r *run) standardFleet(c contender) *load.Fleet {
	if strings.HasSuffix(c.name, report.TenfoldSuffix) {
		return load.StandardFleet(10 * r.topics)
	}
	return load.StandardFleet(r.topics)
}

// outputOf returns nothing if the program fails.
func outputOf(ctx context.Context, program string, args ...string) string {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return ""
	}
	return string(output)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
