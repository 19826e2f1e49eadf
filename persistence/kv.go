package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/actor-namesrv/namesrv/persistence/codec"
	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

// KV is the config: namespace, then key, then value.
type KV map[string]map[string]string

// Source says where [Store.LoadKV] found the config.
type Source int

// The sources.
const (
	FromNothing       Source = iota // The folder is new.
	FromSnapshot                    // The usual case.
	FromOlderSnapshot               // A snapshot, although Java's file has changed since.
	FromJava                        // Java's file, which is now in a snapshot too unless the Store is read-only.
)

type savedKV struct {
	Namespaces KV `msgpack:"namespaces"`
	// Readers that know nothing of groups skip it, so the format is still version 1.
	Membership Membership `msgpack:"membership,omitempty"`
}

// LoadKV returns the stored config. With no snapshot, it imports Java's file
// and leaves that untouched. So it does if only that file has changed since an
// export to it. A damaged file is an error, never an empty config.
func (s *Store) LoadKV() (KV, Source, error) {
	saved, source, err := s.readKV()
	kv := saved.Namespaces
	s.membership = saved.Membership
	if err != nil || s.ReadOnly() != nil {
		return kv, source, err
	}
	if source == FromJava {
		return kv, source, s.SaveKV(kv)
	}
	s.hasKV = source != FromNothing
	s.storedKV, err = encodeKV(saved)
	return kv, source, err
}

// ReadKV returns the config of kvConfigPath. It changes nothing and needs no
// lock, so it works beside a running server.
func ReadKV(kvConfigPath string) (KV, error) {
	if _, err := os.Stat(filepath.Dir(kvConfigPath)); err != nil {
		return nil, fmt.Errorf("no data folder: %w", err)
	}
	f, err := filesOf(kvConfigPath)
	if err != nil {
		return nil, err
	}
	saved, source, err := f.readKV()
	if source == FromNothing && f.newBeside != "" { // An empty backup would go unnoticed.
		return nil, fmt.Errorf("nothing is stored for %s; the KV in its folder belongs to %s",
			kvConfigPath, f.newBeside)
	}
	return saved.Namespaces, err
}

func (f files) readKV() (savedKV, Source, error) {
	path, importPath := f.path(kvName), f.javaPath()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		kv, source, err := importKV(importPath)
		return savedKV{Namespaces: kv}, source, err
	}
	if err != nil {
		return savedKV{}, FromSnapshot, fmt.Errorf("cannot read the KV snapshot: %w", err)
	}
	saved, savedAt, err := decodeKV(data)
	if errors.Is(err, errNewerFormat) {
		return savedKV{}, FromSnapshot, fmt.Errorf(
			"cannot open %s: %w; run that release, and use its `kv export` to go back", path, err)
	}
	if err != nil {
		return savedKV{}, FromSnapshot, fmt.Errorf(
			"%s is damaged: %w; restore it from a backup, "+
				"or move it away to start from %s (or empty, without that file)", path, err, importPath)
	}
	if kv := f.changedByJava(data, saved); kv != nil {
		return savedKV{kv, saved.Membership}, FromJava, nil
	}
	info, err := os.Stat(importPath)
	if err == nil && info.ModTime().After(savedAt.Add(time.Millisecond)) && !f.javaFileHas(saved.Namespaces) {
		return saved, FromOlderSnapshot, nil
	}
	return saved, FromSnapshot, nil
}

func importKV(path string) (KV, Source, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, FromJava, fmt.Errorf("cannot import KV: %w", err)
	}
	kv, err := ParseJavaKV(data)
	if errors.Is(err, errEmpty) {
		// Java's server makes a backup, and then deletes or empties the file to write it anew.
		if backup, err := os.Stat(path + ".bak"); err == nil && backup.Size() > 0 {
			return nil, FromJava, fmt.Errorf("%s is missing or empty, but its backup %[1]s.bak is not; "+
				"copy the backup into place, or move it away to start empty", path)
		}
		return KV{}, FromNothing, nil
	}
	if err != nil {
		return nil, FromJava, fmt.Errorf("cannot import %s: %w; repair it (Java may have left %[1]s.bak), "+
			"or move it away to start empty", path, err)
	}
	return kv, FromJava, nil
}

// SaveKV returns nil once kv would survive a power cut. After an error the
// previous config is still the stored one. It is for a folder that is in no group.
func (s *Store) SaveKV(kv KV) error { return s.SaveMemberKV(kv, s.membership) }

// SaveMemberKV is SaveKV for a member of a group.
func (s *Store) SaveMemberKV(kv KV, membership Membership) error {
	data, err := encodeKV(savedKV{kv, membership})
	if err == nil {
		err = s.hold()
	}
	if err != nil {
		return err
	}
	err = s.replace(kvName, data)
	if err == nil {
		s.storedKV, s.hasKV, s.membership = data, true, membership
	} else if errors.Is(err, atomicfile.ErrNotDurable) && s.storedKV != nil {
		// The refused config is in place, and a restart would serve it.
		_ = s.replace(kvName, s.storedKV)
	}
	return err
}

// Repair makes the folder, its lock and the KV snapshot again if they have been
// deleted, and reports whether the snapshot had been. Otherwise it only reads.
func (s *Store) Repair() (wroteKV bool, err error) {
	if err := s.hold(); err != nil || !s.hasKV || exists(s.path(kvName)) {
		return false, err
	}
	err = s.replace(kvName, s.storedKV)
	return err == nil, err
}

func encodeKV(saved savedKV) ([]byte, error) {
	payload, err := codec.Encode(saved)
	return seal(kvMagic, time.Now(), payload), err
}

func decodeKV(data []byte) (savedKV, time.Time, error) {
	payload, savedAt, err := unseal(kvMagic, data)
	if err != nil {
		return savedKV{}, savedAt, err
	}
	saved, err := codec.Decode[savedKV](payload)
	kv := KV{}
	for name, values := range saved.Namespaces {
		if values == nil {
			values = map[string]string{}
		}
		kv[name] = values
	}
	return savedKV{kv, saved.Membership}, savedAt, err
}
