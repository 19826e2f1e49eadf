package manual_test

import (
	"context"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../../"
	manual = root + "docs/embedding.md"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func TestEachProgramOfTheManualPrintsWhatIsShown(t *testing.T) {
	for _, p := range programs(t) {
		t.Run(p.name, func(t *testing.T) {
			formatted, err := format.Source([]byte(p.source))
			require.NoError(t, err)
			require.Equal(t, string(formatted), p.source, "run gofmt on it")

			// The file is outside the checkout, so it cannot import an internal package.
			p.check(t, shell{dir: root}, t.TempDir())
		})
	}
}

// A program is a Go block of the manual. The next block, of the kind "text", is its standard output.
type program struct{ name, source, output string }

func programs(t *testing.T) (found []program) {
	blocks := codeBlock.FindAllStringSubmatch(read(t, manual), -1)
	for i, block := range blocks {
		language, source := block[1], block[2]
		if language != "go" {
			continue
		}
		require.Regexp(t, "(?m)^package main$", source, "each Go block must be a whole program")
		hasOutput := i+1 < len(blocks) && blocks[i+1][1] == "text"
		require.True(t, hasOutput, "a text block must show the output of:\n%s", source)
		found = append(found, program{fmt.Sprint("program", len(found)+1), source, blocks[i+1][2]})
	}
	require.NotEmpty(t, found)
	return found
}

// check writes the program to dir, builds it in the module of sh, and runs it.
func (p program) check(t *testing.T, sh shell, dir string) {
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(t.TempDir(), p.name)
	write(t, source, p.source)
	sh.run(t.Context(), t, "go", "build", "-o", binary, source)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.Equal(t, p.output, shell{dir: t.TempDir()}.run(ctx, t, binary))
}

// A shell runs commands in a folder, with some more environment variables.
type shell struct {
	dir string
	env []string
}

// run returns the standard output of a command that must succeed.
func (sh shell) run(ctx context.Context, t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Stderr = sh.dir, &stderr
	command.Env = append(command.Environ(), sh.env...)
	stdout, err := command.Output()
	require.NoError(t, err, "%s\n%s%s", command, stdout, &stderr)
	return string(stdout)
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func write(t *testing.T, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}
