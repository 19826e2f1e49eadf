package controller

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
)

// The 1 is the version of the folder's layout.
const logSuffix = ".1.db"

// folder is where one node keeps its log. The nodes of RocketMQ's sample files share
// controllerStorePath, so each has its own below that.
type folder struct {
	path string
	// member is the node's id in Raft, and names the log, so that it lasts no longer.
	// It is empty if there is no log yet.
	member string
}

func (f folder) logPath() string { return filepath.Join(f.path, f.member+logSuffix) }

func findFolder(settings *messages.Settings) (f folder, err error) {
	layout, err := settings.ControllerLayout()
	if err != nil {
		return f, err
	}
	f.path = filepath.Join(settings.ControllerStorePath, "raft", "node-"+url.QueryEscape(layout.Self.ID))
	names, err := namesIn(f.path)
	for _, name := range names {
		member, isLog := strings.CutSuffix(name, logSuffix)
		switch {
		case isLog && f.member == "":
			f.member = member
		case strings.HasSuffix(name, ".db"):
			return f, fmt.Errorf("%s is a second log, or that of a newer release", filepath.Join(f.path, name))
		}
	}
	if f.member == "" && len(names) > 0 {
		return f, fmt.Errorf("%s has files but no log; move it away, and this node joins the others anew", f.path)
	}
	return f, err
}

func namesIn(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// Check returns what would keep a node from starting on its folder.
func Check(settings *messages.Settings) error {
	f, err := findFolder(settings)
	if err != nil || f.member != "" || settings.ControllerImportFile != "" {
		return err
	}
	names, err := namesIn(settings.ControllerStorePath)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "dledger-") || name == "raft_meta" }) {
		return fmt.Errorf("%s has the files of Java's controller, which this one cannot read, and brokers cannot refill an empty controller; "+
			"run `namesrv controller export` against Java's and set controllerImportFile, or move the files away to start empty", settings.ControllerStorePath)
	}
	return err
}

func openFolder(settings *messages.Settings) (folder, error) {
	if err := Check(settings); err != nil {
		return folder{}, err
	}
	f, err := findFolder(settings)
	if err != nil || f.member != "" {
		return f, err
	}
	f.member = rand.Text()[:12]
	return f, os.MkdirAll(f.path, 0o750)
}

// Detach makes a stopped node the only member of a new group.
func Detach(settings *messages.Settings) error {
	f, err := findFolder(settings)
	if err != nil {
		return err
	}
	if f.member == "" {
		return fmt.Errorf("there is no log in %s", f.path)
	}
	return consensus.Detach(f.member, f.logPath())
}
