package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// TestManualCommandsRun parses each namesrv command of the manual, and runs it against a set of three servers.
// The set's own addresses, files and names take the place of the page's, so no command can reach anything else.
func TestManualCommandsRun(t *testing.T) {
	t.Parallel()
	example := newExampleSet(t)
	hasRun := map[string]bool{}
	for _, shown := range namesrvCommands(t) {
		t.Run(shown.String(), func(t *testing.T) {
			cmd, isWhole := parseShown(t, shown)
			if !isWhole {
				return
			}
			if cmd.Name() == "rebuild" && cmd.Flags().Changed("yes") {
				takesLong(t) // A rebuild first listens to the brokers for ten seconds.
			}
			example.t = t // The set's helpers must fail this subtest, and not its parent.
			dir := t.TempDir()
			args := example.arguments(cmd, dir)
			key := strings.ReplaceAll(strings.Join(args, " "), dir, "")
			if !hasRun[key] {
				hasRun[key] = true
				example.requireSuccess(subcommandName(cmd), args, dir)
			}
		})
	}
	example.t = t
}

// commandTree has the commands that main has. Parsing changes a tree, so each line gets a new one.
func commandTree() *cobra.Command {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

func subcommandName(cmd *cobra.Command) string {
	return strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), "namesrv"))
}

// namesrvCommands also finds those that a table or a sentence gives without the program's name, as in `kv list`.
func namesrvCommands(t *testing.T) (found []shownCommand) {
	isSubcommand := map[string]bool{}
	for _, cmd := range commandTree().Commands() {
		isSubcommand[cmd.Name()] = true
	}
	for _, page := range manualPages(t) {
		for _, c := range page.commands() {
			isHAProxyItself := c.words[0] == "haproxy" && len(c.words) > 1 && strings.HasPrefix(c.words[1], "-")
			if slices.Contains([]string{"namesrv", "bin/namesrv", "./namesrv"}, c.words[0]) {
				c.words[0] = "namesrv"
				found = append(found, c)
			} else if !c.inBlock && len(c.words) > 1 && isSubcommand[c.words[0]] && !isHAProxyItself {
				c.words = slices.Insert(c.words, 0, "namesrv")
				found = append(found, c)
			}
		}
	}
	require.NotEmpty(t, found)
	return found
}

// typedPlaceholders stand where the parser insists on a number, a duration or one of a few words.
var typedPlaceholders = map[string]string{
	"ID": "1", "N": "1", "PORT": "19875", "$port": "9876", "DURATION": "1s", "SHELL": "bash",
}

var placeholder = regexp.MustCompile(`^[A-Z][A-Z_-]*$`)

// parseShown fails for an unknown command or flag, a bad value, or a wrong number of arguments. A command is
// not whole if prose only names it or one of its flags, as in "`namesrv drain` takes a group out of service".
func parseShown(t *testing.T, shown shownCommand) (cmd *cobra.Command, isWhole bool) {
	words := slices.Clone(shown.words[1:])
	for i, word := range words {
		if value, found := typedPlaceholders[word]; found {
			words[i] = value
		}
		isAddress := i > 0 && (words[i-1] == "--without" || words[i-1] == "--from")
		if isAddress && placeholder.MatchString(word) {
			words[i] = "a:9876"
		}
	}
	cmd, rest, err := commandTree().Find(words)
	require.NoError(t, err)
	cmd.InitDefaultHelpFlag()
	err = cmd.ParseFlags(rest)
	if !shown.inBlock && err != nil && strings.Contains(err.Error(), "flag needs an argument") {
		return cmd, false
	}
	require.NoError(t, err)
	err = cmd.ValidateArgs(cmd.Flags().Args())
	if !shown.inBlock && err != nil && cmd.Flags().NArg() == 0 {
		return cmd, false
	}
	require.NoError(t, err)
	return cmd, true
}

// exampleSet is what the manual's commands act on. Its groups g and h have the topic orders. The controller
// knows g, which has a master and a slave.
type exampleSet struct {
	*controlled
	stopped *controlled // It is a set of one that has been stopped, for the commands that work on a data folder.
}

func newExampleSet(t *testing.T) *exampleSet {
	addressFile := filepath.Join(t.TempDir(), "addresses")
	const audience = "apps.clients=192.0.2.0/24\napps.map=g>127.0.0.1:30911\n"
	require.NoError(t, os.WriteFile(addressFile, []byte(audience), 0o600))
	const noNotices = "--notifyBrokerRoleChanged=false" // Nothing listens at the brokers' addresses.
	e := &exampleSet{
		controlled: newControlled(t, 3, noNotices, "--replicateKv", "--addressFile", addressFile,
			"--httpAddress", "127.0.0.1:0"),
		stopped: newControlled(t, 1, noNotices, "--replicateKv"),
	}
	e.addPair()
	e.actAsBrokers()
	require.NoError(t, e.members[0].PutKV(t.Context(), "n", "k", "v"))

	e.stopped.addPair()
	require.NoError(t, e.stopped.members[0].PutKV(t.Context(), "n", "k", "v"))
	e.stopped.members[0].stop()
	return e
}

// registerBroker tells every server of a broker at a loopback port. The epoch is 0 without a controller.
func (e *exampleSet) registerBroker(group string, id, port int64, epoch int32) {
	broker := &messages.RegisterBroker{Cluster: "c", Group: group, ID: id, Addr: fmt.Sprint("127.0.0.1:", port)}
	broker.Version.StateVersion = int64(epoch)
	for _, name := range []string{"orders", group} {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: name, ReadQueues: 1, WriteQueues: 1, Perm: 6})
	}
	for _, m := range e.members {
		_, err := m.RegisterBroker(e.t.Context(), broker)
		require.NoError(e.t, err)
	}
}

// group returns the controller's state of g, whose brokers have the ids 1 and 2, and the same ports.
func (e *exampleSet) group() (g messages.SyncState, slaveID int64) {
	_, status := e.leading(func(*messages.ControllerStatus) bool { return true })
	return status.Groups[0], 3 - status.Groups[0].MasterID
}

// actAsBrokers does what real brokers do: they register in their current roles, and a new master takes its
// slave into the in-sync set.
func (e *exampleSet) actAsBrokers() {
	g, slaveID := e.group()
	e.registerBroker("h", 0, 3, 0)
	e.registerBroker("g", 0, g.MasterID, g.MasterEpoch)
	e.registerBroker("g", slaveID, slaveID, g.MasterEpoch)
	if len(g.Set) == 1 {
		for _, node := range e.nodes { // Only the leader accepts it, and only if no election has come between.
			_, _ = node.Ask(e.t.Context(), &messages.AlterSyncSet{
				Group: "g", MasterID: g.MasterID, MasterEpoch: g.MasterEpoch, SetEpoch: g.SetEpoch, Set: []int64{1, 2},
			})
		}
	}
}

func (e *exampleSet) servers() string {
	return e.members[0].addr + ";" + e.members[1].addr + ";" + e.members[2].addr
}

// arguments puts the example set's values into a parsed command. Its files go in dir.
func (e *exampleSet) arguments(cmd *cobra.Command, dir string) []string {
	name, flags := subcommandName(cmd), cmd.Flags()
	args := strings.Fields(name)
	startsAServer := name == "" || name == "serve"
	if startsAServer && !flags.Changed("printConfigItem") {
		args = []string{"check"} // It takes the same flags, and fails if the start would.
	}
	args = append(args, e.positionalArguments(cmd, dir)...)

	worksOnAFolder := flags.Lookup("configFile") != nil && !flags.Changed("namesrvAddr") && !startsAServer
	if worksOnAFolder && !flags.Changed("kvConfigPath") {
		require.NoError(e.t, flags.Set("configFile", "FILE"))
	}
	flags.Visit(func(flag *pflag.Flag) { args = append(args, "--"+flag.Name+"="+e.flagValue(flag, dir)) })

	// A later flag wins over an earlier one.
	switch name {
	case "switchover": // There are no clients to wait for.
		return append(args, "--wait=0s")
	case "haproxy": // By default it would try ports that are not this test's.
		return append(args, "--httpAddress="+e.httpAddress())
	case "controller restore": // Only a controller that has never held a group takes an export.
		return append(args, "--controllerAddr="+newControlled(e.t, 1).addrs[0])
	}
	return args
}

func (e *exampleSet) httpAddress() string {
	found := regexp.MustCompile(`"url": "http://([^"]+)"`).FindStringSubmatch(e.members[0].log())
	require.NotNil(e.t, found, "the log must name the HTTP port")
	return found[1]
}

// positionalArguments learns what each argument is from the command's usage, such as "elect GROUP ID".
func (e *exampleSet) positionalArguments(cmd *cobra.Command, dir string) []string {
	_, slaveID := e.group()
	values := map[string]string{
		"GROUP": "g", "TOPIC": "orders", "AUDIENCE": "apps", "ID": fmt.Sprint(slaveID),
		"NAMESPACE": "n", "KEY": "k", "FILE": filepath.Join(dir, "file"),
	}
	if cmd.Name() == "decommission" {
		values["GROUP"] = "gone"
	}
	args := slices.Clone(cmd.Flags().Args())
	for i, kind := range strings.Fields(cmd.Use)[1:] {
		value, isKnown := values[strings.Trim(kind, "[]")]
		if isKnown && i < len(args) && args[i] != "-" {
			args[i] = value
		}
	}
	return args
}

// flagValue skips the test for a flag that may name a host or a file, unless the set has a value for it.
func (e *exampleSet) flagValue(flag *pflag.Flag, dir string) string {
	_, slaveID := e.group()
	values := map[string]string{
		"namesrvAddr": e.servers(), "controllerAddr": strings.Join(e.addrs, ";"), "httpAddress": e.httpAddress(),
		"peers": e.members[0].addr, "without": e.members[1].addr, "from": e.members[1].addr,
		"configFile": filepath.Join(dir, "settings"), "kvConfigPath": filepath.Join(dir, "data", "kvConfig.json"),
		"bindAddress": "127.0.0.1", "as": "apps", "to": fmt.Sprint(slaveID), "group": "g", "namespace": "n",
	}
	list, isList := flag.Value.(pflag.SliceValue)
	if isList {
		values["group"] = "c/g" // The controller's commands take several groups, each with its cluster.
	}
	if value, found := values[flag.Name]; found {
		return value
	}
	isHarmless := slices.Contains([]string{"bool", "int", "duration"}, flag.Value.Type()) ||
		slices.Contains([]string{"reason", "kind", "state", "only", "logLevel", "logFormat"}, flag.Name)
	if !isHarmless || strings.HasPrefix(flag.Name, "tls") {
		e.t.Skipf("it parses, but the example set has no value for --%s", flag.Name)
	}
	if isList {
		return strings.Join(list.GetSlice(), ",")
	}
	return flag.Value.String()
}

// prepare does what the manual has the reader do before a command.
func (e *exampleSet) prepare(name, dir string) {
	data, file, settingsFile := filepath.Join(dir, "data"), filepath.Join(dir, "file"), filepath.Join(dir, "settings")
	require.NoError(e.t, os.CopyFS(data, os.DirFS(e.stopped.members[0].dir)))
	settings := strings.Join([]string{
		"bindAddress=127.0.0.1", "kvConfigPath=" + filepath.Join(data, "kvConfig.json"), "controllerStorePath=" + data,
		"enableControllerInNamesrv=true", "controllerDLegerSelfId=n0", "controllerDLegerPeers=n0-" + e.stopped.addrs[0],
	}, "\n")
	require.NoError(e.t, os.WriteFile(settingsFile, []byte(settings), 0o600))

	before := map[string][][]string{
		"restore":            {{"backup", file}},
		"controller restore": {{"controller", "export", file}},
		"controller verify":  {{"controller", "export", file}},
		"kv import":          {{"kv", "export", file, "-n", e.servers()}, {"kv", "detach", "-c", settingsFile}},
		"kv get":             {{"kv", "put", "n", "k", "v"}},
		"kv list":            {{"kv", "put", "n", "k", "v"}},
		"undrain":            {{"drain", "g"}},
		"switchover":         {{"undrain", "g"}},
		"decommission":       {{"drain", "gone", "--force"}},
	}
	for _, args := range before[name] {
		output, err := e.commandIn(e.t.Context(), dir, args).CombinedOutput()
		require.NoError(e.t, err, "%s", output)
	}
	if name == "diff" { // An earlier command's change may still be on its way to a server.
		e.await("agreement", func() bool { return e.commandIn(e.t.Context(), dir, []string{"diff"}).Run() == nil })
	}
}

// commandIn takes nothing from the test's own environment, which could name other servers or folders.
func (e *exampleSet) commandIn(ctx context.Context, dir string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "namesrv", args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "NAMESRV_ADDR=" + e.servers(), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (e *exampleSet) requireSuccess(name string, args []string, dir string) {
	t := e.t
	e.prepare(name, dir)
	ctx, stop := context.WithTimeout(t.Context(), longestWait)
	defer stop()
	outputFile, err := os.Create(filepath.Join(dir, "output"))
	require.NoError(t, err)
	defer outputFile.Close()
	output := func() string {
		text, _ := os.ReadFile(outputFile.Name()) // It has just been created.
		return string(text)
	}

	cmd := e.commandIn(ctx, dir, args)
	cmd.Stdout, cmd.Stderr = outputFile, outputFile
	if input, err := os.Open(filepath.Join(dir, "file")); err == nil {
		defer input.Close()
		cmd.Stdin = input
	}
	require.NoError(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	e.await("the end of the command", func() bool {
		if name == "switchover" { // It waits for the new master to register.
			e.actAsBrokers()
		}
		if name == "watch" && output() != "" { // It prints the state, and then runs until it is interrupted.
			_ = cmd.Process.Signal(os.Interrupt)
		}
		return len(ended) > 0
	})
	require.NoError(t, <-ended, "namesrv %s\n%s", strings.Join(args, " "), output())
	e.actAsBrokers()
}
