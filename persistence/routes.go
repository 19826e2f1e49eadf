package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// SaveRoutes stores encoded routing tables, as of now.
func (s *Store) SaveRoutes(payload []byte, now time.Time) error {
	return s.saveOfPort(routesName, seal(routesMagic, now, payload))
}

func (s *Store) saveOfPort(name string, data []byte) error {
	if !s.KeepsRoutes() {
		return s.ReadOnly()
	}
	return s.replace(name+s.portSuffix, data)
}

// LoadRoutes passes what SaveRoutes stored, if anything, to restore, with its age. A snapshot
// that is damaged, older than maxAge or refused by restore is set aside, unless
// the Store is read-only, and the error says why and where.
func (s *Store) LoadRoutes(
	now time.Time, maxAge time.Duration, restore func(payload []byte, age time.Duration) error,
) error {
	return s.loadOfPort(routesName, routesMagic, func(payload []byte, savedAt time.Time) error {
		// A time far ahead means that the clock was changed, so the age is unknown.
		if now.Sub(savedAt).Abs() > maxAge {
			return fmt.Errorf("it was saved at %s, more than routeSnapshotMaxAgeSeconds (%v) from now",
				savedAt.Format(time.RFC3339), maxAge)
		}
		return restore(payload, max(0, now.Sub(savedAt)))
	})
}

func (s *Store) loadOfPort(name, magic string, restore func(payload []byte, savedAt time.Time) error) error {
	path := s.path(name + s.portSuffix)
	err := loadSnapshot(path, magic, restore)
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

func loadSnapshot(path, magic string, restore func([]byte, time.Time) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	payload, savedAt, err := unseal(magic, data)
	if err != nil {
		return err
	}
	return restore(payload, savedAt)
}
