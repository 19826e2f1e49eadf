package sources_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEveryPathMayStartAtHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	want := write(t, filepath.Join(home, "x"), "tls.protocols=TLSv1.3") // The TLS file must exist.
	namesAFile := regexp.MustCompile(`(Path|File|\.file)$`)
	for _, setting := range new(messages.Settings).All() {
		key := setting.Key
		require.Equal(t, namesAFile.MatchString(key), setting.Kind == messages.PathKind, key)
		if setting.Kind != messages.PathKind {
			continue
		}
		var reader sources.Reader
		write(t, filepath.Join(home, "settings"), key+"=~/x")
		reader.File = "~/settings"
		read, err := reader.Read()
		require.NoError(t, err)
		require.Equal(t, want, read.Values()[key], key)

		given := messages.DefaultSettings()
		require.NoError(t, given.Set(key, "~/x"))
		completed, err := sources.Complete(given, nil)
		require.NoError(t, err)
		require.Equal(t, want, completed.Values()[key], key)
	}
}

func TestEnforcingTurnsUseTLSOnUnlessThatIsGiven(t *testing.T) {
	for content, want := range map[string]bool{
		"tls.server.mode=permissive":                  false,
		"tls.server.mode=enforcing":                   true,
		"tls.server.mode=enforcing\ntls.enable=false": false,
	} {
		var reader sources.Reader
		reader.File = write(t, filepath.Join(t.TempDir(), "settings"), content)
		read, err := reader.Read()
		require.NoError(t, err)
		require.Equal(t, want, read.UseTLS, content)

		given := messages.DefaultSettings()
		given.TLSConfigFile = reader.File
		completed, err := sources.Complete(given, nil)
		require.NoError(t, err)
		require.Equal(t, want, completed.UseTLS, content)
	}
}

func TestAStrongerSourceAlwaysBeatsTheTLSFile(t *testing.T) {
	tlsFile := write(t, filepath.Join(t.TempDir(), "tls"), "tls.server.mode=enforcing\ntls.protocols=TLSv1.2")
	var reader sources.Reader
	reader.Overrides = []messages.Assignment{
		{Key: "tls.config.file", Value: tlsFile},
		{Key: "tls.server.mode", Value: "permissive"}, // It counts, although it is the default.
	}
	read, err := reader.Read()
	require.NoError(t, err)
	require.Equal(t, "permissive", read.TLSServerMode)
	require.Equal(t, "TLSv1.2", read.TLSProtocols)

	write(t, tlsFile, "tls.server.mode=enforcing")
	completed, err := sources.Complete(read, nil)
	require.NoError(t, err)
	require.Equal(t, read, completed)

	reloaded, err := sources.Reload(read, nil)
	require.NoError(t, err)
	require.Equal(t, "permissive", reloaded.TLSServerMode)
	require.Empty(t, reloaded.TLSProtocols)
}

func TestAnEmptyKVConfigPathStillKeepsKVOnDisk(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	var reader sources.Reader
	reader.File = write(t, filepath.Join(t.TempDir(), "settings"), "kvConfigPath=")
	read, err := reader.Read()
	require.NoError(t, err)
	require.Equal(t, "/home/ops/namesrv/kvConfig.json", read.KVConfigPath)
}

// readLines returns the settings of a file, and its warnings.
func readLines(t *testing.T, lines ...string) (*messages.Settings, []string, error) {
	t.Helper()
	var reader sources.Reader
	reader.File = write(t, filepath.Join(t.TempDir(), "ours.conf"), strings.Join(lines, "\n"))
	settings, err := reader.Read()
	return settings, reader.Warnings, err
}

func TestIgnoredKeysWarnOnlyIfTheyWouldBeMissed(t *testing.T) {
	for line, want := range map[string]string{
		"metricsExporterType=PROM":            "/metrics on httpAddress",
		"metricsExporterType=2":               "/metrics on httpAddress",
		"metricsExporterType=OTLP_GRPC":       "/metrics on httpAddress",
		"metricsExporterType=DISABLE":         "",
		"metricsExporterType=":                "",
		"metricsPromExporterPort=1":           "",
		"socksProxyConfig={ }":                "",
		"configStorePath=/data/changes":       "the file of -c",
		"configStorePath=/moved/ours.conf":    "",
		"configStorePath=/namesrv.properties": "",
		"electMasterMaxRetryCount=0":          "always gets an election",
		"electMasterMaxRetryCount=10":         "",
		"jRaftElectionTimeoutMs=5000":         "always 1 s",
		"jRaftElectionTimeoutMs=1000":         "",
		"jRaftSnapshotIntervalSecs=60":        "",
	} {
		_, warnings, err := readLines(t, line)
		require.NoError(t, err)
		if want == "" {
			require.Empty(t, warnings, line)
		} else {
			require.Len(t, warnings, 1, line)
			require.Contains(t, warnings[0], want)
		}
	}
}

func TestTextInAnXMLCommentIsIgnored(t *testing.T) {
	for _, end := range []string{"-->", "the end. -->  ", "# -->"} {
		settings, warnings, err := readLines(t,
			"<!--", "  Licensed to somebody", "  http://example.test/licence", "TLS. See below", "anonymous",
			"tls.server.mod=enforcing", end, "listenPort=1", "<!-- listenPort=2 -->")
		require.NoError(t, err)
		require.Empty(t, warnings)
		require.Equal(t, 1, settings.ListenPort)
	}
}

func TestSettingsInAnXMLCommentApplyWithOneWarning(t *testing.T) {
	settings, warnings, err := readLines(t,
		"listenPort=1", "<!--", "listenPort is the port", "accessFile is not used", "supportActingMaster=true",
		"waitSecondsForService 7", "trustedNetworks=private", "-->", "trustedNetworks=local")
	require.NoError(t, err)
	require.Equal(t, 1, settings.ListenPort)
	require.Empty(t, settings.AccessFile)
	require.True(t, settings.SupportActingMaster)
	require.Equal(t, 7, settings.WaitSecondsForService)
	require.Equal(t, "local", settings.TrustedNetworks)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "accessFile on line 4 is taken for text, supportActingMaster on line 5 applies")
}

func TestAnXMLCommentHidesNoMistakeOutsideIt(t *testing.T) {
	for _, comment := range []string{"<!-- never closed", "<!--\n-->", "<!-- -->"} {
		_, _, err := readLines(t, comment, "tls.server.mod=enforcing")
		require.ErrorContains(t, err, "a security setting would be ignored")
	}
	_, warnings, err := readLines(t, "<!--", "--> listenPort=1")
	require.NoError(t, err)
	require.Len(t, warnings, 1)
}

func TestTheTLSFileMayHaveAnXMLComment(t *testing.T) {
	tlsFile := write(t, filepath.Join(t.TempDir(), "tls"), "<!--\nuseTLS=true\nSome text\n-->\ntls.protocols=TLSv1.3")
	settings, warnings, err := readLines(t, "tls.config.file="+tlsFile)
	require.NoError(t, err)
	require.False(t, settings.UseTLS)
	require.Equal(t, "TLSv1.3", settings.TLSProtocols)
	require.Len(t, warnings, 1)
}
