// Package sources reads a server's settings from the places where they can be given. It is for this
// module's own packages, and may change in any release; a host sets Settings or SettingsFile in
// [github.com/actor-namesrv/namesrv/remoting/embed.Config].
//
// From weakest to strongest, those are the defaults, a JVM's options, the TLS file, the
// settings file, and overrides such as the environment and flags. A [Reader] reads them
// all. [Complete] is for settings that a program has made itself.
package sources

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// KVConfigPathInHome is where Java's server has its KV file, below the home folder.
const KVConfigPathInHome = "namesrv/kvConfig.json"

const defaultKVConfigPath = "~/" + KVConfigPathInHome

// Reader reads settings once. Set any of File, JavaOptions and Overrides, and call Read.
type Reader struct {
	messages.SettingsOrigin
	Report
}

// Defaults returns the settings that a Reader starts from. Unlike [messages.DefaultSettings],
// they have a data folder.
func Defaults() *messages.Settings {
	settings := messages.DefaultSettings()
	settings.KVConfigPath = defaultKVConfigPath
	return settings
}

// Read returns the settings, with their Origin set. It checks each value, and leaves it to
// [messages.Settings.Validate] to check them against each other.
func (r *Reader) Read() (settings *messages.Settings, err error) {
	if r.File, err = ExpandHome(r.File); err != nil {
		return nil, err
	}
	if r.File != "" {
		if r.FromFile, err = r.readFile(r.File); err != nil {
			return nil, err
		}
	}
	if r.TLSFile, err = r.findTLSFile(); err != nil {
		return nil, err
	}
	settings, all, err := r.merge()
	if err != nil {
		return nil, err
	}
	r.reportJavaOptions(all, settings)
	r.warnOfOverriddenTrust()
	return settings, nil
}

// Complete returns a copy of the settings in which the TLS file has been applied and each
// "~/" expanded. It is an error if that file contradicts a field that is not at its default.
// Settings that come from a [Reader] have the file's values already. The logger may be nil.
func Complete(given *messages.Settings, log *zap.Logger) (*messages.Settings, error) {
	given, err := apply(given, nil)
	if err != nil || given.Origin != nil {
		return given, err
	}
	var r Reader
	defer r.Log(log)
	r.TLSFile = given.TLSConfigFile
	fromTLSFile, err := r.readTLSFile()
	if err != nil {
		return nil, err
	}
	completed, err := apply(given, fromTLSFile)
	if err != nil {
		return nil, err
	}
	after := completed.All()
	for i, setting := range given.All() {
		if setting.Value() != setting.Default && setting.Value() != after[i].Value() {
			return nil, fmt.Errorf("%s has one value in the settings and another in %s; give it once",
				setting.Key, r.TLSFile)
		}
	}
	deriveUseTLS(completed, fromTLSFile)
	return completed, nil
}

// deriveUseTLS has a server that enforces TLS dial over TLS, as Java's does, unless useTLS is given. Its peers and
// brokers are likely to enforce it too, and would lose every notice.
func deriveUseTLS(settings *messages.Settings, given []messages.Assignment) {
	isUseTLS := func(a messages.Assignment) bool { return a.Key == "useTLS" || a.Key == "tls.enable" }
	if settings.TLSServerMode == "enforcing" && !slices.ContainsFunc(given, isUseTLS) {
		settings.UseTLS = true
	}
}

// Reload returns the settings with the TLS file as it is now, and every other source as it
// was at first. The logger may be nil.
func Reload(settings *messages.Settings, log *zap.Logger) (*messages.Settings, error) {
	if settings.Origin == nil {
		return Complete(settings, log)
	}
	r := Reader{SettingsOrigin: *settings.Origin}
	defer r.Log(log)
	if info, err := os.Stat(r.TLSFile); err == nil && !info.Mode().IsRegular() { // A pipe would now be empty.
		return nil, fmt.Errorf("%s is not a regular file, so it cannot be read again", r.TLSFile)
	}
	reloaded, _, err := r.merge()
	return reloaded, err
}

// merge reads the TLS file. It returns the settings, and all their assignments, weakest first.
func (r *Reader) merge() (*messages.Settings, []messages.Assignment, error) {
	fromTLSFile, err := r.readTLSFile()
	if err != nil {
		return nil, nil, err
	}
	all := slices.Concat(r.JavaOptions, fromTLSFile, r.FromFile, r.Overrides)
	if strings.TrimSpace(last(all, "kvConfigPath").Value) == "" {
		// With no data folder, a restart would lose acknowledged writes.
		all = append(all, messages.Assignment{Place: "the default", Key: "kvConfigPath", Value: defaultKVConfigPath})
	}
	settings, err := apply(Defaults(), all)
	if err != nil {
		return nil, nil, err
	}
	deriveUseTLS(settings, all)
	settings.Origin = new(r.SettingsOrigin)
	return settings, all, r.Err()
}

// apply returns a copy of base with the assignments made, and "~/" expanded in every path.
func apply(base *messages.Settings, assignments []messages.Assignment) (*messages.Settings, error) {
	settings := new(*base)
	for _, a := range assignments {
		if err := settings.Set(a.Key, a.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", a.Place, err)
		}
	}
	for _, setting := range settings.All() {
		if setting.Kind != messages.PathKind {
			continue
		}
		path, err := ExpandHome(setting.Value())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", setting.Key, err)
		}
		if err := setting.Set(path); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// ExpandHome replaces a leading "~/" with the user's home folder.
func ExpandHome(path string) (string, error) {
	rest, isInHome := strings.CutPrefix(path, "~/")
	if !isInHome {
		return path, nil
	}
	home := os.Getenv("HOME")
	if home == "" { // systemd does not set it.
		account, err := user.Current()
		if err != nil {
			return "", fmt.Errorf("there is no home folder for %s; set HOME, or give a full path", path)
		}
		home = account.HomeDir
	}
	return filepath.Join(home, rest), nil
}

// last returns the strongest assignment to a key, or the zero one.
func last(assignments []messages.Assignment, key string) messages.Assignment {
	for _, a := range slices.Backward(assignments) {
		if a.Key == key {
			return a
		}
	}
	return messages.Assignment{}
}

// reportJavaOptions says of each option whether it is in force.
func (r *Reader) reportJavaOptions(all []messages.Assignment, settings *messages.Settings) {
	shown := settings.Values() // It has no secrets.
	for _, option := range r.JavaOptions {
		value, isShown := shown[option.Key]
		winner := last(all, option.Key)
		switch {
		case winner.Value != option.Value:
			r.Warn("%s is overridden by %s", option.Place, winner.Place)
		case isShown:
			r.note("%s sets %s=%s", option.Place, option.Key, value)
		default:
			r.note("%s sets %s", option.Place, option.Key)
		}
	}
}
