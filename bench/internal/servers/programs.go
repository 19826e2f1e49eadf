package servers

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Program says how to run one kind of server.
type Program struct {
	// Procs is the server's GOMAXPROCS, unless it is zero.
	Procs int
	// Settings, if it is set, returns further lines for the settings file of a server with that folder.
	Settings func(dir string) string

	command func(dir, port string) []string
}

// OurProgram runs a build of the namesrv command, with further flags.
func OurProgram(binary string, flags ...string) *Program {
	return &Program{command: func(dir, _ string) []string {
		return append([]string{binary, "-c", settingsPath(dir), "--httpAddress", anyPort}, flags...)
	}}
}

// WithFlags returns the same program with further flags.
func (p Program) WithFlags(flags ...string) *Program {
	command := p.command
	p.command = func(dir, port string) []string { return append(command(dir, port), flags...) }
	return &p
}

// BuiltInProgram runs one of BuiltIn, given a build of the bench command.
func BuiltInProgram(binary, name string) *Program {
	return &Program{command: func(_, port string) []string { return []string{binary, "serve", name, port} }}
}

// JavaProgram runs RocketMQ's server from a folder of jars, with the JVM flags of its runserver.sh.
func JavaProgram(jars string, heapFlags ...string) *Program {
	return &Program{command: func(dir, _ string) []string {
		return slices.Concat([]string{"java", "-server"}, heapFlags, []string{
			"-XX:MetaspaceSize=128m", "-XX:MaxMetaspaceSize=320m",
			"-XX:+UseG1GC", "-XX:G1HeapRegionSize=16m", "-XX:G1ReservePercent=25",
			"-XX:InitiatingHeapOccupancyPercent=30", "-XX:SoftRefLRUPolicyMSPerMB=0",
			"-XX:-OmitStackTraceInFastThrow", "-XX:-UseLargePages",
			"-Duser.home=" + dir, "-Drocketmq.namesrv.domain=127.0.0.1", "-cp", filepath.Join(jars, "*"),
			"org.apache.rocketmq.namesrv.NamesrvStartup", "-c", settingsPath(dir),
		})
	}}
}

// RustProgram runs the name server of rocketmq-rust.
func RustProgram(binary string) *Program {
	return &Program{command: func(dir, port string) []string {
		return []string{
			binary, "--bindAddress", "127.0.0.1", "--listenPort", port,
			"--rocketmqHome", dir, "--kvConfigPath", filepath.Join(dir, "kv.json"),
		}
	}}
}

// PeerFlags returns the flags that make our servers at those addresses peers that replicate KV.
func PeerFlags(addresses []string) []string {
	return []string{"--replicateKv", "--peers", strings.Join(addresses, ";")}
}

// Group is several running servers.
type Group []*Process

// StartGroup starts a server at each address, or none. It asks programOf how to run each one.
func StartGroup(ctx context.Context, addresses []string, programOf func(i int) *Program) (Group, error) {
	var group Group
	for i, addr := range addresses {
		p, err := programOf(i).StartAt(ctx, addr)
		if err != nil {
			group.Stop()
			return nil, err
		}
		group = append(group, p)
	}
	return group, nil
}

// Stop stops them all.
func (g Group) Stop() {
	for _, p := range g {
		p.Stop()
	}
}
