package policy

import (
	"crypto/sha256"
	"fmt"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
)

// followed keeps a value in step with the files that it is made from.
type followed[T any] struct {
	name  string
	paths func() []string
	parse func() (value *T, warnings []string, err error)

	isFollowed bool
	value      *T   // It is the last that was read without an error.
	fails      bool // The files no longer give the value.

	// These are digests of the contents, at the last read and at the last poll. Times and
	// sizes would miss a swapped symbolic link, and a quick second edit.
	tried, seen string

	mustLog   bool // There has been a reload since the last call of logReload.
	reloadErr error
}

// start begins to follow the files, and returns what is wrong in them as they are now.
func (f *followed[T]) start(log *zap.Logger) error {
	f.isFollowed = true
	if f.value != nil && !f.fails && f.digest() == f.tried {
		return nil
	}
	err := f.read(log)
	f.fails = err != nil
	return err
}

func (f *followed[T]) read(log *zap.Logger) error {
	f.seen = f.digest()
	f.tried = f.seen
	value, warnings, err := f.parse()
	for _, warning := range warnings {
		log.Warn(warning)
	}
	if err == nil {
		f.value = value
	}
	return err
}

// poll reloads once the files have changed and then stayed the same for one poll, so that a
// half-saved file is not used. A content that fails is tried only once.
func (f *followed[T]) poll(log *zap.Logger) {
	if !f.isFollowed {
		return
	}
	before := f.seen
	f.seen = f.digest()
	if f.seen == before && f.seen != f.tried {
		f.reload(log)
	}
}

func (f *followed[T]) reload(log *zap.Logger) {
	if f.isFollowed {
		f.noteReload(f.read(log))
	}
}

func (f *followed[T]) noteReload(err error) { f.fails, f.mustLog, f.reloadErr = err != nil, true, err }

func (f *followed[T]) logReload(log *zap.Logger) {
	if !f.mustLog {
		return
	}
	f.mustLog = false
	if f.reloadErr != nil {
		log.Error("cannot reload "+f.name+"; the old ones stay in force", zap.Error(f.reloadErr))
	} else {
		log.Info("reloaded " + f.name)
	}
}

func (f *followed[T]) digest() (sums string) {
	for _, path := range f.paths() {
		if path != "" {
			data, err := configfile.Read(path)
			sums += fmt.Sprint(sha256.Sum256(data), err)
		}
	}
	return sums
}
