package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/persistence/internal/textfile"
)

const (
	lockName    = "namesrv.lock"
	kvName      = "kv.snapshot"
	routesName  = "routes.snapshot"
	changesName = "routes.changes"
	auditName   = "audit.snapshot"

	// The owner file is this line, with its format's version, and then a line
	// with a file name.
	ownerName   = "namesrv.owner"
	ownerHeader = "NSRV-OWNER 1"
)

// files names the state of one kvConfigPath. Several can share a folder. The first that is
// used there gets the plain names, such as kv.snapshot, and the owner file records that.
// Each further one puts its own name in front, as in kv-b.json.kv.snapshot.
type files struct {
	dir, javaName string
	prefix        string
	newBeside     string // The owner of the plain names, if this file has never been used.
	adopts        bool   // It takes a KV snapshot whose owner is not recorded.
}

func filesOf(kvConfigPath string) (files, error) {
	plain := files{dir: filepath.Dir(kvConfigPath), javaName: filepath.Base(kvConfigPath)}
	if info, err := os.Stat(kvConfigPath); err == nil && info.IsDir() {
		return plain, fmt.Errorf("kvConfigPath must name a file, such as %s, not a folder",
			filepath.Join(kvConfigPath, "kvConfig.json"))
	}
	own := plain
	own.prefix = own.javaName + "."
	owner, err := plain.owner()
	hasOwnFiles := exists(own.path(kvName)) || exists(own.path(routesName))
	if owner != plain.javaName && hasOwnFiles { // They count even if the owner file is lost.
		return own, nil
	}
	if err == nil && owner != "" && owner != plain.javaName {
		if !exists(own.path(lockName)) {
			own.newBeside = owner
		}
		return own, nil
	}
	plain.adopts = err == nil && owner == "" && exists(plain.path(kvName))
	return plain, err
}

// Doubt returns a warning if the folder's state may belong to another kvConfigPath than the
// operator expects, as after the file has been renamed. Otherwise it returns "".
func (s *Store) Doubt() string {
	if s.newBeside != "" {
		return fmt.Sprintf("%s has no state yet, and that in its folder belongs to %s; "+
			"if you renamed the file, stop, and write the new name in %s",
			s.javaPath(), s.newBeside, ownerName)
	}
	if !s.adopts {
		return ""
	}
	others, _ := fs.Glob(os.DirFS(s.dir), "*.json") // The pattern is valid.
	others = slices.DeleteFunc(others, func(name string) bool { return name == s.javaName })
	if len(others) > 0 {
		return fmt.Sprintf("%s takes the %s in its folder; "+
			"if that came from %s, stop, and write that name in %s",
			s.javaPath(), kvName, strings.Join(others, " or "), ownerName)
	}
	return ""
}

func (f files) path(name string) string { return filepath.Join(f.dir, f.prefix+name) }
func (f files) javaPath() string        { return filepath.Join(f.dir, f.javaName) }

// owner returns the file whose state has the plain names, or "" if none does yet.
func (f files) owner() (string, error) {
	path := filepath.Join(f.dir, ownerName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	text, _ := textfile.Decode(data) // What is not text has no header.
	header, name, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if err == nil && (strings.TrimSpace(header) != ownerHeader || name == "" || strings.Contains(name, "\n")) {
		err = fmt.Errorf("%s is damaged, or from a newer release; delete it, "+
			"and first start the server whose KV is in %s", path, kvName)
	}
	return name, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
