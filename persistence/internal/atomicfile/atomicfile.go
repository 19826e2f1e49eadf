// Package atomicfile replaces a file so that a crash leaves the old content or
// the new, and never a mix.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotDurable means that the new content is in place but may not survive a
// power cut. After any other error the old content is in place.
var ErrNotDurable = errors.New("the folder could not be synced")

// Disk is the file operations that Replace needs. Tests make each one fail.
type Disk interface {
	Create(path string, perm fs.FileMode) (File, error)
	Rename(from, to string) error
	SyncDir(path string) error
}

// File is a file being written.
type File interface {
	Write(data []byte) (int, error)
	Sync() error
	Close() error
}

// Replace gives path the content data. Only one caller at a time may replace
// a path: the temporary name is fixed, so that crashes leave no litter.
func Replace(disk Disk, path string, data []byte, perm fs.FileMode) error {
	temp := path + ".tmp"
	err := write(disk, temp, data, perm)
	if err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // Frees the space; the next attempt removes it anyway.
		return err
	}
	if err := disk.SyncDir(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%w: %w", ErrNotDurable, err)
	}
	return nil
}

func write(disk Disk, path string, data []byte, perm fs.FileMode) error {
	file, err := disk.Create(path, perm)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// OS is the real disk.
type OS struct{}

// Create makes a new file, and never follows a link left at path.
func (OS) Create(path string, perm fs.FileMode) (File, error) {
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		_ = os.Remove(path) // If this fails, so does the next call.
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(perm) // Undoes the umask, where the file system has modes.
	return file, nil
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
