package security

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// AccessFile is the access rules of a [Policy] alone, for a way in that has no
// TLS of its own. It may be used from any goroutine.
type AccessFile struct{ rules *followed[access.Rules] }

// LoadAccessFile reads the file at path. If that fails, Follow waits for it to be mended.
func LoadAccessFile(path string) *AccessFile {
	rules := followRules(path, zap.NewNop())
	rules.report(rules.read())
	return &AccessFile{rules}
}

// Loaded reports whether the file has ever been read without an error.
func (f *AccessFile) Loaded() bool { return f.rules.current.Load() != nil }

// Rules give nobody a role until the file has loaded.
func (f *AccessFile) Rules() *access.Rules {
	if !f.Loaded() {
		return &access.Rules{} // Nil would allow everything.
	}
	return f.rules.current.Load()
}

// Failing reports whether the last attempt to load the file failed.
func (f *AccessFile) Failing() bool { return f.rules.failing.Load() }

// Follow reloads the file when it changes, until ctx ends.
func (f *AccessFile) Follow(ctx context.Context) {
	ticker := time.NewTicker(PollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f.rules.poll()
		}
	}
}
