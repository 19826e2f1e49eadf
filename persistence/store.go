// Package persistence keeps a name server's data folder: checksummed msgpack
// snapshots of KV and of the routes, and the import of Java's kvConfig.json.
package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

const (
	lockName   = "namesrv.lock"
	kvName     = "kv.snapshot"
	routesName = "routes.snapshot"

	filePerm = 0o600 // KV may hold secrets.
	dirPerm  = 0o750
)

// Store is a data folder, held against other servers. Its KV methods and its
// route methods may each be used by one goroutine at a time.
type Store struct {
	dir        string
	importPath string
	lock       *flock.Flock
	disk       atomicfile.Disk
	storedKV   []byte // The KV snapshot as last loaded or saved.
}

// Open creates and locks the folder that holds kvConfigPath.
func Open(kvConfigPath string) (*Store, error) {
	dir := filepath.Dir(kvConfigPath)
	if info, err := os.Stat(kvConfigPath); err == nil && info.IsDir() {
		return nil, fmt.Errorf("kvConfigPath must name a file, such as %s, not a folder", filepath.Join(kvConfigPath, "kvConfig.json"))
	}
	s := &Store{dir: dir, importPath: kvConfigPath, lock: flock.New(filepath.Join(dir, lockName)), disk: atomicfile.OS{}}
	locked := false
	err := s.makeDir(dir)
	if err == nil {
		locked, err = s.lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder %s (%w); set kvConfigPath to a file in a writable folder", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another namesrv; stop that one, or give each its own kvConfigPath folder", dir)
	}
	return s, nil
}

// makeDir syncs each folder that it adds to, or a power cut could take the new
// one and the first snapshot with it.
func (s *Store) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := s.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirPerm); err != nil {
		return err
	}
	return s.disk.SyncDir(filepath.Dir(dir))
}

// Close releases the folder.
func (s *Store) Close() error { return s.lock.Unlock() }

func (s *Store) replace(name string, data []byte) error {
	return atomicfile.Replace(s.disk, filepath.Join(s.dir, name), data, filePerm)
}
