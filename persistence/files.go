package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	lockName   = "namesrv.lock"
	kvName     = "kv.snapshot"
	routesName = "routes.snapshot"

	// The owner file is this line, with its format's version, and then a line
	// with a file name.
	ownerName   = "namesrv.owner"
	ownerHeader = "NSRV-OWNER 1\n"
)

// files names the state of one kvConfigPath. The first that is used in a folder
// gets the plain names, which are all that older releases know, and the owner
// file records that. Each further one has its own name in front of them.
type files struct {
	dir, javaName string
	prefix        string
}

func filesOf(kvConfigPath string) (files, error) {
	plain := files{dir: filepath.Dir(kvConfigPath), javaName: filepath.Base(kvConfigPath)}
	if info, err := os.Stat(kvConfigPath); err == nil && info.IsDir() {
		return plain, fmt.Errorf("kvConfigPath must name a file, such as %s, not a folder", filepath.Join(kvConfigPath, "kvConfig.json"))
	}
	own := plain
	own.prefix = own.javaName + "."
	if exists(own.path(kvName)) || exists(own.path(routesName)) { // Even if the owner file is lost.
		return own, nil
	}
	owner, err := plain.owner()
	if err == nil && owner != "" && owner != plain.javaName {
		return own, nil
	}
	return plain, err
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
	name, valid := strings.CutPrefix(string(data), ownerHeader)
	if name = strings.TrimRight(name, "\r\n"); err == nil && (!valid || name == "") {
		err = fmt.Errorf("%s is damaged, or from a newer release; delete it, and first start the server whose KV is in %s", path, kvName)
	}
	return name, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
