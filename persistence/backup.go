package persistence

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
	"github.com/actor-namesrv/namesrv/persistence/internal/textfile"
)

// maxBackupBytes is sixteen times the default of maxKvBytes.
const maxBackupBytes = 1 << 30

// ErrNoBackup is the error for a file of another kind.
var ErrNoBackup = errors.New("it is not a file that `namesrv backup` has written")

var (
	errBackupTooLarge = errors.New("it is larger than 1 GiB, the limit for a backup")
	errIsBackup       = errors.New("it is a backup, which goes to `namesrv restore`")
)

// exportText returns the text of a file that should be an export.
func exportText(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte(backupMagic)) {
		return "", errIsBackup
	}
	return textfile.Decode(data)
}

// Backup is all of a set's state that its brokers cannot give back.
type Backup struct {
	Time   time.Time
	KV     KV // It is nil if it was left out.
	Groups []messages.SyncState
	// Brokers has the addresses of the set's brokers, by which another set can be told from it.
	Brokers []string
}

type storedBackup struct {
	KV         KV       `msgpack:"kv"`
	Controller []byte   `msgpack:"controller"` // It is an export, or empty if there are no groups.
	Brokers    []string `msgpack:"brokers"`
}

// Format returns the content of the backup's file.
func (b *Backup) Format() ([]byte, error) {
	stored := storedBackup{KV: b.KV, Brokers: b.Brokers}
	if len(b.Groups) > 0 {
		stored.Controller = FormatControllerExport(b.Groups)
	}
	payload, err := codec.Encode(stored)
	if len(payload)+headerSize+checksumSize > maxBackupBytes {
		return nil, errBackupTooLarge
	}
	return seal(backupMagic, b.Time, payload), cmp.Or(err, messages.ValidateGroups(b.Groups))
}

// Write replaces the file at path. A failure leaves the old content.
func (b *Backup) Write(path string) error {
	data, err := b.Format()
	if err != nil {
		return err
	}
	return writeExport(path, data, atomicfile.Access{Perm: filePerm})
}

// ReadBackup reads and checks a whole backup.
func ReadBackup(in io.Reader) (*Backup, error) {
	buffered := bufio.NewReader(io.LimitReader(in, maxBackupBytes+1))
	switch start, err := buffered.Peek(len(backupMagic)); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case string(start) != backupMagic:
		return nil, ErrNoBackup
	}
	data, err := io.ReadAll(buffered)
	if err != nil {
		return nil, err
	}
	if len(data) > maxBackupBytes {
		return nil, errBackupTooLarge
	}
	backup, err := parseBackup(data)
	if err != nil && !errors.Is(err, errNewerFormat) {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return backup, err
}

func parseBackup(data []byte) (*Backup, error) {
	payload, savedAt, err := unseal(backupMagic, data)
	if err != nil {
		return nil, err
	}
	stored, err := codec.Decode[storedBackup](payload)
	backup := &Backup{Time: savedAt.UTC(), KV: stored.KV, Brokers: stored.Brokers}
	if err == nil && len(stored.Controller) > 0 {
		backup.Groups, err = parseControllerExport(stored.Controller)
	}
	return backup, err
}
