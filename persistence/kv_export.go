package persistence

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

// An export to kvConfigPath itself is how an operator goes back to Java's server. It leaves a copy of the
// snapshot under this name. While the two are equal, no write of ours is newer than Java's file.
const exportedName = kvName + ".exported"

// ExportKV is [WriteJavaKV] of what [ReadKV] returns. A new file in the data
// folder gets the folder's owner, so that Java's server can read it.
func ExportKV(kvConfigPath, path string) error {
	f, _ := filesOf(kvConfigPath) // ReadKV reports the error.
	// This is read first, so that a write in between makes the copy differ from the snapshot.
	snapshot, snapshotErr := os.ReadFile(f.path(kvName))
	kv, err := ReadKV(kvConfigPath)
	if err != nil {
		return err
	}
	access := atomicfile.In(filepath.Dir(kvConfigPath), filePerm)
	if !isSameFile(filepath.Dir(path), filepath.Dir(kvConfigPath)) {
		access = atomicfile.Access{Perm: filePerm}
	}
	err = writeJavaKV(path, kv, access)
	if err != nil || !isSameFile(path, kvConfigPath) || errors.Is(snapshotErr, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Replace(atomicfile.OS{}, f.path(exportedName), snapshot, atomicfile.In(f.dir, filePerm))
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// changedByJava returns the content of Java's file if that has changed since it was exported from this
// snapshot, and otherwise nil. A member's KV belongs to its group, and is never replaced.
func (f files) changedByJava(snapshot []byte, saved savedKV) KV {
	exportedFrom, err := os.ReadFile(f.path(exportedName))
	if err != nil || !bytes.Equal(exportedFrom, snapshot) || saved.Membership.Member != "" {
		return nil
	}
	if f.javaFileHas(saved.Namespaces) || isOlder(f.javaPath(), f.path(exportedName)) {
		return nil // An older file has been put back from a copy, and is no work of Java's server.
	}
	current, _ := os.ReadFile(f.javaPath()) // What cannot be read does not parse either.
	kv, err := ParseJavaKV(current)
	if err != nil { // The snapshot is better than nothing, and the start warns that the file is newer.
		return nil
	}
	return kv
}

// javaFileHas reports whether Java's file is exactly an export of kv.
func (f files) javaFileHas(kv KV) bool {
	current, readErr := os.ReadFile(f.javaPath())
	exported, formatErr := FormatJavaKV(kv)
	return readErr == nil && formatErr == nil && bytes.Equal(current, exported)
}

func isOlder(path, other string) bool {
	first, firstErr := os.Stat(path)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && first.ModTime().Before(second.ModTime())
}
