package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

const (
	defaultKVConfigPath  = "~/namesrv/kvConfig.json"
	defaultTLSConfigFile = "/etc/rocketmq/tls.properties"
	tlsPrefix            = "tls."
)

// sources gathers the settings. From weakest to strongest, they come from the
// defaults, the TLS file, the settings file, the environment and the flags.
type sources struct {
	file  string
	flags []*settingFlag
}

// settingFlag keeps its text until the weaker sources have been applied.
type settingFlag struct {
	messages.Setting
	text  string
	given bool
}

func (f *settingFlag) Set(text string) error {
	f.text, f.given = text, true
	return nil
}

func (f *settingFlag) String() string { return f.text }
func (f *settingFlag) Type() string   { return f.Kind }

// addFlags adds a flag for each of the keys, or for every setting without any.
func (s *sources) addFlags(flags *pflag.FlagSet, keys ...string) {
	flags.SortFlags = false
	flags.StringVarP(&s.file, "configFile", "c", "", "settings `file`, in Java's properties syntax")
	for _, setting := range commandDefaults().All() {
		if len(keys) > 0 && !slices.Contains(keys, setting.Key) {
			continue
		}
		value := &settingFlag{Setting: setting, text: setting.Value()}
		s.flags = append(s.flags, value)
		if flag := flags.VarPF(value, setting.Key, "", setting.Help); setting.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

func commandDefaults() *messages.Settings {
	settings := messages.DefaultSettings()
	settings.KVConfigPath = defaultKVConfigPath
	return settings
}

// envName turns tls.server.certPath into NAMESRV_TLS_SERVER_CERT_PATH.
func envName(key string) string {
	var name strings.Builder
	for _, r := range strings.ReplaceAll(key, ".", "_") {
		if unicode.IsUpper(r) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToUpper(r))
	}
	return "NAMESRV_" + name.String()
}

// assignment is one value, and where it stands.
type assignment struct{ origin, key, value string }

// load returns the settings, and a warning for each key that was ignored.
func (s *sources) load() (settings *messages.Settings, warnings []string, err error) {
	explicit, err := s.assignments()
	if err != nil {
		return nil, nil, err
	}
	// The first pass finds the TLS file, which the second puts underneath.
	if settings, _, err = apply(explicit); err != nil {
		return nil, nil, err
	}
	fromTLSFile, err := readTLSFile(settings.TLSConfigFile)
	if err != nil {
		return nil, nil, err
	}
	return apply(append(fromTLSFile, explicit...))
}

func (s *sources) assignments() (all []assignment, err error) {
	if s.file = cmp.Or(s.file, os.Getenv(envName("configFile"))); s.file != "" {
		if all, err = readAssignments(s.file); err != nil {
			return nil, err
		}
	}
	for _, setting := range new(messages.Settings).All() {
		if name := envName(setting.Key); os.Getenv(name) != "" {
			all = append(all, assignment{name, setting.Key, os.Getenv(name)})
		}
	}
	for _, flag := range s.flags {
		if flag.given {
			all = append(all, assignment{"--" + flag.Key, flag.Key, flag.text})
		}
	}
	return all, nil
}

func readAssignments(path string) ([]assignment, error) {
	entries, err := properties.Read(path)
	assignments := make([]assignment, len(entries))
	for i, entry := range entries {
		assignments[i] = assignment{fmt.Sprintf("%s:%d", path, entry.Line), entry.Key, entry.Value}
	}
	return assignments, err
}

func readTLSFile(chosen string) ([]assignment, error) {
	assignments, err := readAssignments(cmp.Or(chosen, defaultTLSConfigFile))
	if chosen == "" && errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, a := range assignments {
		if !strings.HasPrefix(a.key, tlsPrefix) && new(messages.Settings).Set(a.key, a.value) == nil {
			return nil, fmt.Errorf("%s: this file takes only %s* keys; move %s to the settings file", a.origin, tlsPrefix, a.key)
		}
	}
	return assignments, err
}

func apply(assignments []assignment) (settings *messages.Settings, warnings []string, err error) {
	settings = commandDefaults()
	for _, a := range assignments {
		if err := settings.Set(a.key, a.value); errors.Is(err, messages.ErrUnknownSetting) {
			warnings = append(warnings, fmt.Sprintf("%s: ignoring %v", a.origin, err))
		} else if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", a.origin, err)
		}
	}
	// Empty would keep nothing on disk, and lose acknowledged writes.
	settings.KVConfigPath = cmp.Or(settings.KVConfigPath, defaultKVConfigPath)
	return settings, warnings, expandHome(
		&settings.KVConfigPath, &settings.AccessFile, &settings.TLSConfigFile,
		&settings.TLSServerCertPath, &settings.TLSServerKeyPath, &settings.TLSServerTrustCertPath)
}

func expandHome(paths ...*string) error {
	for _, path := range paths {
		rest, inHome := strings.CutPrefix(*path, "~/")
		if !inHome {
			continue
		}
		home := os.Getenv("HOME")
		if home == "" { // As under systemd.
			account, err := user.Current()
			if err != nil {
				return fmt.Errorf("there is no home folder for %s; set HOME, or give a full path (the data folder is set by kvConfigPath)", *path)
			}
			home = account.HomeDir
		}
		*path = filepath.Join(home, rest)
	}
	return nil
}
