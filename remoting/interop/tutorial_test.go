//go:build interop && deploy

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	// A step is a block of commands. If a text block follows at once, that is what they print.
	tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")
	messageID    = regexp.MustCompile(`\b[0-9A-F]{32}\b`)
	timestamp    = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`)
	// Bash reports a job that was killed at a moment of its own choosing.
	killedJob = regexp.MustCompile(`(?m)^bash: line \d+: +\d+ Killed .*\n`)
)

// TestTutorial pastes each block of docs/tutorial.md into one shell, in a copy of the source tree.
func TestTutorial(t *testing.T) {
	newNetwork(t) // The tutorial's ports are fixed, so this insists on a network namespace.
	page := read(t, "../../docs/tutorial.md")
	steps := tutorialStep.FindAllStringSubmatch(page, -1)
	require.Len(t, steps, strings.Count(page, "```sh"))
	clone := freshClone(t)
	terminal := openTerminal(t, clone)

	shownOutputs := 0
	for i, step := range steps {
		commands, shown := step[1], step[2]
		began := time.Now()
		printed := terminal.paste(commands)
		t.Logf("step %d took %.0f s, and printed:\n%s", i+1, time.Since(began).Seconds(), printed)
		if shown != "" {
			shownOutputs++
			require.Regexp(t, patternOf(shown), normalized(printed), "step %d", i+1)
		}
		for _, address := range listeningAddresses(t) {
			require.True(t, strings.HasPrefix(address, "127.0.0.1:"), "%s is not on loopback", address)
		}
	}
	require.Equal(t, strings.Count(page, "```text"), shownOutputs, "each output must follow its commands")

	sent := regexp.MustCompile(`SEND_OK +(\w+)`).FindStringSubmatch(terminal.output())
	require.NotNil(t, sent, "the tutorial must send a message")
	require.Contains(t, terminal.output(), "MSGID: "+sent[1], "it must read the same message back")

	require.Empty(t, listeningAddresses(t), "the last step must stop every program")
	require.NoDirExists(t, filepath.Join(clone, "bin", "tutorial"))
}

// freshClone has the files that git would commit, and the jars, since the namespace has no way to fetch them.
func freshClone(t *testing.T) string {
	clone := t.TempDir()
	tool(t, "sh", "-ec", `cd ../..
		git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$0"
		mkdir "$0/.cache"; ln -s "$PWD/.cache/rocketmq" "$0/.cache"`, clone)
	return clone
}

// terminal is a shell that exits at the first command that fails.
type terminal struct {
	*process
}

func openTerminal(t *testing.T, dir string) terminal {
	shell := exec.Command("bash", "-e")
	shell.Dir = dir
	shell.Env = append(os.Environ(), "MAKEFLAGS=") // A reader's make does not run under another.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := start(t, shell)
	// After a failure, the programs that the shell has started would otherwise go on running.
	t.Cleanup(func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) })
	return terminal{p}
}

// paste returns what the commands have printed, once they have ended.
func (term terminal) paste(commands string) string {
	term.t.Helper()
	before := len(term.output())
	prompt := fmt.Sprintf("[prompt %d]\n", before)
	// The shell does not exit for a failure on the left of &&, so the prompt passes the status on.
	_, err := fmt.Fprintf(term.stdin, "%s(exit $?); echo '%s'\n", commands, strings.TrimSpace(prompt))
	require.NoError(term.t, err)
	term.await(prompt)
	printed, _, _ := strings.Cut(term.output()[before:], prompt)
	return killedJob.ReplaceAllString(printed, "")
}

// normalized hides what differs from run to run: times, message ids and the width of columns.
func normalized(output string) string {
	output = messageID.ReplaceAllString(timestamp.ReplaceAllString(output, "TIME"), "ID")
	var result strings.Builder
	for line := range strings.Lines(strings.TrimSpace(output)) {
		result.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
	}
	return result.String()
}

// patternOf matches a whole output. An ellipsis stands for a part of its line or, if it is alone, for any lines.
func patternOf(shown string) string {
	var pattern strings.Builder
	for line := range strings.Lines(regexp.QuoteMeta(normalized(shown))) {
		if line == "…\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(line, "…", ".*"))
		}
	}
	return "^" + pattern.String() + "$"
}

func listeningAddresses(t *testing.T) (addresses []string) {
	for line := range strings.Lines(tool(t, "ss", "--no-header", "--listening", "--tcp", "--numeric")) {
		addresses = append(addresses, strings.Fields(line)[3])
	}
	return addresses
}
