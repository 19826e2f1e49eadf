// Package persistence keeps a name server's data folder: checksummed msgpack snapshots of KV and of
// the routes, and the import of Java's kvConfig.json. It is for this module's own packages, and may
// change in any release; a host sets KVConfigPath in [messages.Settings].
package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

const (
	filePerm = 0o600 // KV may hold secrets.
	dirPerm  = 0o750
)

// ErrInUse is wrapped by the error for state that another server holds.
var ErrInUse = errors.New("in use by another namesrv")

// Store is the state of one kvConfigPath, locked against other servers. One goroutine at a
// time may use its methods for routes, another those for the audit trail, and a third the rest.
type Store struct {
	files
	disk       atomicfile.Disk
	lock       *flock.Flock          // Nil until it is taken.
	readOnly   atomic.Pointer[error] // Why nothing may be written any more.
	portSuffix string                // Of the routes' and the audit trail's snapshots, if they are not the usual ones.
	routes     *savedRoutes          // It is nil unless the last SaveRoutes has succeeded.
	storedKV   []byte                // The KV snapshot as last loaded or saved.
	hasKV      bool                  // A KV snapshot has been loaded or saved.
	membership Membership            // Of that snapshot.
}

// Open creates the folder that holds kvConfigPath, and locks that file's state.
func Open(kvConfigPath string) (*Store, error) {
	s, err := newStore(kvConfigPath)
	if err != nil {
		return nil, err
	}
	if err := s.takeLock(); err != nil {
		return nil, err
	}
	_ = s.claim() // Reading needs no claim, and each write tries again.
	return s, nil
}

// OpenReadOnly returns a Store that changes nothing and needs no lock, so it
// works beside a running server. Its saves fail with reason.
func OpenReadOnly(kvConfigPath string, reason error) (*Store, error) {
	s, err := newStore(kvConfigPath)
	// What cannot be read is reported by the load that needs it.
	if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable {
		return nil, err
	}
	s.readOnly.Store(&reason)
	return s, nil
}

func newStore(kvConfigPath string) (*Store, error) {
	f, err := filesOf(kvConfigPath)
	return &Store{files: f, disk: atomicfile.OS{}}, err
}

// ReadOnly returns why the Store does not write, or nil. Any goroutine may call it.
func (s *Store) ReadOnly() error {
	if reason := s.readOnly.Load(); reason != nil {
		return *reason
	}
	return nil
}

// CheckWritable makes a file and removes it. Open alone proves nothing, since a
// lock file that exists can be locked on a read-only disk.
func (s *Store) CheckWritable() error {
	if err := s.hold(); err != nil {
		return err
	}
	path := s.path(lockName) + ".tmp"
	file, err := s.disk.Create(path, s.newFile())
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(path))
	}
	return s.unusable(err)
}

// CheckLockable returns what would keep [Open] from opening the lock file, and changes nothing.
func CheckLockable(kvConfigPath string) error {
	f, _ := filesOf(kvConfigPath) // Reading the folder reports its error.
	if _, err := os.ReadFile(f.path(lockName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Close releases the state.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	return s.lock.Unlock()
}

// hold makes the folder, the lock and the owner file again, if they are gone.
func (s *Store) hold() error {
	if err := s.ReadOnly(); err != nil {
		return err
	}
	var err error
	if !s.holdsLock() {
		err = s.takeLock()
	}
	if err == nil {
		err = s.claim()
	}
	if errors.Is(err, ErrInUse) { // The other's writes must never be overwritten.
		s.readOnly.Store(&err)
	}
	return err
}

// holdsLock reports whether the locked file is still the one that others would try.
func (s *Store) holdsLock() bool {
	held, err := s.lock.Stat()
	named, missing := os.Stat(s.path(lockName))
	return err == nil && missing == nil && os.SameFile(held, named)
}

func (s *Store) takeLock() error {
	if err := atomicfile.MakeDir(s.disk, s.dir, dirPerm); err != nil {
		return s.unusable(err)
	}
	if file, err := atomicfile.CreateNew(s.path(lockName), s.newFile()); err == nil {
		_ = file.Close() // It is empty.
	}
	lock := flock.New(s.path(lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return s.unusable(fmt.Errorf("cannot lock %s: %w", s.prefix+lockName, err))
	}
	if !locked {
		return s.inUse()
	}
	_ = s.Close() // Any earlier lock is on a file that has been deleted.
	s.lock = lock
	return nil
}

// claim writes the owner file, which says that this kvConfigPath uses the plain file names.
// The caller must hold their lock.
func (s *Store) claim() error {
	if s.prefix != "" {
		return nil
	}
	switch owner, err := s.owner(); {
	case err != nil || owner == s.javaName:
		return err
	case owner != "":
		return s.inUse()
	}
	return s.unusable(s.replace(ownerName, []byte(ownerHeader+"\n"+s.javaName+"\n")))
}

func (s *Store) inUse() error {
	return fmt.Errorf("the data of %s is %w; stop that one, or give each its own kvConfigPath", s.javaPath(), ErrInUse)
}

func (s *Store) unusable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("cannot use the data folder %s (%w); "+
		"set kvConfigPath to a file in a folder that can be written to and locked", s.dir, cause)
}

func (s *Store) newFile() atomicfile.Access { return atomicfile.In(s.dir, filePerm) }

func (s *Store) replace(name string, data []byte) error {
	return atomicfile.Replace(s.disk, s.path(name), data, s.newFile())
}
