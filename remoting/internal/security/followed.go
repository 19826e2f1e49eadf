package security

import (
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

// followed keeps a value in step with the files that it is made from. Its
// methods belong to one goroutine, and its atomic fields may be read by any.
type followed[T any] struct {
	name  string
	log   *zap.Logger
	paths func() []string
	load  func() (value *T, warnings []string, err error)

	current atomic.Pointer[T] // The last that loaded without error.
	failing atomic.Bool       // The files no longer give it.
	// Contents are compared, since times and sizes miss a swapped symbolic link
	// and a quick second edit.
	tried, seen string
}

func (f *followed[T]) read() error {
	f.seen = f.fingerprint()
	f.tried = f.seen
	value, warnings, err := f.load()
	for _, warning := range warnings {
		f.log.Warn(warning)
	}
	if err == nil {
		f.current.Store(value)
	}
	return err
}

// poll reloads once the files have changed and then stayed the same for one
// poll, so that a half-saved file is not used. It reports each failure once.
func (f *followed[T]) poll() {
	before := f.seen
	if f.seen = f.fingerprint(); f.seen == before && f.seen != f.tried {
		f.report(f.read())
	}
}

func (f *followed[T]) report(err error) {
	if f.failing.Store(err != nil); err != nil {
		f.log.Error("cannot reload "+f.name+"; the old ones stay in force", zap.Error(err))
	} else {
		f.log.Info("reloaded " + f.name)
	}
}

func (f *followed[T]) fingerprint() (sums string) {
	for _, path := range f.paths() {
		if path != "" {
			data, err := configfile.Read(path)
			sums += fmt.Sprint(sha256.Sum256(data), err)
		}
	}
	return sums
}
