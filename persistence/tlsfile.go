package persistence

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

// WithTLSFile is [sources.Complete] without a log.
func WithTLSFile(settings *messages.Settings) (*messages.Settings, error) {
	return sources.Complete(settings, nil)
}
