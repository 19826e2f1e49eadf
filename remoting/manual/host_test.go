//go:build host

package manual_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	owner      = "github.com/actor-namesrv"
	library    = owner + "/namesrv"
	protoactor = "github.com/asynkron/protoactor-go"
)

var (
	newer       = flag.String("newer", "", "the version of protoactor to try beside the one in go.mod")
	exampleFunc = regexp.MustCompile(`(?m)^func (Example\w*)\(\)`)
)

func TestANewModuleRunsTheExamplesWithEachProtoactor(t *testing.T) {
	pinned := versionOfProtoactor(t, shell{dir: root})
	require.NotEmpty(t, *newer, "use make test-host")
	require.NotEqual(t, pinned, *newer)

	repository, files := commitCheckout(t)
	host := newModule(t, repository)
	examples := copyExamples(t, repository, files, host.dir)
	for _, p := range programs(t) {
		write(t, filepath.Join(host.dir, p.name, "main.go"), p.source) // go mod tidy must see its imports.
	}

	// A host that asks only for the library must get the pinned protoactor. It then upgrades.
	for _, step := range []struct{ get, want string }{
		{library + "@latest", pinned},
		{protoactor + "@" + *newer, *newer},
	} {
		t.Run(step.want, func(t *testing.T) {
			host.run(t.Context(), t, "go", "get", step.get)
			host.run(t.Context(), t, "go", "mod", "tidy")
			require.Equal(t, step.want, versionOfProtoactor(t, host))

			for pkg, names := range examples {
				t.Run(pkg, func(t *testing.T) { checkExamples(t, host, pkg, names) })
			}
			for _, p := range programs(t) {
				t.Run(p.name, func(t *testing.T) { p.check(t, host, filepath.Join(host.dir, p.name)) })
			}
		})
	}
}

func versionOfProtoactor(t *testing.T, sh shell) string {
	return strings.TrimSpace(sh.run(t.Context(), t, "go", "list", "-m", "-f", "{{.Version}}", protoactor))
}

// commitCheckout makes a repository of the checkout's files as they are now, committed or not.
func commitCheckout(t *testing.T) (repository string, files []string) {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	sh := shell{dir: t.TempDir(), env: []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}}
	sh.run(t.Context(), t, "git", "init")
	sh.run(t.Context(), t, "git", "--work-tree", checkout, "add", "--all")
	sh.run(t.Context(), t, "git", "commit", "--message", "The checkout")
	// With the same version at each run, Go compiles again only the packages that have changed.
	sh.run(t.Context(), t, "git", "tag", "v0.0.1")
	sh.run(t.Context(), t, "git", "reset", "--hard")
	return sh.dir, strings.Split(sh.run(t.Context(), t, "git", "ls-files", "-z"), "\x00")
}

// newModule makes an empty module that finds the library in the repository, as the manual describes.
func newModule(t *testing.T, repository string) shell {
	goEnv := func(name string) string {
		return strings.TrimSpace(shell{dir: root}.run(t.Context(), t, "go", "env", name))
	}
	host := shell{dir: t.TempDir(), env: []string{
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + library,
		"GIT_ALLOW_PROTOCOL=file", // If the rule above does not match, git must fail and not ask GitHub.
		"GOPRIVATE=" + owner, "GONOPROXY=" + owner, "GOWORK=off",

		// A module cache of its own has no earlier copy of the library, and leaves none behind.
		// It is filled from the user's cache first, which saves downloads.
		"GOMODCACHE=" + t.TempDir(),
		"GOPROXY=file://" + goEnv("GOMODCACHE") + "/cache/download," + goEnv("GOPROXY"),
		// With -trimpath, the build cache is of use although the folders are new. It is shared
		// with make build, which also turns cgo off. -modcacherw lets the test remove its folder.
		"GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0",
		"GODEBUG=goindex=0", // An index of each temporary module would stay in the build cache.
	}}
	host.run(t.Context(), t, "go", "mod", "init", "example.com/host")
	return host
}

// copyExamples copies each public package's files with examples, and no other file of it.
// It returns the names of the examples by package.
func copyExamples(t *testing.T, repository string, files []string, to string) map[string][]string {
	examples := map[string][]string{}
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/internal/") {
			continue
		}
		source, pkg := read(t, filepath.Join(repository, file)), filepath.Dir(file)
		matches := exampleFunc.FindAllStringSubmatch(source, -1)
		for _, match := range matches {
			examples[pkg] = append(examples[pkg], match[1])
		}
		if len(matches) > 0 || strings.HasPrefix(filepath.Base(file), "example") {
			write(t, filepath.Join(to, file), source)
		}
	}
	require.NotEmpty(t, examples)
	return examples
}

func checkExamples(t *testing.T, host shell, pkg string, names []string) {
	// go vet would look in the copy for the names that the examples are about.
	output := host.run(t.Context(), t, "go", "test", "-vet=off", "-count=1", "-timeout=2m", "-v", "./"+pkg)
	for _, name := range names {
		assert.Contains(t, output, "--- PASS: "+name+" (", "an example runs only if it has an Output comment")
	}
	t.Log(names)
}
