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
	FromJava                        // Java's file; it is now in a snapshot too.
)

type savedKV struct {
	Namespaces KV `msgpack:"namespaces"`
}

// LoadKV returns the stored config. With no snapshot, it imports Java's file
// and leaves that untouched. A damaged file is an error, never an empty config.
func (s *Store) LoadKV() (KV, Source, error) {
	kv, source, err := readKV(s.importPath)
	if err != nil {
		return nil, source, err
	}
	if source == FromJava {
		return kv, source, s.SaveKV(kv)
	}
	s.storedKV, err = encodeKV(kv)
	return kv, source, err
}

// ReadKV returns the config of the folder that holds kvConfigPath. It changes
// nothing and needs no lock, so it works beside a running server.
func ReadKV(kvConfigPath string) (KV, error) {
	if _, err := os.Stat(filepath.Dir(kvConfigPath)); err != nil {
		return nil, fmt.Errorf("no data folder: %w", err)
	}
	kv, _, err := readKV(kvConfigPath)
	return kv, err
}

func readKV(importPath string) (KV, Source, error) {
	path := filepath.Join(filepath.Dir(importPath), kvName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return importKV(importPath)
	}
	if err != nil {
		return nil, FromSnapshot, fmt.Errorf("cannot read the KV snapshot: %w", err)
	}
	kv, savedAt, err := decodeKV(data)
	if errors.Is(err, errNewerFormat) {
		return nil, FromSnapshot, fmt.Errorf("cannot open %s: %w; run that release, and use its `kv export` to go back", path, err)
	}
	if err != nil {
		return nil, FromSnapshot, fmt.Errorf(
			"%s is damaged: %w; restore it from a backup, or move it away to start from %s (or empty, without that file)", path, err, importPath)
	}
	if info, err := os.Stat(importPath); err == nil && info.ModTime().After(savedAt.Add(time.Millisecond)) {
		return kv, FromOlderSnapshot, nil
	}
	return kv, FromSnapshot, nil
}

func importKV(path string) (KV, Source, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Java's server deletes the file before it renames the new one into place.
		if _, err := os.Stat(path + ".bak"); err == nil {
			return nil, FromJava, fmt.Errorf("%s is missing but its backup %[1]s.bak exists; copy the backup into place, or move it away to start empty", path)
		}
		return KV{}, FromNothing, nil
	}
	if err != nil {
		return nil, FromJava, fmt.Errorf("cannot import KV: %w", err)
	}
	kv, err := ParseJavaKV(data)
	if err != nil {
		return nil, FromJava, fmt.Errorf("cannot import %s: %w; repair it (Java may have left %[1]s.bak), or move it away to start empty", path, err)
	}
	return kv, FromJava, nil
}

// SaveKV returns nil once kv would survive a power cut. After an error the
// previous config is still the stored one.
func (s *Store) SaveKV(kv KV) error {
	data, err := encodeKV(kv)
	if err != nil {
		return err
	}
	err = s.replace(kvName, data)
	if err == nil {
		s.storedKV = data
	} else if errors.Is(err, atomicfile.ErrNotDurable) && s.storedKV != nil {
		// The refused config is in place, and a restart would serve it.
		_ = s.replace(kvName, s.storedKV)
	}
	return err
}

func encodeKV(kv KV) ([]byte, error) {
	payload, err := codec.Encode(savedKV{kv})
	return seal(kvMagic, time.Now(), payload), err
}

func decodeKV(data []byte) (KV, time.Time, error) {
	payload, savedAt, err := unseal(kvMagic, data)
	if err != nil {
		return nil, savedAt, err
	}
	saved, err := codec.Decode[savedKV](payload)
	kv := KV{}
	for name, values := range saved.Namespaces {
		if values == nil {
			values = map[string]string{}
		}
		kv[name] = values
	}
	return kv, savedAt, err
}
