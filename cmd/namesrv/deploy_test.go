//go:build deploy

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func tool(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	require.NoError(t, err, "%v:\n%s", command, output)
	return strings.TrimSpace(string(output))
}

// found returns what a pattern's group matches in a file of docs/deploy.
func found(t *testing.T, name, pattern string) (all []string) {
	t.Helper()
	content, err := os.ReadFile(deploy + name)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(content), -1) {
		all = append(all, match[1])
	}
	require.NotEmpty(t, all, "%s has no %s", name, pattern)
	return all
}

func TestDeployFilesAreValid(t *testing.T) {
	tool(t, "shellcheck", deploy+"mqnamesrv", deploy+"mqshutdown")
	tool(t, "docker-compose", "-f", deploy+"compose.yaml", "config", "-q")
	tool(t, "kubernetes-validate", "--strict", deploy+"kubernetes.yaml")

	unit := strings.ReplaceAll(found(t, "namesrv.service", `(?s)(.*)`)[0], "/usr/local/bin/namesrv", "/bin/true")
	require.Empty(t,
		tool(t, "systemd-analyze", "verify", write(t, filepath.Join(t.TempDir(), "namesrv.service"), unit)))
	tool(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", deploy+"namesrv.service") // 2.0 of 10.
}

// buildImage returns the command that runs something in the image. It needs no
// registry: this machine's busybox and `make build` stand in for the base images.
func buildImage(t *testing.T) (run func(volume string, command ...string) *process) {
	t.Helper()
	dir := openDir(t)
	buildah := []string{"buildah", "--root", dir + "/images", "--runroot", dir + "/run", "--storage-driver", "vfs"}
	do := func(args ...string) string { return tool(t, slices.Concat(buildah, args)...) }
	t.Setenv("BUILDAH_ISOLATION", "chroot")

	tool(t, "sh", "-ec", `mkdir -p "$0/base/bin" "$0/build/src/bin" "$0/build/src/docs"
		cp ../../bin/namesrv "$0/build/src/bin" && cp -R `+deploy+` "$0/build/src/docs"
		cd "$0/base/bin" && cp /bin/busybox .
		for name in $(./busybox --list); do [ -e "$name" ] || ln -s busybox "$name"; done`, dir)
	base := do("from", "scratch")
	do("add", base, dir+"/base", "/")
	do("commit", base, found(t, "Dockerfile", `FROM (busybox\S+)`)[0])
	do("build", "--pull-never", "--build-context", "build="+dir+"/build", "-f", deploy+"Dockerfile", "-t", "namesrv",
		dir+"/build")
	container := do("from", "--pull-never", "namesrv")
	return func(volume string, command ...string) *process {
		args := slices.Concat(buildah[1:], []string{
			"run", "-e", "NAMESRV_BIND_ADDRESS=127.0.0.1", "-e", "NAMESRV_LISTEN_PORT=0",
		})
		if volume != "" {
			args = append(args, "-v", volume)
		}
		return runCommand(t,
			exec.CommandContext(t.Context(), "buildah", slices.Concat(args, []string{container, "--"}, command)...))
	}
}

func TestDeployImageServesAndStores(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("building the image without a container engine takes root")
	}
	run := buildImage(t)
	stores := func(p *process) {
		s := awaitServer(t, p)
		err := s.PutKV(t.Context(), "n", "k", "v")
		require.NoError(t, run("", "sh", "mqshutdown", "namesrv").Wait())
		require.NoError(t, s.Wait())
		require.NoError(t, err)
	}
	stores(run("", "sh", "mqnamesrv"))
	export := run("", "namesrv", "kv", "export")
	export.await(`"k": "v"`)
	require.NoError(t, export.Wait())

	// The volume as a kubelet prepares it, and the pod's arguments but for the wait and the address.
	volume := t.TempDir()
	tool(t, "chown", "0:"+found(t, "kubernetes.yaml", `fsGroup: (\d+)`)[0], volume)
	tool(t, "chmod", "2775", volume)
	mountPath := found(t, "kubernetes.yaml", `mountPath: ([^}]+)`)[0]
	args := append(found(t, "kubernetes.yaml", `- (--\S+)`), "--shutdownWaitTimeSeconds=0", "--httpAddress=off")
	stores(run(fmt.Sprint(volume, ":", mountPath), append([]string{"mqnamesrv"}, args...)...))
	require.FileExists(t, filepath.Join(volume, "kv.snapshot"))
	require.Equal(t, []string{mountPath, mountPath, mountPath}, found(t, "compose.yaml", `volumes: \["\w+:([^"]+)`))
}
