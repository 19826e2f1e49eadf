package actors

import (
	"cmp"
	"fmt"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

// Config configures [Spawn] and [Props]. The zero Config is a silent server in memory.
type Config struct {
	// Settings is copied; nil means the defaults. Set its KVConfigPath to keep
	// data on disk.
	Settings *messages.Settings
	// SaveSettingsTo is the properties file, if any, in which UpdateSettings saves its changes.
	// To start from a file, use package remoting/embed.
	SaveSettingsTo string
	// AllowReadOnly lets the server start on a data folder that it cannot write to
	// or lock. It then serves routes and the KV that it can read, and refuses KV writes.
	// That does not apply with replicateKv.
	AllowReadOnly bool
	// Logger may be nil. The actors write to it directly, so it must not block.
	Logger *zap.Logger
	// LogLevel, if set, follows changes of the setting logLevel. Build Logger on it.
	LogLevel *zap.AtomicLevel
}

func (c Config) followLogLevel(settings *messages.Settings) {
	if c.LogLevel != nil {
		_ = c.LogLevel.UnmarshalText([]byte(settings.LogLevel)) // The setting allows only valid ones.
	}
}

// resolve returns the settings and the logger that the server is to use.
func (c Config) resolve() (*messages.Settings, *zap.Logger, error) {
	settings := cmp.Or(c.Settings, messages.DefaultSettings())
	if err := settings.Validate(); err != nil {
		return nil, nil, fmt.Errorf("invalid settings (start from messages.DefaultSettings): %w", err)
	}
	log := cmp.Or(c.Logger, zap.NewNop())
	settings, err := sources.Complete(settings, log)
	return settings, log, err
}

// settingsFile returns the file that UpdateSettings rewrites, or "".
func (c Config) settingsFile() string { return cmp.Or(c.SaveSettingsTo, c.origin().File) }

// overriddenKeys returns the settings for which a restart would not use that file.
func (c Config) overriddenKeys() (keys []string) {
	for _, override := range c.origin().Overrides {
		keys = append(keys, override.Key)
	}
	return keys
}

func (c Config) origin() messages.SettingsOrigin {
	if c.Settings == nil || c.Settings.Origin == nil {
		return messages.SettingsOrigin{}
	}
	return *c.Settings.Origin
}
