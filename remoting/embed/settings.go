package embed

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting"
)

// settings returns valid settings, which the caller may change.
func (c Config) settings() (*messages.Settings, error) {
	if c.SettingsFile == "" {
		settings := new(*cmp.Or(c.Settings, messages.DefaultSettings()))
		return settings, settings.Validate()
	}
	if c.Settings != nil {
		return nil, errors.New("give either Settings or SettingsFile")
	}
	var reader sources.Reader
	defer reader.Log(c.Logger)
	reader.File = c.SettingsFile
	return ReadSettings(&reader)
}

func (c Config) forActors(settings *messages.Settings) actors.Config {
	return actors.Config{Settings: settings, AllowReadOnly: c.AllowReadOnly, Logger: c.Logger, LogLevel: c.LogLevel}
}

// ReadSettings reads and checks the settings of a server, and chooses its controller's
// folder. It is what [Start] does with Config.SettingsFile, for a host that has further
// sources, or wants to see the settings first. The warnings are left in reader.
//
// Give any TLS setting to the reader, and do not change it in the result: the TLS file has been
// applied by then, and a reload goes back to the reader's sources.
func ReadSettings(reader *sources.Reader) (*messages.Settings, error) {
	settings, err := reader.Read()
	if err != nil {
		return nil, err
	}
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if !settings.EnableControllerInNamesrv || settings.ControllerStorePath != "" {
		return settings, nil
	}
	usual := settings.ControllerStore()
	chosen, err := remoting.ChooseControllerStore(settings, javaControllerStores(settings)...)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(chosen, "raft")); err == nil && chosen != usual {
		reader.Warn("the controller's state is in %s, outside the data folder, so make sure that it is kept; "+
			"to move it, stop this node and move its subfolder raft to %s/raft", chosen, usual)
	}
	settings.ControllerStorePath = chosen
	return settings, nil
}

// javaControllerStores returns where Java's controller has its files by default. A folder of
// ours may be there too, and is then used where it is.
func javaControllerStores(settings *messages.Settings) (paths []string) {
	home := "~/"
	for _, option := range settings.Origin.JavaOptions {
		if option.Key == "kvConfigPath" { // Only -Duser.home sets it.
			home = strings.TrimSuffix(option.Value, filepath.FromSlash(sources.KVConfigPathInHome))
		}
	}
	names := []string{"DLedgerController", "DledgerController"} // Java had the small l up to 5.1.4.
	layout, _ := settings.ControllerLayout()                    // The settings are valid.
	if layout.IsJRaft {
		names = []string{"jRaftController"}
	}
	for _, name := range names {
		if path, err := sources.ExpandHome(home + name); err == nil { // With no home, there is nothing to find.
			paths = append(paths, path)
		}
	}
	return paths
}
