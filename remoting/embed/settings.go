package embed

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

// settings returns valid settings, which the caller may change.
func (c Config) settings() (*messages.Settings, error) {
	if c.SettingsFile == "" {
		settings := new(*cmp.Or(c.Settings, messages.DefaultSettings()))
		return settings, validateAndAdapt(settings)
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
// folder. It is for the namesrv command, which also has flags and the environment to read; a
// host sets Config.SettingsFile. The warnings are left in reader.
//
// Give any TLS setting to the reader, and do not change it in the result: the TLS file has been
// applied by then, and a reload goes back to the reader's sources.
func ReadSettings(reader *sources.Reader) (*messages.Settings, error) {
	settings, err := reader.Read()
	if err != nil {
		return nil, err
	}
	warnOfIdleController(reader, settings)
	if settings.ControllerOnly {
		settings.EnableControllerInNamesrv = true
	}
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if settings.EnableControllerInNamesrv {
		if settings.ControllerStorePath, err = chooseControllerStore(reader, *settings); err != nil {
			return nil, err
		}
	}
	return settings, validateAndAdapt(settings)
}

// validateAndAdapt changes only settings with controllerOnly. It takes out their peers and replaces their data
// folder, since a name server may run on the same host from the same file.
func validateAndAdapt(settings *messages.Settings) error {
	if !settings.ControllerOnly {
		return settings.Validate()
	}
	settings.EnableControllerInNamesrv, settings.Peers, settings.ReplicateKV = true, "", false
	if err := settings.Validate(); err != nil {
		return err
	}
	layout, _ := settings.ControllerLayout() // The settings are valid.
	settings.ControllerStorePath = settings.ControllerStore()
	// The node needs a data folder of its own for its audit trail.
	ownFolder := filepath.Join(settings.ControllerStorePath, "data", url.QueryEscape(layout.Self.ID))
	settings.KVConfigPath = filepath.Join(ownFolder, "kvConfig.json")
	return nil
}

// warnOfIdleController is for a file of mqcontroller, which needs no enableControllerInNamesrv.
func warnOfIdleController(reader *sources.Reader, settings *messages.Settings) {
	decides := func(a messages.Assignment) bool { return a.Key == "enableControllerInNamesrv" }
	isDecided := slices.ContainsFunc(slices.Concat(reader.FromFile, reader.Overrides), decides)
	if settings.ListsControllerNodes() && !settings.ControllerOnly && !isDecided {
		reader.Warn("the settings list a controller's nodes, but no controller runs; for one beside the name server, " +
			"set enableControllerInNamesrv=true, and for one alone, use mqcontroller or --controllerOnly")
	}
}
