package actors

import (
	"cmp"
	"fmt"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Config configures [Spawn] and [Props]. The zero Config is a silent server in memory.
type Config struct {
	// Settings is copied; nil means the defaults. Set its KVConfigPath to keep
	// data on disk.
	Settings *messages.Settings
	// SettingsFile is the properties file, if any, that UpdateSettings rewrites.
	SettingsFile string
	// OverriddenKeys lists, with spaces between them, the settings for which the
	// host does not use SettingsFile. UpdateSettings warns that they will not last.
	OverriddenKeys string
	// HasReadTLSFile says that the host has applied Settings.TLSConfigFile itself, as the
	// command does. Otherwise the server reads that file.
	HasReadTLSFile bool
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

func (c Config) resolve() (*messages.Settings, *zap.Logger, error) {
	settings := new(*cmp.Or(c.Settings, messages.DefaultSettings()))
	if err := settings.Validate(); err != nil {
		return nil, nil, fmt.Errorf("invalid settings (start from messages.DefaultSettings): %w", err)
	}
	var err error
	if !c.HasReadTLSFile {
		settings, err = persistence.WithTLSFile(settings)
	}
	return settings, cmp.Or(c.Logger, zap.NewNop()), err
}
