// Package configfile reads the files that an operator sets a server up with. It is for this module's
// own packages, and may change in any release; a host names its files in
// [github.com/actor-namesrv/namesrv/messages.Settings].
package configfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

const maxBytes = 16 << 20

var errTooLarge = errors.New("it is larger than 16 MiB, the limit for a configuration file")

// Read is [os.ReadFile] for up to 16 MiB, so that a path which names a log or a
// device by mistake gets an error and does not fill the memory.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errTooLarge}
	}
	return data, err
}
