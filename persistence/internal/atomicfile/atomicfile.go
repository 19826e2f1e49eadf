// Package atomicfile replaces a file so that a crash leaves the old content or
// the new, and never a mix.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNotDurable means that the new content is in place but may not survive a
// power cut. After any other error the old content is in place.
var ErrNotDurable = errors.New("the folder could not be synced")

// Disk is the file operations that Replace needs. Tests make each one fail.
type Disk interface {
	Create(path string, access Access) (File, error)
	Rename(from, to string) error
	SyncDir(path string) error
}

// File is a file being written.
type File interface {
	Write(data []byte) (int, error)
	Sync() error
	Close() error
}

// Replace gives path the content data. A file that is there keeps its owner and
// mode, and a new one gets ifNew. Only one caller at a time may replace a path:
// the temporary name is fixed, so that crashes leave no litter.
func Replace(disk Disk, path string, data []byte, ifNew Access) error {
	access := ifNew
	if old, err := os.Stat(path); err == nil {
		access = Access{Perm: old.Mode().Perm(), OwnedLike: old}
	}
	temp := path + ".tmp"
	err := write(disk, temp, data, access)
	if err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // Frees the space; the next attempt removes it anyway.
		return err
	}
	if err := syncDir(disk, filepath.Dir(path)); err != nil {
		return fmt.Errorf("%w: %w", ErrNotDurable, err)
	}
	return nil
}

// MakeDir makes a folder and its parents, each owned like the folder that it is
// in. It syncs them, or a power cut could take the new folder with its first file.
func MakeDir(disk Disk, path string, perm fs.FileMode) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := MakeDir(disk, parent, perm); err != nil {
		return err
	}
	if err := os.MkdirAll(path, perm); err != nil {
		return err
	}
	In(parent, perm).setOwner(path, func(uid, gid int) error { return os.Lchown(path, uid, gid) })
	return syncDir(disk, parent)
}

// syncDir accepts a file system that cannot sync a folder, as some network and
// virtual machine shares cannot. Nothing more can be asked of it.
func syncDir(disk Disk, path string) error {
	err := disk.SyncDir(path)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func write(disk Disk, path string, data []byte, access Access) error {
	file, err := disk.Create(path, access)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// OS is the real disk.
type OS struct{}

// Create makes a new file, and never follows a link left at path.
func (OS) Create(path string, access Access) (File, error) {
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		_ = os.Remove(path) // If this fails, so does the next call.
	}
	return CreateNew(path, access)
}

// Rename renames a file.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// SyncDir makes a folder's entries durable.
func (OS) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
