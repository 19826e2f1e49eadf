package properties

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf16"

	"github.com/actor-namesrv/namesrv/persistence/configfile"
	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
	"github.com/actor-namesrv/namesrv/persistence/internal/textfile"
)

// ErrReadOnly means that [Update] may not replace the file.
var ErrReadOnly = errors.New("the file is read-only")

// Format returns sorted key=value lines.
func Format(values map[string]string) []byte {
	var out []byte
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = append(out, line(key, values[key])+"\n"...)
	}
	return out
}

func line(key, value string) string {
	return escape(key, `\=:#! `) + "=" + escape(value, `\`)
}

func escape(s, special string) string {
	var out strings.Builder
	for i, r := range s {
		switch {
		case strings.ContainsRune(special, r):
			out.WriteString(`\` + string(r))
		case r == ' ' && i > 0 && i < len(s)-1, r != ' ' && unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}

// Update rewrites or appends the lines of some keys in a file, atomically. The
// other lines, the encoding, the line breaks, the owner and the mode stay as they are.
func Update(path string, changes map[string]string) error {
	err := update(path, changes)
	// A file that a container mounts on its own cannot be renamed over: EBUSY.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY) {
		return ErrReadOnly
	}
	return err
}

func update(path string, changes map[string]string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// A rename would ignore the mode, and so would root.
	if !info.Mode().IsRegular() || info.Mode()&0o200 == 0 {
		return ErrReadOnly
	}
	data, err := configfile.Read(path)
	if err != nil {
		return err
	}
	if data, err = edit(data, changes); err != nil {
		return err
	}
	return atomicfile.Replace(atomicfile.OS{}, path, data, atomicfile.Access{Perm: info.Mode().Perm()})
}

func edit(data []byte, changes map[string]string) ([]byte, error) {
	text, spans, err := decode(data)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	missing, copied, dangling := maps.Clone(changes), 0, false
	for _, s := range spans {
		value, changed := changes[s.Key]
		dangling = s.isDangling && !changed
		if changed {
			out.WriteString(text[copied:s.start] + line(s.Key, value))
			copied = s.end
			delete(missing, s.Key)
		}
	}
	out.WriteString(text[copied:])

	newline := "\n"
	if end, next := lineEnd(text, 0); next > end {
		newline = text[end:next]
	}
	endsInNewline := strings.HasSuffix(out.String(), "\n") || strings.HasSuffix(out.String(), "\r")
	if len(missing) > 0 && out.Len() > 0 && !endsInNewline {
		out.WriteString(newline)
	}
	if len(missing) > 0 && dangling {
		out.WriteString(" " + newline) // The space keeps a CR before and an LF after apart.
	}
	out.WriteString(strings.ReplaceAll(string(Format(missing)), "\n", newline))
	return textfile.EncodeLike(data, out.String())
}
