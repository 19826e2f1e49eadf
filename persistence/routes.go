package persistence

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// UsePort must be called before the other methods for routes. Servers that share a
// kvConfigPath may serve different clusters, so they must not share saved routes. A server
// that has ever found the state in use therefore names its snapshot after its port. Such a
// snapshot needs no lock.
func (s *Store) UsePort(port int) {
	suffix := fmt.Sprint(".", port)
	if port != 0 && (errors.Is(s.ReadOnly(), ErrInUse) || exists(s.path(routesName+suffix))) {
		s.portSuffix = suffix
	}
}

// KeepsRoutes reports whether routes may be saved.
func (s *Store) KeepsRoutes() bool {
	return s.ReadOnly() == nil || s.portSuffix != "" && errors.Is(s.ReadOnly(), ErrInUse)
}

// The routes are in two files: a snapshot, and what has changed since, which is small and is replaced
// far more often. The changes start with the snapshot's id, so they never apply to another one. A
// release that does not know them reads the snapshot alone, with its own and greater age.

// snapshotID is a snapshot's header, which has its time, followed by its checksum.
func snapshotID(file []byte) []byte {
	return slices.Concat(file[:headerSize], file[len(file)-checksumSize:])
}

// savedRoutes is a snapshot of the routes that this Store has written.
type savedRoutes struct {
	id   []byte
	file fs.FileInfo
}

// SaveRoutes stores encoded routing tables, as of now.
func (s *Store) SaveRoutes(payload []byte, now time.Time) error {
	s.routes = nil
	data := seal(routesMagic, now, payload)
	if err := s.saveOfPort(routesName, data); err != nil {
		return err
	}
	_ = os.Remove(s.path(changesName + s.portSuffix)) // Any that are left name another snapshot.
	if file, err := os.Stat(s.path(routesName + s.portSuffix)); err == nil {
		s.routes = &savedRoutes{snapshotID(data), file}
	}
	return nil
}

// CanSaveRouteChanges reports whether the file of the last SaveRoutes is still as it was written.
func (s *Store) CanSaveRouteChanges() bool {
	file, err := os.Stat(s.path(routesName + s.portSuffix))
	if s.routes == nil || err != nil {
		return false
	}
	saved := s.routes.file
	return os.SameFile(file, saved) && file.Size() == saved.Size() && file.ModTime().Equal(saved.ModTime())
}

// SaveRouteChanges stores all that has changed since the last SaveRoutes, as of now. Call it only
// after CanSaveRouteChanges has returned true.
func (s *Store) SaveRouteChanges(payload []byte, now time.Time) error {
	return s.saveOfPort(changesName, seal(changesMagic, now, slices.Concat(s.routes.id, payload)))
}

func (s *Store) saveOfPort(name string, data []byte) error {
	if !s.KeepsRoutes() {
		return s.ReadOnly()
	}
	return s.replace(name+s.portSuffix, data)
}

// LoadRoutes passes what SaveRoutes stored, if anything, to restore, with any later changes and the
// age of the two together. A snapshot that is damaged, older than maxAge or refused by restore is set
// aside, unless the Store is read-only, and the error says why and where.
func (s *Store) LoadRoutes(
	now time.Time, maxAge time.Duration, restore func(whole, changes []byte, age time.Duration) error,
) error {
	return s.loadOfPort(routesName, func(file []byte) error {
		whole, savedAt, err := unseal(routesMagic, file)
		if err != nil {
			return err
		}
		changes, changedAt, err := s.loadRouteChanges(snapshotID(file))
		if err != nil {
			return fmt.Errorf("%s: %w", s.prefix+changesName+s.portSuffix, err)
		}
		if changes != nil {
			savedAt = changedAt
		}
		// A time far ahead means that the clock was changed, so the age is unknown.
		if now.Sub(savedAt).Abs() > maxAge {
			return fmt.Errorf("it was saved at %s, more than routeSnapshotMaxAgeSeconds (%v) from now",
				savedAt.Format(time.RFC3339), maxAge)
		}
		return restore(whole, changes, max(0, now.Sub(savedAt)))
	})
}

// loadRouteChanges returns nil if no changes have been saved for the snapshot with this id.
func (s *Store) loadRouteChanges(id []byte) (changes []byte, savedAt time.Time, err error) {
	file, err := os.ReadFile(s.path(changesName + s.portSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, savedAt, nil
	}
	if err != nil {
		return nil, savedAt, err
	}
	payload, savedAt, err := unseal(changesMagic, file)
	changes, isOfSnapshot := bytes.CutPrefix(payload, id)
	if !isOfSnapshot {
		return nil, savedAt, err
	}
	return changes, savedAt, nil
}

func (s *Store) loadOfPort(name string, restore func(file []byte) error) error {
	path := s.path(name + s.portSuffix)
	file, err := os.ReadFile(path)
	if err == nil {
		err = restore(file)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !s.KeepsRoutes() {
		return fmt.Errorf("%s: %w", path, err)
	}
	aside := path + ".unused"
	if moveErr := s.disk.Rename(path, aside); moveErr != nil {
		return fmt.Errorf("%s: %w, and it cannot be set aside: %w", path, err, moveErr)
	}
	return fmt.Errorf("%s was set aside as %s: %w", path, filepath.Base(aside), err)
}
